import csv
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import browser, open_site, page  # noqa: F401
from tests.support.scored_runs import video
from vrbench.engine.videos import VideoFacts
from vrbench.errors import InputError
from vrbench.jobs import paper
from vrbench.jobs.config import Config
from vrbench.jobs.score import _stored_paths
from vrbench.levels.level import Box, Entity, Level
from vrbench.levels.state_file import write_level
from vrbench.records.results import Fault
from vrbench.records.run_folder import ResultsWriter, write_summary
from vrbench.report.outcomes import outcomes
from vrbench.report.paper.filmstrip import chosen_frames
from vrbench.report.paper.places import failure_places
from vrbench.report.paper.routes import StoredRoute, read_routes
from vrbench.report.paper.strip_choice import named_videos, telling_videos
from vrbench.report.run_levels import RunLevels
from vrbench.report.runs import load_runs
from vrbench.report.site.build import build_site
from vrbench.report.studies import known_lengths
from vrbench.scoring.pipeline.tasks import Replay, Track
from vrbench.video.encode import write_video

# ruff: noqa: F811
FRAMES, FAULT_FRAME, LEVELS, SIZE_XY = 12, 5, 6, (192, 96)
PADDED = "padded <b> $x^$ 模型"
# The level's rectangle in each model's videos.
BOARDS = {"stretched": (0, 0, 192, 96), PADDED: (48, 0, 96, 96), "panning": (10, 8, 80, 80), "lost": (90, 40, 40, 40)}
# The player starts in the middle of a board's first row of 9 cells, and goes down.
BOARD_PATH_XY = np.stack([np.full(FRAMES, 1.5 / 9), 0.5 / 9 + 0.05 * np.arange(FRAMES)], 1)


def write_levels(folder):
    """Level n takes n + 1 moves."""
    for kind in ("states", "images"):
        (folder / kind).mkdir(parents=True)
    for n in range(LEVELS):
        grid = np.zeros((9, 9), np.uint8)
        grid[0, 1], grid[n + 1, 1] = 2, 3
        player, goal = (Entity(Box(10, 10 * row, 10, 10), (15, 10 * row + 5), (row, 1)) for row in (0, n + 1))
        write_level(Level("maze", player, goal, 10, 90, 90, grid=grid), folder / f"states/easy_{n:04d}.json")
        Image.new("RGB", (90, 90), "grey").save(folder / f"images/easy_{n:04d}.png")


def write_run(folder):
    """Frame n has the grey 20 n. Every model solves the three shortest levels, and goes through a wall in the rest."""
    write_levels(folder / "dataset/maze/plain/easy")
    clip = folder / "clip.mp4"
    write_video(clip, [(torch.arange(FRAMES) * 20).byte()[:, None, None, None].expand(-1, 3, *SIZE_XY[::-1])])
    with ResultsWriter(folder / "run") as writer:
        for model, board in BOARDS.items():
            (folder / "videos" / model).mkdir(parents=True)
            camera = np.add(board, np.outer(np.arange(FRAMES), (6, 0, 0, 0))) if model == "panning" else None
            for level in range(LEVELS):
                faults = [Fault("camera_moved", 1), Fault("through_wall", FAULT_FRAME)] * (level > 2)
                result = video(model, level, level <= 2, faults=faults, frames=FRAMES, width=192, height=96)
                shutil.copy(clip, folder / "videos" / result.video)
                stored = np.array(board) if model == PADDED else None  # The rest are as 0.1.0 stored them.
                writer.add(result, board[:2] + BOARD_PATH_XY * board[2:], None, camera, board_xywh=stored)
    config = {name: str(folder / name) for name in ("dataset", "videos")}
    write_summary(folder / "run", {"tracker": "robust", "protocol": "vrbench", "config": config})
    return folder / "run"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("paper"))


def make_paper(run, out, *filmstrips):
    paper.run(Config(job="paper", runs=[str(run)], out=str(out), filmstrips=list(filmstrips)))


def pixels_near(picture, rgb):
    return np.abs(np.asarray(Image.open(picture).convert("RGB")).astype(int) - rgb).max(2) < 12


def test_a_failure_has_one_place_however_its_video_is_framed(run):
    runs = load_runs([run])
    places, notes = failure_places(outcomes(runs), runs, RunLevels(runs))
    assert sorted(place.model for place in places) == sorted(3 * ["stretched", PADDED, "panning"])
    assert {place.kind for place in places} == {"through_wall"}
    assert np.allclose([(place.x, place.y) for place in places], BOARD_PATH_XY[FAULT_FRAME], atol=0.002)
    assert notes == ["Left out, with no fault, path, level or known framing to place them by: 3."]


def test_a_sample_says_that_it_is_one(run):
    runs = load_runs([run])
    table, levels = outcomes(runs), RunLevels(runs)
    places, notes = failure_places(table, runs, levels, most_levels=1)
    assert len({place.level for place in places}) == 1 and notes[0].startswith("4 of the 12 failures")
    rows, notes = known_lengths(table, levels, most_levels=2)
    assert len({row["moves"] for row in rows}) == 2 and notes[0].startswith("On 2 of the 6 levels")


def test_the_route_follows_the_camera():
    camera = np.array([[0, 0, 100, 100], [50, 0, 100, 100], [10, 10, 200, 200]], float)
    steadied = StoredRoute(np.array([[10.0, 10], [20, 10], [30, 10]]), None, camera, (200, 100))
    as_seen = steadied._replace(path_xy=np.array([[10.0, 10], [70, 10], [70, 30]]), steadied=False)
    for route in (steadied, as_seen):
        assert np.allclose(route.shown_in(route.path_xy, 2), [[30, 30], [50, 30], [70, 30]])
    tilt = np.array([np.eye(3), np.eye(3), [[-1, 0, 1], [0, -1, 1], [0, 0, 1]]])  # Half a turn.
    turned = as_seen._replace(path_xy=np.array([[10.0, 10], [70, 10], [130, 70]]))
    for route in (steadied._replace(tilt=tilt), turned._replace(tilt=tilt)):
        assert np.allclose(route.shown_in(route.path_xy, 2), [[170, 70], [150, 70], [130, 70]])


def test_a_fault_away_from_the_player_is_stored_with_its_place(tmp_path):
    camera = np.array([[0.25, 0, 0.5, 1]] * 2, np.float32)
    replay = Replay(np.zeros((2, 1, 2)), np.ones((2, 1), bool), camera, {"scene_changed": (0.75, 0.5)})
    facts = VideoFacts(*SIZE_XY, 2, 24, "pyav", None)
    track = Track(facts, (0, 0, *SIZE_XY), np.full((2, 2), 60.0), None, 1, replay=replay)
    fault, tilt = Fault("scene_changed", 1), np.array([np.eye(3), [[-1, 0, 1], [0, -1, 1], [0, 0, 1]]])
    with ResultsWriter(tmp_path) as writer:
        for level in range(2):
            result = video("m", level, False, faults=[fault], frames=2, width=192, height=96)
            stored = _stored_paths(replace(track, replay=replay._replace(tilt=tilt)))
            writer.add(result, **({"path_xy": track.path_xy} if level else stored))
    write_summary(tmp_path, {})
    (run,) = load_runs([tmp_path])
    (_, new), (_, old) = read_routes(run, set(map(id, run.results)))
    assert new.place(fault).tolist() == [0.75, 0.5] and old.place(fault) is None
    assert np.allclose([new.in_frame(new.place(fault), frame) for frame in (0, 1)], [(120, 48), (72, 48)])


def test_the_marked_frame_is_among_those_shown():
    for last in range(14):
        for marked in range(last + 1):
            frames = chosen_frames(last, marked)
            assert {0, marked, last} <= set(frames) and len(set(frames)) == len(frames) == min(last + 1, 6)


def test_choosing_videos(run):
    runs = load_runs([run])
    assert [result.solved for _, result in telling_videos(runs)] == [True, False]
    assert len(named_videos(runs, ["*/3.mp4", "LOST/3.mp4", "./lost/1.mp4"])) == 5
    with pytest.raises(InputError, match=r"no video of these runs is 3\.mp4.*such as stretched/0\.mp4"):
        named_videos(runs, ["3.mp4"])


@pytest.mark.slow
def test_the_job_writes_its_figures_past_bad_videos(tmp_path, capsys, recwarn):
    run, out = write_run(tmp_path), tmp_path / "out"
    (tmp_path / "videos/lost/3.mp4").write_bytes(b"not a video")
    (tmp_path / "videos/stretched/3.mp4").unlink()
    make_paper(run, out, "*/3.mp4")
    said = capsys.readouterr().out
    assert "No filmstrip of lost/3.mp4" in said and "No filmstrip of stretched/3.mp4" in said
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]
    figures = {path.relative_to(out).with_suffix("").as_posix(): path.read_bytes() for path in out.rglob("*.pdf")}
    strips = {"filmstrips/panning-3", "filmstrips/padded-b-x-3"}
    assert figures.keys() == {"length", "failures_by_game", "failures_by_level", *strips}
    for name, content in figures.items():
        assert b"/FontFile2" in content and b"/Type3" not in content and (out / f"{name}.png").is_file()
    with (out / "length.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["model"] == "lost"]
    assert [(row["max_moves"], row["mean"]) for row in rows] == list(
        zip("23456", ["1.0"] * 2 + ["0.0"] * 3, strict=True)
    )
    assert all(float(row["low"]) < float(row["high"]) for row in rows)

    # The fault's own frame has a border, and in it the ring is where the panned camera puts the player.
    strip = out / "filmstrips/panning-3.png"
    marked, grey = pixels_near(strip, (213, 94, 0)), pixels_near(strip, 20 * FAULT_FRAME)
    top, bottom = np.flatnonzero(marked.sum(1) > 300)[[0, -1]]
    left, right = np.flatnonzero(marked[top:bottom].mean(0) > 0.9)[[0, -1]]
    inside = slice(top + 12, bottom - 12), slice(left + 12, right - 12)
    assert grey[inside].mean() > 0.8
    ring_xy = (np.argwhere(marked[inside]).mean(0)[::-1] + 12) / (right - left, bottom - top) * SIZE_XY
    assert np.allclose(ring_xy, (10 + 6 * FAULT_FRAME, 8) + 80 * BOARD_PATH_XY[FAULT_FRAME], atol=3)

    for name in ("dataset", "videos"):
        shutil.rmtree(tmp_path / name)
    make_paper(run, out)
    said = capsys.readouterr().out
    assert "dataset=DIR" in said and "videos=DIR" in said
    assert sorted(path.name for path in out.glob("*.*")) == ["table.csv", "table.tex"]
    assert (build_site([run], tmp_path / "site").parent / "data/dataset-lost.js").is_file()


def test_a_drawn_line_has_a_filmstrip(tmp_path):
    (tmp_path / "videos").mkdir()
    Image.new("RGB", (90, 90), "white").save(tmp_path / "videos/0.png")
    result = video("editor", 0, False, faults=[Fault("through_wall", 0)], frames=1, width=90, height=90)
    result.video = "0.png"
    with ResultsWriter(tmp_path / "run") as writer:
        writer.add(result, np.array([[15.0, 5], [15, 45]]), line=(0, {"through_wall": (45, 45)}))
    write_summary(tmp_path / "run", {"config": {"videos": str(tmp_path / "videos"), "answer": "line"}})
    make_paper(tmp_path / "run", tmp_path / "out")
    for rgb in ((0, 114, 178), (213, 94, 0)):
        as_it_came, as_read = np.array_split(pixels_near(tmp_path / "out/filmstrips/0.png", rgb), 2, axis=1)
        assert as_read.any() and not as_it_came.any()


@pytest.mark.slow
def test_the_site_shows_places_and_lengths_and_is_built_without_torch(run, page, tmp_path):
    script = "import sys, pathlib; from vrbench.report.site.build import build_site as b; "
    script += "b([sys.argv[1]], pathlib.Path(sys.argv[2])); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, run, tmp_path], check=True)
    open_site(page, tmp_path / "index.html", at="#Failures")
    expect(page.locator("#failure-places figcaption").first).to_contain_text("9 failures")
    board, mark = (page.locator(f".failure-level {part}").first.bounding_box() for part in ("img", "i"))
    place_xy = [(mark[at] + mark[side] / 2 - board[at]) / board[side] for at, side in (("x", "width"), ("y", "height"))]
    assert np.allclose(place_xy, BOARD_PATH_XY[FAULT_FRAME], atol=0.01)
    expect(page.locator("#route-length tbody tr")).to_have_count(5 * len(BOARDS))
    expect(page.locator("#route-length .legend")).to_contain_text(PADDED)
    page.locator("#failure-places select").select_option(PADDED)
    expect(page.locator("#failure-places figcaption").first).to_contain_text("3 failures")
    page.reload()
    expect(page.locator("#failure-places figcaption").first).to_contain_text("3 failures")
