"""Drawn routes as training targets, and samplers that draw them."""

import csv
import shutil
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from tests.jobs.test_sample import vrbench
from tests.support.gridless import gridless_maze
from vrbench.games.line_answers import ink_of
from vrbench.games.registry import game_class
from vrbench.levels.state_file import write_level
from vrbench.reading.pictures.freeform.level import read_ground
from vrbench.records.run_folder import read_results
from vrbench.render.skin import Skin
from vrbench.video.pictures import read_picture

FOLDER = Path("data/maze/plain/easy")
IMAGE, VIDEO = FOLDER / "line_images/easy_0001.png", FOLDER / "line_videos/easy_0001.mp4"
SMALL = "difficulty=easy", "count=1", "resolution=256x192", "fit=pad", "frames=12", "hold=2"
GENERATE = "job=generate", "game=maze", *SMALL, "out=data"
SAMPLE = "job=sample", "dataset=data", "out=made", "answer=line", "sampler.name=model"
MADE = Path("made/model/maze/plain/easy/easy_0001_0.png")
EDITOR = f"""
import numpy as np
from PIL import Image

def sample(image, prompt, seed):
    assert "red line" in prompt
    return Image.open("{IMAGE}")

def floats(image, prompt, seed):
    return np.array(sample(image, prompt, seed)) / 255

def frames(image, prompt, seed):
    return [image, *[sample(image, prompt, seed)] * 4]

if __name__ == "__main__":
    import sys
    Image.open("{IMAGE}").save(sys.argv[1], "WEBP", lossless=True)
"""


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    out = tmp_path_factory.mktemp("lines")
    vrbench(*GENERATE, "answer=line", f"out={out}")
    return out


@pytest.fixture(autouse=True)
def project(generated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(generated, "data")
    Path("editor.py").write_text(EDITOR)


def frames_in(path):
    with av.open(path) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]).transpose(0, 3, 1, 2)


def table(name):
    with Path("data/metadata/all", name).open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_line_grows_from_the_bare_picture_and_is_held():
    frames = frames_in(VIDEO)
    inked = ((frames[:, 0] > 180) & (frames[:, 1] < 90)).sum((1, 2)).tolist()
    assert frames.shape == (12, 3, 192, 256) and inked[0] == 0
    assert all(np.diff(inked[:10]) > 0) and abs(inked[-1] - inked[9]) < inked[1] / 4


def scored(videos):
    vrbench("dataset=data", f"videos={videos}", "answer=line", "out=run", "report=false", "isolate=false")
    return read_results(Path("run"))


@pytest.mark.slow
def test_a_dataset_s_own_targets_are_solved():
    shutil.rmtree("data")
    games = "game=maze,trapfield,wallmaze,pathfinder"
    vrbench(*GENERATE, games, "difficulty=hard", "skin=plain,seed-8", "resolution=416x320", "answer=line")
    for target in Path("data").rglob("line_*/*"):
        copy = Path("targets", target.suffix[1:], *target.parts[1:4], target.name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(target, copy)
    results = scored("targets")
    assert len(results) == 16 and [one.reason for one in results if not one.solved or one.unsure] == []


def test_lines_are_added_to_a_dataset_and_follow_its_videos():
    wanted = IMAGE.read_bytes(), VIDEO.read_bytes()
    shutil.rmtree("data")
    vrbench(*GENERATE)
    assert not IMAGE.exists()
    with pytest.raises(SystemExit, match="job=render answer=line makes them"):
        vrbench("job=export", "dataset=data", "answer=line")
    vrbench(*GENERATE, "answer=line")
    assert (IMAGE.read_bytes(), VIDEO.read_bytes()) == wanted
    vrbench("job=render", "dataset=data", "out=data", "resolution=64", "frames=20", "overwrite=true")
    assert frames_in(VIDEO).shape == (20, 3, 64, 64)


def test_a_maze_with_no_grid_is_rendered_with_its_line():
    write_level(read_ground(gridless_maze(1).picture).level, Path("own/freeform/read/easy/states/rings.json"))
    vrbench("job=render", "dataset=own", "out=drawn", "answer=line", "video=false")
    picture, line = (Path("drawn/freeform/plain/easy", kind, "rings.png") for kind in ("images", "line_images"))
    changed = (read_picture(picture) != read_picture(line)).any(2)
    assert changed.sum() > 500 and (read_picture(picture)[changed].max(1) > 128).mean() > 0.99
    # The state still says where the maze lay in its first picture.
    Path("made/model").mkdir(parents=True)
    shutil.copy(line, "made/model")
    shutil.rmtree("data")
    shutil.move("drawn", "data")
    assert [one.solved for one in scored("made")] == [True]


def test_export_gives_each_kind_of_target_its_table_and_prompt():
    vrbench(*GENERATE, "answer=line", "prompt=Hint. {default}")
    vrbench("job=export", "dataset=data", "merge=true", "answer=line", "input_image=frame0")
    vrbench("job=export", "dataset=data", "merge=true")
    (image,), (video,), (motion,) = map(table, ("line_images.csv", "line_videos.csv", "metadata.csv"))
    assert (Path("data", image["image"]), Path("data", video["video"])) == (IMAGE, VIDEO)
    assert Path("data", image["edit_image"]) == FOLDER / "images/easy_0001.png"
    assert read_picture(Path("data", video["input_image"])).shape == (192, 256, 3)
    assert image["prompt"] == video["prompt"] and image["prompt"].startswith("Hint. Solve")
    assert "red line from the blue circle to the green circle" in image["prompt"]
    assert "Hint" not in motion["prompt"] and "red line" not in motion["prompt"]


def test_the_ink_stands_out_from_the_floor():
    skin = Skin("lava", {"floor": Image.new("RGBA", (8, 8), (200, 40, 30))})
    assert ink_of(game_class("maze").skin_spec, skin) == "blue"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((*GENERATE, "game=maze,sokoban", "answer=line", "out=other"), "can't judge sokoban"),
        ((*GENERATE, "answer=lines", "out=other"), "answer=lines"),
        ((*SAMPLE, "sampler=callable", "sampler.function=editor.py", "sampler.makes=image", "answer=motion"), "needs"),
    ],
)
def test_what_a_line_cannot_answer_is_refused_before_anything_is_written(arguments, cause):
    with pytest.raises(SystemExit, match=cause):
        vrbench(*arguments)
    assert not Path("other").exists() and not Path("made").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "sampler",
    [
        ("sampler=callable", "sampler.function=editor.py"),
        ("sampler=callable", "sampler.function=editor.py:floats"),
        ("sampler=command", f"sampler.command=[{sys.executable},editor.py,{{output}}]"),
    ],
)
def test_samplers_save_images(sampler, capsys):
    vrbench(*SAMPLE, *sampler)
    assert Image.open(MADE).format == "PNG" and np.array_equal(read_picture(MADE), read_picture(IMAGE))
    assert [(one.model, one.solved) for one in scored("made")] == [("model", True)]
    vrbench(*SAMPLE, *sampler)
    assert "0 images made, 1 already there" in capsys.readouterr().out
    with pytest.raises(SystemExit, match=r"other settings \(answer, makes\)"):
        vrbench(*SAMPLE, *sampler, "answer=motion")


def test_a_video_model_can_draw_the_line(capsys):
    frames = "sampler=callable", "sampler.function=editor.py:frames"
    with pytest.raises(SystemExit, match="1 of 1 images failed"):
        vrbench(*SAMPLE, *frames)
    assert "sampler.makes=video" in capsys.readouterr().out
    vrbench(*SAMPLE, *frames, "sampler.makes=video")
    assert len(frames_in(MADE.with_suffix(".mp4"))) == 5


@pytest.mark.slow
def test_an_editing_pipeline(capsys):
    pytest.importorskip("diffusers")
    from tests.support.tiny_editor import save_editor

    save_editor("editor")
    Image.open(FOLDER / "images/easy_0001.png").resize((64, 64)).save(FOLDER / "images/easy_0001.png")
    editor = "sampler=diffusers", "sampler.model=editor", "sampler.dtype=float32"
    editor += ("sampler.arguments.num_inference_steps=2",)
    vrbench(*SAMPLE, *editor, "samples=2")
    first, second = read_picture(MADE), read_picture(MADE.with_stem("easy_0001_1"))
    assert first.shape == (64, 64, 3) and not np.array_equal(first, second)
    with pytest.raises(SystemExit, match="1 of 1 videos failed"):
        vrbench(*SAMPLE, *editor, "sampler.name=other", "answer=motion")
    assert "needs answer=line" in " ".join(capsys.readouterr().out.split())
