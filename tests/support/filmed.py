"""Small levels with real videos, in which textured sprites cross a textured floor."""

import torch

from tests.support.textured import sliding_texture
from vrbench.levels.level import Box, Entity, Level
from vrbench.levels.state_file import write_level
from vrbench.video.encode import write_video

WIDTH, HEIGHT, SIDE = 120, 80, 20


def _entity(x, y):
    return Entity(Box(x, y, SIDE, SIDE), (x + SIDE // 2, y + SIDE // 2))


MAZE = Level("maze", _entity(10, 10), _entity(50, 10), SIDE, WIDTH, HEIGHT)
SOKOBAN = Level("sokoban", _entity(10, 10), _entity(60, 50), SIDE, WIDTH, HEIGHT, boxes=(_entity(20, 50),))


def film(path, level=MAZE, frames=21, size=(WIDTH, HEIGHT), step_xy=(2, 0), hidden=()):
    """The player and the boxes move by `step_xy` a frame until they meet an edge, and vanish in `hidden` frames."""
    clip = (sliding_texture(0, WIDTH, HEIGHT, 1) // 4).repeat(frames, 1, 1, 1)
    for seed, entity in enumerate((level.player, *level.boxes), start=1):
        sprite = sliding_texture(seed, SIDE, SIDE, 1)[0]
        for index in set(range(frames)) - set(hidden):
            x = min(entity.bbox.x + step_xy[0] * index, WIDTH - SIDE)
            y = min(entity.bbox.y + step_xy[1] * index, HEIGHT - SIDE)
            clip[index, :, y : y + SIDE, x : x + SIDE] = sprite
    write_video(path, [torch.nn.functional.interpolate(clip, size[::-1], mode="bilinear")], crf=12)
    return path


def add_level(root, level=MAZE, name="easy_0001", skin="1"):
    """Writes the state and its solution video under root/dataset, and returns both paths."""
    folder = root / "dataset" / level.game / skin / name.partition("_")[0]
    state = folder / "states" / f"{name}.json"
    state.parent.mkdir(parents=True, exist_ok=True)
    write_level(level, state)
    return state, film(folder / "videos" / f"{name}.mp4", level)
