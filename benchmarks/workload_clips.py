"""One level of the workload: its files, and each model's standard clip of it."""

import math
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.games.filming import write_media
from vrbench.games.game import Game
from vrbench.games.registry import default_games, difficulties
from vrbench.levels.state_file import write_level
from vrbench.models.faulty import ScriptedVideo, script_video
from vrbench.models.faulty.dataset import draw_game
from vrbench.records.files import write_atomically, write_json
from vrbench.render.skin import Skin
from vrbench.render.skins import find_skin
from vrbench.video.encode import write_i420_video

SIDE_PX, FRAMES, FPS, CRF = 512, 193, 15, 25
SKINS = 8
SOLVED_SHARE = 0.25
# Scenarios and their weights. One that a level can't host is drawn again.
SOLVING = {"perfect": 3, "other_route": 1, "detours": 2, "pauses": 1, "jitter": 1, "turns_square": 1, "trail": 1}
SOLVING |= {"colour_drift": 1, "pan": 2, "zoom": 2}
FAILING = {"trespass": 4, "shortcut": 4, "straight_slide": 2, "jump": 3, "stops_short": 4, "scene_redrawn": 6}
FAILING |= {"clone_stays": 2, "clone_moves": 2, "vanishes": 2, "vanishes_awhile": 1, "goal_leaves": 1, "goal_comes": 1}
FAILING |= {"box_slides": 6, "box_pulled": 3, "box_sideways": 3, "frozen": 0.5}
SWAYING_SHARE = 0.1
_SWAY = 0.03
_FLICKER_FIELDS, _FLICKER_GREYS, _FLICKER_EDGE_SHARE = 24, 0.8, 0.035


def write_level_and_clips(folder: Path, seed: int, index: int, records: dict[str, Path]) -> None:
    """`records` names the models, and the file for each one's truth. That is written last, so it marks a whole clip."""
    names = default_games()
    lap, place = divmod(index, len(names))
    name = names[place]
    difficulty = difficulties(name)[(lap + place) % len(difficulties(name))]
    game = draw_game(name, difficulty, Random(f"workload/{seed}/{index}"))
    skin_name, level = f"seed-{seed * SKINS + lap % SKINS}", f"{difficulty}_{index + 1:04d}"
    skin = find_skin(game.skin_spec, skin_name)
    home = f"dataset/{name}/{skin_name}/{difficulty}"
    files = [f"{home}/states/{level}.json", f"{home}/images/{level}.png", f"{home}/videos/{level}.mp4"]
    if not all((folder / file).exists() for file in files):
        write_media(game, skin, folder / home, level)
        with write_atomically(folder / files[0]) as partial:
            write_level(game.level, partial)
    for model, record in records.items():
        random = Random(f"workload/{seed}/{index}/{model}")
        scripted, video = _draw_scripted(game, skin, random), f"{model}/{name}/{skin_name}/{level}.mp4"
        write_i420_video(folder / "outputs" / video, _flickering(scripted, random), fps=FPS, crf=CRF)
        write_json(record, {"video": video, "level_files": files, "truth": scripted.truth})


def _draw_scripted(game: Game[Any], skin: Skin, random: Random) -> ScriptedVideo:
    weights = SOLVING if random.random() < SOLVED_SHARE else FAILING
    scripted = None
    while scripted is None or len(scripted) > FRAMES:
        (scenario,) = random.choices(list(weights), list(weights.values()))
        scripted = script_video(scenario, game, skin, random, (SIDE_PX, SIDE_PX))
    scripted.quality.aspect = None
    _slow_down(scripted, random.randint(max(len(scripted), 3 * FRAMES // 4), FRAMES))
    if weights is FAILING and random.random() < SWAYING_SHARE:
        _sway(scripted, random)
    return scripted


def _slow_down(scripted: ScriptedVideo, frames: int) -> None:
    """Spread the video over `frames`, as a model fills its clip, and hold the end up to the standard length."""
    times = np.linspace(0, len(scripted) - 1, frames)[np.arange(FRAMES).clip(max=frames - 1)]
    before = times.astype(int)
    after = np.minimum(before + 1, len(scripted) - 1)

    def spread(values: NDArray[np.float64], leap: float = math.inf) -> NDArray[np.float64]:
        steps = (values[after] - values[before]).T
        # A jump stays a jump.
        gliding = np.abs(steps).reshape(-1, FRAMES).max(0) <= leap
        return values[before] + (steps * (times - before) * gliding).T

    leap_px = 1.5 * scripted.geometry.cell_px
    for actor in scripted.actors:
        actor.sprites = [actor.sprites[frame] for frame in before]
        actor.centres_xy, actor.opacity = spread(actor.centres_xy, leap_px), spread(actor.opacity)
    if scripted.redrawn:
        scripted.redrawn = scripted.redrawn[0], spread(scripted.redrawn[1])
    if scripted.camera is not None:
        scripted.camera = spread(scripted.camera)
    scripted.path = spread(scripted.path, leap_px)


def _sway(scripted: ScriptedVideo, random: Random) -> None:
    """The camera backs off and drifts all through the clip, so that no frame repeats and nothing leaves the view."""
    scales = 1 - 2 * _SWAY * scripted.ramp(0, FRAMES)
    shifts_xy = (1 - scales[:, None]) * (random.random(), random.random())
    scripted.camera = np.concatenate([scales[:, None, None] * np.eye(2), shifts_xy[..., None]], axis=2)
    scripted.faults.append("camera_moved")
    scripted.exact = False


def _flickering(scripted: ScriptedVideo, random: Random) -> Iterator[NDArray[np.uint8]]:
    """The frames as I420, with a video model's flicker in the luma: faint on flat ground, and stronger on edges."""
    grey = cv2.cvtColor(scripted.background, cv2.COLOR_RGB2GRAY)
    edges = cv2.blur(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)), (5, 5))
    strength = (_FLICKER_GREYS + _FLICKER_EDGE_SHARE * edges).astype(np.float32)
    generator, coarse = np.random.default_rng(random.getrandbits(64)), SIDE_PX // 4
    fields = [
        np.rint(strength * cv2.resize(generator.standard_normal((coarse, coarse), np.float32), grey.shape))
        for _ in range(_FLICKER_FIELDS)
    ]
    fields = [field.astype(np.int16) for field in fields]
    for picture in scripted.pictures():
        frame = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
        frame[:SIDE_PX] = cv2.add(frame[:SIDE_PX], random.choice(fields), dtype=cv2.CV_8U)
        yield frame
