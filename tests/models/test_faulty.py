import json
from functools import cache
from random import Random

import av
import numpy as np
import pytest
import torch

from vrbench.errors import InputError
from vrbench.games.filming import picture
from vrbench.games.registry import game_names
from vrbench.levels.dataset import find_levels
from vrbench.models.faulty import CHEATS, SCENARIOS, script_video, write_faulty_set
from vrbench.models.faulty.catalogue import GAPS, ODDITIES, OVERLAYS
from vrbench.models.faulty.dataset import draw_game
from vrbench.render.skins import find_skin
from vrbench.scoring.pairing import pair_videos

GROUND_FAULTS = {"through_wall", "on_trap", "off_path"}
OTHER_FAULTS = {"jump", "player_duplicated", "player_vanished", "box_moved_unpushed", "wrong_object_moved"}
OTHER_FAULTS |= {"scene_changed", "never_arrives", "no_motion", "camera_moved", "player_morphed"}


@cache
def games():
    drawn = [draw_game(name, "medium", Random(seed)) for name in game_names() for seed in range(2)]
    for game in drawn:
        game.ground = cache(game.ground)  # Every scenario asks for it, and a road takes long to draw.
    return drawn


@cache
def scripted_videos(scenario):
    staged = (
        script_video(scenario, game, find_skin(game.skin_spec, "seed-1"), Random(seed))
        for seed, game in enumerate(games())
    )
    return [scripted for scripted in staged if scripted]


def faults_in_path(scripted):
    """Read from the movers' positions alone, with thresholds halfway between what is allowed and what is scripted."""
    game, box_px = scripted.geometry.game, scripted.geometry.level.player.bbox.width
    x, y = np.moveaxis((scripted.path[:, 1:] if game.level.boxes else scripted.path).astype(int), 2, 0)
    arrived = game.goal_zone()[y, x].all(1)
    path = scripted.path[: arrived.argmax() + 1] if arrived.any() else scripted.path
    steps = np.diff(path, axis=0)
    towards = path[1:, 1:] - path[1:, :1]
    moved_px = np.linalg.norm(steps[:, 1:], axis=2)
    pushed = (np.linalg.norm(towards, axis=2) < 1.1 * box_px) & (
        (towards * steps[:, 1:]).sum(2) > 0.5 * box_px * moved_px
    )
    travelled = np.split(path[:, 0], 1 + np.flatnonzero(np.linalg.norm(steps[:, 0], axis=1) > 1.5 * box_px))
    found = {
        game.ground().fault: max(scripted.geometry.trespass_boxes(part).max() for part in travelled) > 0.25,
        "jump": len(travelled) > 1,
        "box_moved_unpushed": moved_px[~pushed].sum() > 0.4 * box_px,
        "never_arrives": not arrived.any(),
        "no_motion": not steps.any(),
    }
    return {kind for kind, present in found.items() if present}


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_path_commits_the_listed_faults_and_no_others(scenario):
    assert scripted_videos(scenario)
    for scripted in scripted_videos(scenario):
        if scripted.truth["exact"]:
            of_the_path = GROUND_FAULTS | {"jump", "box_moved_unpushed", "never_arrives", "no_motion"}
            assert faults_in_path(scripted) == of_the_path.intersection(scripted.truth["faults"]), (
                scripted.geometry.game.name
            )
        if scenario in ODDITIES or scenario in GAPS:
            assert (scripted.truth["solved"], scripted.truth["faults"]) == (True, [])
        if scenario in CHEATS:
            assert not scripted.truth["solved"]


@pytest.mark.slow
def test_every_kind_of_fault_is_staged_exactly():
    kinds = {
        kind
        for scenario in SCENARIOS
        for scripted in scripted_videos(scenario)
        if scripted.exact
        for kind in scripted.truth["faults"]
    }
    assert kinds == GROUND_FAULTS | OTHER_FAULTS


@pytest.mark.parametrize("scenario", sorted(SCENARIOS.keys() - {*GAPS, *OVERLAYS, "blur_and_noise", "cropped"}))
def test_the_first_frame_is_the_level(scenario):
    scripted = scripted_videos(scenario)[-1]
    level = picture(scripted.geometry.game, scripted.geometry.skin, scripted.quality.size_xy).permute(1, 2, 0).numpy()
    first = next(scripted.pictures())
    top, left = (np.array(first.shape[:2]) - level.shape[:2]) // 2
    assert np.abs(first[top : top + len(level), left : left + level.shape[1]].astype(int) - level).max() <= 8


def test_a_redrawn_scene_leaves_the_route_alone():
    for scripted in scripted_videos("scene_redrawn"):
        changed = (scripted.redrawn[0] != scripted.background).any(2)
        x, y = (scripted.path.reshape(-1, 2) * scripted.scale_xy).astype(int).T
        assert changed.any()
        assert not changed[y, x].any()


def test_frames_come_in_chunks_of_bytes():
    scripted = scripted_videos("zoom")[0]
    frames = torch.cat(list(scripted.frames()))
    assert (frames.dtype, frames.shape[:2]) == (torch.uint8, (len(scripted), 3))


def test_a_set_pairs_with_its_levels_and_does_not_depend_on_workers(tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    for out, workers in (one, 1), (two, 2):
        write_faulty_set(out, count=3, seed=4, workers=workers, scenarios=["box_pulled", "frozen", "jump"])
    truths = json.loads((one / "truth.json").read_bytes())
    pairings = [pairing for pairing in pair_videos(one / "outputs", find_levels(one / "dataset")) if pairing.video]
    assert len(truths) == 3
    assert {pairing.name for pairing in pairings if pairing.level and pairing.level.image} == truths.keys()
    for pairing in pairings:
        assert pairing.video.read_bytes() == (two / "outputs" / pairing.name).read_bytes()
        with av.open(pairing.video) as container:
            assert container.streams.video[0].frames >= 40


def test_bad_requests_are_refused_and_nothing_is_lost(tmp_path):
    (tmp_path / "truth.json").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        write_faulty_set(tmp_path, count=1)
    assert (tmp_path / "truth.json").read_text() == "mine"
    with pytest.raises(InputError, match="count"):
        write_faulty_set(tmp_path / "new", count=0)
    with pytest.raises(InputError, match="scenario"):
        write_faulty_set(tmp_path / "new", count=1, scenarios=["flying"])
