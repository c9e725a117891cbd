"""From job=generate or job=render to what a trainer and a sampler are given."""

import csv
import json
import shutil
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from vrbench import generate_levels, run
from vrbench.errors import InputError
from vrbench.games import filming
from vrbench.games.registry import game_names, load_game, play
from vrbench.jobs import export, generate, render, sample, score
from vrbench.jobs.config import Config
from vrbench.levels.dataset import find_levels
from vrbench.records.run_folder import read_results
from vrbench.render.look import Look
from vrbench.render.skins import find_skin

GAMES = ",".join(game_names())
ON_GRIDS = "maze", "sokoban", "trapfield", "wallmaze"
SMALL = {"resolution": "96x64", "frames": 30}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def config(**settings):
    return Config(**{"workers": 1, "device": "cpu", "isolate": False, "report": False} | settings)


def make(**settings):
    generate.run(config(**{"game": "maze", "difficulty": "easy", "count": 1, "out": "ds"} | settings))
    return find_levels(Path(settings.get("out", "ds")))


def redraw(**settings):
    render.run(config(**{"dataset": "ds", "out": "again"} | settings))
    return find_levels(Path(settings.get("out", "again")))


def decoded(path):
    with av.open(path) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
        return np.stack(frames), container.streams.video[0].average_rate


def table(**settings):
    export.run(config(dataset="ds", merge=True, **settings))
    with Path("ds/metadata/all/metadata.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def scores(out, **settings):
    score.run(config(**{"dataset": "ds", "videos": "ds", "out": out} | settings))
    return [(row.solved, row.em) for row in read_results(Path(out))]


@pytest.mark.parametrize("name", game_names())
@pytest.mark.parametrize("size_xy", [(160, 96), (96, 131)])
def test_a_padded_clip_is_the_smaller_clip_between_black_bars(name, size_xy):
    game = play(next(generate_levels(name, "easy", 1)))
    skin = find_skin(game.skin_spec)
    clip = filming.solution_clip(game, skin, Look(size_xy, "pad", frames=9, hold=3))
    assert clip.shape == (9, 3, *size_xy[::-1])
    assert clip[0].equal(filming.picture(game, skin, size_xy, fit="pad"))
    x, y = (size_xy[0] - 96) // 2, (size_xy[1] - 96) // 2
    board = clip[..., y : y + 96, x : x + 96]
    assert board[:6].equal(filming.solution_clip(game, skin, Look((96, 96), frames=6)))
    assert (clip[6:] == clip[5]).all() and board.sum() == clip.sum()


@pytest.mark.slow
def test_a_padded_dataset_scores_itself_with_either_tracker():
    make(game=GAMES, resolution="416x240", fit="pad", frames=49, hold=4)
    table(input_image="frame0")
    assert scores("robust") == [(True, 1)] * len(game_names())
    padded = scores("ncc", tracker="ncc")
    # NCC can lose the player on a road or a cube, with or without bars.
    make(game=GAMES, resolution="240", frames=49, hold=4, out="bare")
    assert padded == scores("bare-ncc", dataset="bare", videos="bare", tracker="ncc")
    on_grids = [row.em for row in read_results(Path("ncc")) if row.game in ON_GRIDS]
    assert on_grids == [1] * len(ON_GRIDS)


def test_a_padded_solution_serves_as_the_picture_of_a_level_that_has_none():
    make(game="maze,pathfinder", resolution="832x480", fit="pad", frames=33, images=False)
    assert scores("robust") == [(True, 1)] * 2


def test_a_video_of_the_levels_own_shape_is_measured_against_padded_solutions():
    make(resolution="416x240", fit="pad", frames=49)
    redraw()
    assert scores("ncc", videos="again", tracker="ncc", referee=False) == [(None, 1)]


def test_export_and_sampling_give_the_decoded_first_frame():
    (level,) = make(**SMALL, fit="pad", fps=16, hold=5, images=False, prompt="Move the {player}.")
    frames, fps = decoded(level.solutions[0])
    assert (frames.shape, fps) == ((30, 64, 96, 3), 16)
    (row,) = table(input_image="frame0")
    assert np.array_equal(Image.open(Path("ds", row["input_image"])), frames[0])
    Path("model.py").write_text(
        "def sample(image, prompt, seed):\n"
        "    image.save('given.png'), open('given.txt', 'w').write(prompt)\n"
        "    return [image] * 2\n"
    )
    Path("videos/mine/.sampling-killed").mkdir(parents=True)
    sampler = {"kind": "callable", "name": "mine", "function": "model.py"}
    sample.run(config(dataset="ds", out="videos", sampler=sampler, input_image="frame0"))
    assert np.array_equal(Image.open("given.png"), frames[0])
    assert Path("given.txt").read_text() == row["prompt"] != "Move the {player}."
    assert not list(Path("videos").rglob(".sampling-*"))


def test_a_template_is_kept_with_the_levels_and_can_be_replaced():
    make(**SMALL)
    (default,) = table()
    player = json.loads(Path("ds/maze/plain/description.json").read_text())["visual_description"]["player"]
    make(**SMALL, prompt="{{é}} {difficulty} {game}: {player}. {default}")
    assert table()[0]["prompt"] == f"{{é}} easy maze: {player}. {default['prompt']}"
    assert table(prompt="Solve it")[0]["prompt"] == "Solve it"


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("""\"Go\", it's [a] {game}, ${{x}}""", """\"Go\", it's [a] maze, ${x}"""),
        ('"${{oc.env:HOME}}, then"', "${oc.env:HOME}, then"),
        ("one\ntwo \\", "one\ntwo \\"),
    ],
)
def test_a_template_on_the_command_line_stays_text(typed, expected, monkeypatch):
    make(**SMALL)
    monkeypatch.setenv("HYDRA_FULL_ERROR", "0")
    arguments = "job=generate game=maze difficulty=easy count=1 video=false out=ds"
    monkeypatch.setattr(sys, "argv", ["vrbench", *arguments.split(), f"prompt={typed}"])
    run.main()
    assert table()[0]["prompt"] == expected


@pytest.mark.parametrize("template", ["{box}", "{}", "{player.__class__}", "{game!r}", "{game:>9}", "{", "}", " ", ""])
def test_a_bad_template_is_refused_before_anything_is_written(template):
    with pytest.raises(InputError, match=r"^prompt: "):
        make(prompt=template)
    assert not Path("ds").exists()


@pytest.mark.parametrize(
    "settings", [{"fit": "crop"}, {"fit": "pad"}, {"fps": 0}, {"fps": np.nan}, {"hold": -1}, {"hold": 8, "frames": 9}]
)
def test_a_bad_look_is_refused(settings):
    with pytest.raises(InputError, match=f"^{next(iter(settings))}="):
        make(**settings)


@pytest.mark.parametrize("name", game_names())
def test_the_fewest_frames_that_pass_without_a_warning_are_judged_solved(name, capsys):
    (level,) = make(game=name, difficulty="medium", video=False)
    fewest = filming.fewest_frames(load_game(level.state), Look(hold=2))
    redraw(resolution="64", frames=fewest - 1, hold=2, images=False)
    assert f"frames={fewest} fits" in capsys.readouterr().out
    make(game=name, difficulty="medium", resolution="384", frames=fewest, hold=2)
    assert "too few" not in capsys.readouterr().out
    assert scores("scored") == [(True, 1)]


def test_generate_warns_of_too_few_frames(capsys):
    make(resolution="64", frames=3, count=2)
    assert "frames=3 is too few for 2 videos" in capsys.readouterr().out


@pytest.mark.parametrize("job", [make, redraw])
def test_a_refusals_advice_works_in_the_same_folder(job, monkeypatch, capsys):
    both = {"difficulty": "easy,medium"}
    make(**both, video=False)
    monkeypatch.setattr(filming, "MAX_SIDE_PX", 256)  # The easy maze fits, and is drawn first.
    try:
        job(**both)
    except InputError as error:
        print(error)
    assert "set resolution= and frames=" in capsys.readouterr().out and len(list(Path().rglob("*.mp4"))) == 1
    assert [decoded(level.solutions[0])[0].shape for level in job(**both, **SMALL)] == [(30, 64, 96, 3)] * 2
    with pytest.raises(InputError, match="fit was stretch"):
        job(**both, **SMALL, fit="pad")


@pytest.mark.parametrize("job", [make, redraw])
def test_a_rerun_clears_drafts_and_resumes_a_record_that_has_only_size_and_frames(job):
    make(video=False)
    (level,) = job(**SMALL)
    record = Path("ds/.generated/all/maze/easy.json") if job is make else level.folder / "render.json"
    stored = json.loads(record.read_text())
    del stored["refused"]
    for key in "fit", "fps", "hold":
        del stored.get("settings", stored)[key]
    record.write_text(json.dumps(stored))
    shutil.copytree(level.folder / "states", level.folder / "videos/.writing-x1")
    for name in f".{'a' * 32}.png", ".notes.png":
        (level.folder / "images" / name).touch()
    with pytest.raises(InputError, match="hold was 0"):
        job(**SMALL, hold=2)
    written = level.solutions[0].stat().st_mtime_ns
    job(**SMALL)
    assert [path.name for path in level.folder.rglob(".*")] == [".notes.png"]
    assert level.solutions[0].stat().st_mtime_ns == written


def test_render_does_not_mix_padded_videos_with_a_datasets_others():
    make(**SMALL)
    with pytest.raises(InputError, match="another fit"):
        redraw(out="ds", **SMALL, fit="pad")
    (level,) = redraw(out="ds", **SMALL, fit="pad", overwrite=True)
    assert (level.folder / "padding.json").exists()
    redraw(out="ds", **SMALL, overwrite=True)
    assert not (level.folder / "padding.json").exists()
