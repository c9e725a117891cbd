import os
import shutil
from dataclasses import replace
from random import Random

import pytest

from benchmarks.pairing import write_workload
from tests.support.levels import drawn
from vrbench import find_levels
from vrbench.games.filming import write_media
from vrbench.levels.state_file import write_level
from vrbench.render.look import Look
from vrbench.render.skins.lookup import find_skin
from vrbench.scoring.pairing.pictures import stills, thumbnails
from vrbench.scoring.pairing.pictures.matching import match_by_picture


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """The truth of each video, and levels that differ only in where the player or the goal stands."""
    folder = tmp_path_factory.mktemp("twins")
    return write_workload(folder, 110, 16, "dungeon", "easy"), find_levels(folder / "dataset")


def names(matches):
    return [[level.name for level in found] for found in matches]


@pytest.mark.slow
def test_a_level_is_told_from_its_twins_and_an_absent_one_gets_none(twins):
    truths, levels = twins
    assert names(match_by_picture(list(truths), levels)) == [[name] if name else [] for name in truths.values()]


@pytest.mark.slow
def test_cached_thumbnails_follow_a_changed_picture(twins, tmp_path, monkeypatch):
    truths, levels = twins
    video, name = next((video, name) for video, name in truths.items() if name)
    levels = find_levels(shutil.copytree(levels[0].folder, tmp_path / "easy"))
    match_by_picture([video], levels)
    copy = next(level for level in levels if level.name != name)
    shutil.copy(tmp_path / f"easy/images/{name}.png", copy.image)
    made, make = [], thumbnails._thumbnail
    monkeypatch.setattr(thumbnails, "_thumbnail", lambda still: made.append(still) or make(still))
    assert sorted(names(match_by_picture([video], levels))[0]) == sorted([name, copy.name])
    assert len(made) == 1


def test_bad_files_cost_only_themselves(twins, tmp_path):
    truths, levels = twins
    video, name = next((video, name) for video, name in truths.items() if name)
    os.mkfifo(tmp_path / "pipe.mp4")
    (tmp_path / "page.mp4").write_text("<html>")
    broken = [replace(levels[0], image=image, name="broken") for image in (None, tmp_path / "page.mp4")]
    videos = [tmp_path / "pipe.mp4", tmp_path / "page.mp4", video, tmp_path / "gone.mp4"]
    assert names(match_by_picture(videos, [*broken, *levels])) == [[], [], [name], []]
    assert match_by_picture([video], broken) == match_by_picture([video], []) == [[]]


def test_a_reader_that_never_answers_is_given_up(twins, tmp_path, monkeypatch):
    (tmp_path / "stuck.py").write_text("import time\ntime.sleep(60)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(stills, "MAIN_MODULE", "stuck")
    monkeypatch.setattr(stills, "TIMEOUT_S", 0.1)
    assert match_by_picture(list(twins[0])[:2], twins[1][:1]) == [[], []]


@pytest.mark.slow
def test_one_layout_in_several_skins_with_no_images(tmp_path):
    game, look = drawn("maze3d", "easy", 1), Look(size_xy=(416, 240), fit="pad", frames=2)
    for skin in ("plain", "ice", "lava"):
        folder = tmp_path / "maze3d" / skin / "easy"
        write_level(game.level, folder / "states/easy_0001.json")
        write_media(game, find_skin(game.skin_spec, skin), folder, "easy_0001", look=look, image=False)
    levels = find_levels(tmp_path)
    assert match_by_picture([level.solutions[0] for level in levels], levels) == [[level] for level in levels]


@pytest.mark.slow
def test_every_real_video_is_paired_under_a_random_name(shared, tmp_path):
    videos, random = sorted((shared / "real/outputs").rglob("*.mp4")), Random(0)
    links = [tmp_path / f"{random.getrandbits(64):x}.mp4" for _ in videos]
    for link, video in zip(links, videos, strict=True):
        link.symlink_to(video)
    matches = match_by_picture(links, find_levels(shared / "real/dataset"))
    found = [[(level.game_folder, level.name) for level in match] for match in matches]
    assert found == [[(video.parts[-3], video.stem)] for video in videos]
