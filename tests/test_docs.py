"""The manual is true: its links lead somewhere, its commands are accepted, and its Python examples run."""

import re
import shlex
import shutil
import sys
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import pytest
from hydra import compose, initialize_config_module

import vrbench
from vrbench import batch_evaluate, run
from vrbench.records.results import VideoResult

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = {path.name: path for path in ROOT.glob("*.md")}
PAGES |= {path.relative_to(DOCS).as_posix(): path for path in DOCS.rglob("*.md")}
PAGES = dict(sorted(PAGES.items()))
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def text_of(name):
    return PAGES[name].read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(name):
    targets = re.findall(r"\]\(([^)\s]+)\)", FENCE.sub("", text_of(name)))
    return [target for target in targets if "://" not in target]


def commands(program):
    """The arguments of each use of `program`, on a line of its own or in backticks."""
    use = re.compile(rf"(?:^|`) *(?:[A-Z_]+=\S+ )*(?:{program}) ([^`\n]+)", re.MULTILINE)
    for name in PAGES:
        text = text_of(name).replace("\\\n", " ")
        code = [body for language, body in FENCE.findall(text) if language in ("sh", "bash")]
        for line in use.findall("\n".join(code + re.findall(r"`[^`\n]+`", FENCE.sub("", text)))):
            words = shlex.split(re.sub(r"\$\w+", "0", line).removesuffix("&"), comments=True)
            if words[0] not in ("test", "install", "--help"):
                yield pytest.param(words, id=f"{name}: {' '.join(words)[:60]}")


def examples():
    """Not the files that a reader saves, which start with their name, nor the pages with tests of their own."""
    for name in PAGES:
        if name in ("README.md", "new-game.md") or name.startswith("tutorials/"):
            continue
        blocks = [body for language, body in FENCE.findall(text_of(name)) if language == "python"]
        yield from ((f"{name}-{n}", body) for n, body in enumerate(blocks) if not re.match(r"# \w+\.py\n", body))


EXAMPLES = dict(sorted(examples()))


@pytest.mark.parametrize("name", PAGES)
def test_links_resolve(name):
    for link in links(name):
        path, _, anchor = link.partition("#")
        target = PAGES[name].parent / path if path else PAGES[name]
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [*commands(r"vrbench|\./vr|python -m vrbench\.run")])
def test_a_command_reaches_its_job(arguments, monkeypatch, tmp_path):
    configs = []
    for job in run.JOBS:
        monkeypatch.setitem(sys.modules, f"vrbench.jobs.{job}", SimpleNamespace(run=configs.append))
    # A launcher's settings are composed apart, so that nothing is submitted.
    if launcher := [word for word in arguments if word.startswith("hydra")]:
        pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
        with initialize_config_module("vrbench.conf", version_base="1.3"):
            compose("config", launcher)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    monkeypatch.setattr(sys, "argv", ["vrbench", *(word for word in arguments if word not in launcher)])
    run.main()
    assert configs
    for config in configs:
        needs_no_out = "check_skin", "export", "judge", "review", "serve", "validate"
        assert config.out or config.config_file or config.job in needs_no_out


@pytest.mark.parametrize("arguments", [*commands(r"python -m vrbench\.batch_evaluate")])
def test_a_batch_evaluate_command_is_accepted(arguments, monkeypatch):
    parsed = []
    monkeypatch.setattr(batch_evaluate, "_evaluate", parsed.append)
    batch_evaluate.main(arguments)
    assert [each.dataset for each in parsed] == [Path(arguments[0])]


@pytest.fixture(scope="module")
def example_folder(tmp_path_factory):
    """One level in dataset/, and its solution as a model's video. Examples on any page may read these."""
    folder = tmp_path_factory.mktemp("examples")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("HYDRA_FULL_ERROR", "1")
        settings = "job=generate", "game=maze", "difficulty=easy", "count=1", "out=dataset", "workers=1"
        patch.setattr(sys, "argv", ["vrbench", *settings])
        run.main()
    shutil.copytree(folder / "dataset/maze/plain/easy/videos", folder / "videos/my-model")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_prints_what_its_comments_say(name, example_folder, monkeypatch, capsys):
    monkeypatch.chdir(example_folder)
    exec(compile(EXAMPLES[name], name, "exec"), {"__name__": "__main__"})
    promised = set(re.findall(r"print\(.*\)  # (.*)", EXAMPLES[name]))
    assert not promised or set(capsys.readouterr().out.splitlines()) == promised


def test_the_api_page_has_every_public_name():
    for name in vrbench.__all__:
        assert getattr(vrbench, name).__name__ == name and f"`{name}`" in text_of("api.md")


def test_the_formats_page_has_every_field_of_a_result():
    assert [field.name for field in fields(VideoResult) if f"`{field.name}`" not in text_of("formats.md")] == []


def test_the_paths_that_contributing_names_exist():
    paths = re.findall(r"`((?:vrbench|kernels|tests|docs)/[\w./]*)`", text_of("CONTRIBUTING.md"))
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []
