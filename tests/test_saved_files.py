"""Files as editors save them give the same result or name the cause, and a failed write costs no earlier result."""

import errno
import json
import os
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from tests.support.answers import read_answers
from tests.support.boards import save, trapfield
from tests.support.filmed import film
from tests.support.scored_runs import leaderboard_of, puzzle_run, video, video_run
from vrbench.errors import InputError
from vrbench.games.registry import game_class
from vrbench.generation.published_config import read_published_config as read_generation_config
from vrbench.jobs import export, generate, render
from vrbench.jobs.config import Config
from vrbench.levels.state_file import read_level, write_level
from vrbench.models.video.sampling import Shot, Task, make_videos
from vrbench.questions.puzzles.published_config import read_published_config as read_vlm_config
from vrbench.questions.vladbench.protocol import read_registry
from vrbench.records.answers import Answer, append_answer
from vrbench.records.documents import read_env
from vrbench.records.resume import Resumption
from vrbench.records.run_folder import ResultsWriter, read_paths, read_results
from vrbench.render.skins import find_skin, read_skin, write_skin
from vrbench.render.skins.folder import read_phrases
from vrbench.report.runs import load_runs
from vrbench.report.site.build import build_site
from vrbench.report.site.questions.score_files import read_imports

LEVEL = trapfield("P....", "..x..", "..G..", ".....", ".....")
GENERATION = "game_type: maze\noutput_root: café\ndifficulties:\n  easy: {count: 2}\n"
VLM = "game: maze\ndataset: café\nmodels:\n  - name: m\n    base_url: http://127.0.0.1:1/v1\n"
REGISTRY = '{"m": {\n"label": "café",\n"box_convention": "grid"}}'
WRITTEN_BY_HAND = {
    "generation.yaml": (GENERATION, read_generation_config),
    "vlm.yaml": (VLM, read_vlm_config),
    "registry.json": (REGISTRY, read_registry),
    "imported.json": (REGISTRY, lambda path: read_imports([path])),
    "description.json": ('{"visual_description": {\n"player": "café"}}', read_phrases),
    ".env": ("KEY=a${b}\nNOTE=café\n", lambda _: read_env()),
    "Task.jsonl": ('{"id": "1", "task": "Task", "answer": "café"}\n', lambda path: read_answers(path.parent)),
}


def save_in_notepad(folder):
    for path in folder.rglob("*"):
        if path.suffix in (".json", ".jsonl", ".draws"):
            path.write_text(path.read_text("utf-8"), "utf-8-sig", newline="\r\n")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def disk_full_at(file_bytes):
    """Expects the system's error, which is in `.value` afterwards."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="too large") as caught:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, limits[1]))
        try:
            yield caught
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("name", WRITTEN_BY_HAND)
def test_a_bom_and_crlf_change_nothing_and_another_encoding_is_named(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (text, read), path = WRITTEN_BY_HAND[name], tmp_path / name
    path.write_text(text, "utf-8")
    plain = read(path)
    assert "café" in repr(plain)
    path.write_text(text, "utf-8-sig", newline="\r\n")
    assert read(path) == plain
    path.write_text(text, "cp1252")
    with pytest.raises(InputError, match=f"(?i){name}.*(utf-8|invalid continuation byte)"):
        read(path)


@pytest.mark.parametrize(
    ("name", "key"), [("generation.yaml", "game_type"), ("vlm.yaml", "base_url"), ("registry.json", "box_convention")]
)
def test_a_key_in_other_letter_case_is_not_replaced_by_its_default(tmp_path, name, key):
    (text, read), path = WRITTEN_BY_HAND[name], tmp_path / name
    path.write_text(text.replace(key, key.title()), "utf-8")
    with pytest.raises(InputError, match=f"{name}.*{key.title()} must be written {key}"):
        read(path)


@pytest.mark.parametrize("key", ["gameType", "game-type", "'game type'"])
def test_a_key_with_its_words_joined_another_way_is_not_replaced_by_its_default(tmp_path, key):
    (tmp_path / "a.yaml").write_text(GENERATION.replace("game_type", key), "utf-8")
    with pytest.raises(InputError, match="must be written game_type"):
        read_generation_config(tmp_path / "a.yaml")


def test_bad_yaml_is_named_by_its_line_and_not_quoted(tmp_path):
    (tmp_path / "a.yaml").write_text("game: maze\napi_key: hidden: x\n")
    with pytest.raises(InputError, match=r"a\.yaml: not YAML: mapping values are not allowed here \(line 2\)$"):
        read_vlm_config(tmp_path / "a.yaml")


def test_an_answer_cut_inside_a_character_is_only_a_torn_line(tmp_path):
    (tmp_path / "Task.jsonl").write_bytes('{"id": "0", "task": "Task", "answer": "café'.encode()[:-1])
    append_answer(tmp_path, Answer("1", "Task", "up"))
    assert list(read_answers(tmp_path)) == ["1"]


def test_runs_that_were_saved_again_give_the_same_leaderboard(tmp_path):
    runs = [video_run(tmp_path / "v", [video("café", 1, True)]), puzzle_run(tmp_path / "q", {"é": [1.0, 0.0]})]
    before = leaderboard_of(load_runs(runs))
    save_in_notepad(tmp_path)
    assert leaderboard_of(load_runs(runs)) == before


def test_generating_resumes_in_a_folder_that_was_saved_again(tmp_path):
    config = Config(game="maze", difficulty="easy", count=1, out=str(tmp_path), images=False, video=False, workers=1)
    generate.run(config)
    save_in_notepad(tmp_path)
    phrases = tmp_path / "maze/plain/description.json"
    phrases.rename(phrases.with_name("Description.JSON"))
    generate.run(replace(config, count=2))
    assert len(list(tmp_path.rglob("states/*.json"))) == 2
    assert [path.name for path in phrases.parent.glob("*.*")] == ["Description.JSON"]


def test_rendering_resumes_in_a_folder_that_was_saved_again(tmp_path, capsys):
    save(LEVEL, tmp_path / "in/trapfield/1/easy")
    config = Config(dataset=str(tmp_path / "in"), out=str(tmp_path / "out"), resolution="64x64", frames=3, device="cpu")
    render.run(config)
    save_in_notepad(tmp_path)
    render.run(config)
    assert "Kept 1 level from before" in capsys.readouterr().out


def test_accents_do_not_depend_on_the_locale(tmp_path):
    (tmp_path / "a.yaml").write_text("name: café", "utf-8")
    script = """
from pathlib import Path
from vrbench.jobs.console import one_line_errors, say
from vrbench.records import documents, files
with one_line_errors():
    say("caf\\xe9")
files.write_json(Path("a.json"), documents.read_yaml(Path("a.yaml"), "name"))
assert documents.read_json(Path("a.json"), dict) == {"name": "caf\\xe9"}
"""
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONPATH": str(Path(__file__).parents[1])}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | ascii_locale, check=True)
    assert json.loads((tmp_path / "a.json").read_bytes()) == {"name": "café"}


def test_a_full_disk_leaves_whole_rows(tmp_path):
    results = [video("m", level, True) for level in range(50)]
    with disk_full_at(3000), ResultsWriter(tmp_path) as writer:
        for result in results:
            writer.add(result)
    kept = read_results(tmp_path)
    assert kept and kept == results[: len(kept)] and len(read_paths(tmp_path)) == len(kept)


def test_a_run_that_has_no_room_to_resume_is_still_a_finished_run(tmp_path):
    result = video("m", 1, True, key="k")
    before = contents(video_run(tmp_path, [result]))
    with disk_full_at(10):
        Resumption(tmp_path, {result.video: "k"}, {}).begin()
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_the_earlier_report(tmp_path):
    runs = [video_run(tmp_path / model, [video(model, 1, True)]) for model in "ab"]
    build_site(runs[:1], tmp_path / "site")
    before = contents(tmp_path / "site")
    with disk_full_at(500_000):
        build_site(runs, tmp_path / "site")
    assert contents(tmp_path / "site") == before


def test_a_full_disk_leaves_the_earlier_skin_and_state_and_names_the_file(tmp_path):
    spec = game_class("maze").skin_spec
    skin = find_skin(spec, "plain")
    write_skin(spec, skin, tmp_path)
    write_level(LEVEL, tmp_path / "state.json")
    with disk_full_at(10):
        write_skin(spec, skin, tmp_path)
    with disk_full_at(10) as caught:
        write_level(LEVEL, tmp_path / "state.json")
    assert "state.json" in str(caught.value)
    assert read_skin(spec, tmp_path).images.keys() == skin.images.keys()
    assert read_level(tmp_path / "state.json").player == LEVEL.player


@pytest.mark.parametrize(("job", "room_bytes"), [(generate, 400), (generate, 1500), (render, 1500), (export, 1500)])
def test_a_job_that_meets_a_full_disk_names_a_file_and_finishes_when_run_again(tmp_path, job, room_bytes):
    made = Config(game="maze", difficulty="easy", count=12, frames=2, device="cpu", workers=1, out=str(tmp_path / "in"))
    generate.run(made)
    config = replace(made, dataset=made.out, out=str(tmp_path / "out"))
    job.run(config)
    whole = contents((tmp_path / "out").rename(tmp_path / "whole"))
    with disk_full_at(room_bytes) as caught:
        job.run(config)
    assert config.out in str(caught.value)
    job.run(config)
    shutil.rmtree(tmp_path / "whole")
    assert contents((tmp_path / "out").rename(tmp_path / "whole")) == whole


def test_a_video_that_meets_a_full_disk_is_named(tmp_path):
    with disk_full_at(500) as caught:
        film(tmp_path / "clip.mp4")
    assert caught.value.filename == str(tmp_path / "clip.mp4") and not list(tmp_path.iterdir())


def test_sampling_stops_at_a_full_disk(tmp_path):
    def sampler(request):
        raise OSError(errno.ENOSPC, "No space left on device")

    Image.new("RGB", (8, 8)).save(tmp_path / "level.png")
    with pytest.raises(OSError, match="No space"):
        make_videos(sampler, [Shot(Task("level", tmp_path / "level.png", ""), 0)], tmp_path, seed=0, aspect=None)
