"""The store, and the files of a release under formats whose versions are raised here."""

import json
import re
import resource
import shutil
from pathlib import Path

import pytest

from tests.released.write_files import SAMPLER, SMALL, job
from vrbench.errors import InputError
from vrbench.generation.manifest import GENERATED
from vrbench.models.video.folder import SAMPLING
from vrbench.records import ask_folder, run_folder
from vrbench.records.answers import ANSWERS, each_answer
from vrbench.records.corrections import CORRECTIONS
from vrbench.records.store import Format, appending, repair
from vrbench.report.locations import MOVED
from vrbench.report.runs import load_runs
from vrbench.report.site.site_data import MANIFEST

RELEASE = Path(__file__).parents[1] / "released/0.2.0"
PERFECT = {"id": "perfect", "name": "perfect", "kind": "scripted"}


def score():
    job("score", dataset="dataset", videos="videos", out="reviewed")
    return [(row.status, row.solved) for row in load_runs(["reviewed"])[0].results]


def ask():
    job("ask", dataset="dataset", out="asked", model=PERFECT, samples=2)
    return [answer.sample_index for answer in each_answer(Path("asked/perfect"))]


def sample():
    job("sample", dataset="dataset", out="sampled", sampler=SAMPLER, samples=2)
    return len(list(Path("sampled").rglob("*.mp4")))


def generate():
    job("generate", game="maze", count=3, out="dataset", **SMALL)
    return len(list(Path("dataset").rglob("*.mp4")))


def report():
    job("report", runs=["reviewed", "asked"], out="shown")
    videos, questions = load_runs(["reviewed", "asked"])
    return videos.results[0].solved, [mark.credit for mark in questions.models[0].marks()]


SCORED = {
    "reviewed/results.jsonl": run_folder.RESULTS,
    "reviewed/paths.jsonl": run_folder.PATHS,
    "reviewed/sources.json": run_folder.SOURCES,
    "reviewed/summary.json": run_folder.SUMMARY,
    "reviewed/corrections.json": CORRECTIONS,
}
ASKED = {
    "asked/perfect/maze.jsonl": ANSWERS,
    "asked/perfect/marks.jsonl": ask_folder.MARKS,
    **{f"asked/{name}": ask_folder.FORMATS[name] for name in ("run.json", "summary.json")},
    **{f"asked/perfect/{name}": ask_folder.FORMATS[name] for name in ("meta.json", "scores.json")},
}
SHOWN = SCORED | ASKED | {"reviewed/moved.json": MOVED, "shown/.vrbench-site.json": MANIFEST}


@pytest.mark.parametrize(
    ("work", "formats", "expected"),
    [
        (score, SCORED, [("ok", False), ("error", None), ("missing", None)]),
        (ask, ASKED, [0, 0, 1, 1]),
        (sample, {"sampled/copier/sampling.json": SAMPLING}, 4),
        (generate, {"dataset/.generated/all/maze/easy.json": GENERATED}, 3),
        (report, SHOWN, (False, [1, 1])),
    ],
    ids=["score", "ask", "sample", "generate", "report"],
)
def test_work_goes_on_from_older_files_and_leaves_newer_ones_alone(tmp_path, monkeypatch, work, formats, expected):
    """The older files have their fields one level down, so a reader that passes by the migration finds nothing."""
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "copy"))
    with monkeypatch.context() as later:
        for name, form in formats.items():
            text = Path(name).read_bytes()
            records = [form.parse(each, name) for each in (text.splitlines() if name.endswith("l") else [text])]
            Path(name).write_text("".join(json.dumps(form.stamp({"old": each})) + "\n" for each in records))
            later.setattr(form, "migrations", [*form.migrations, lambda record: record["old"]])
        assert work() == expected
    written = {name: Path(name).read_bytes() for name in formats}
    with pytest.raises(InputError, match=r"version \d+, and this vrbench reads \d+: upgrade it"):
        work()
    assert {name: Path(name).read_bytes() for name in formats} == written


def test_each_format_has_its_own_version():
    assert len(set(SHOWN.values())) == len(SHOWN)


def test_migrations_run_in_order_from_the_records_version():
    form = Format(optional=True, migrations=[lambda old: {"b": old["a"] + 1}, lambda old: {"c": old["b"] * 2}])
    for record in ({"a": 1}, {"format_version": 1, "a": 1}, {"format_version": 2, "b": 2}, form.stamp({"c": 4})):
        assert form.upgrade(record, "f") == {"format_version": 3, "c": 4}
    for record, cause in [({}, "not a whole record"), ([], "not a vrbench"), ({"format_version": 0}, "not a vrbench")]:
        with pytest.raises(InputError, match=f"^f .*{cause}"):
            form.upgrade(record, "f")


def test_a_full_disk_leaves_whole_lines_in_step(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match=re.escape(str(tmp_path))), appending(first, second) as add:
        add(b"a", b"A")
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
        try:
            add(b"b", b"B" * 20)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (first.read_bytes(), second.read_bytes()) == (b"a\n", b"A\n")


def test_a_torn_line_spoils_no_other_and_is_set_aside(tmp_path):
    path = tmp_path / "lines"
    path.write_bytes(b"one.\ntw")
    with appending(path) as add:
        add(b"three.")
    repair(path, lambda line: b"." not in line, aside=tmp_path / "torn")
    assert (path.read_bytes(), (tmp_path / "torn").read_bytes()) == (b"one.\nthree.\n", b"tw\n")
