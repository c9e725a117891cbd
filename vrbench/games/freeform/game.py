"""A maze with no grid: walkable ground, a start and a goal. A state is a place on the ground's graph.

A player in the goal's own colour that crosses a wall right beside the goal fails, but may get `never_arrives` for it.
"""

from __future__ import annotations

import base64
import hashlib
import math
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from random import Random
from typing import TYPE_CHECKING, Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import dijkstra

from vrbench.errors import InputError
from vrbench.games.freeform.graph import GroundGraph, Mask
from vrbench.games.game import Game, Ground, Params, Points
from vrbench.games.solution import Move, Solution
from vrbench.levels.level import Box, Entity, Level
from vrbench.levels.state_file import read_metadata
from vrbench.records.documents import Fields
from vrbench.render.motion import along_length
from vrbench.render.skin import Asset, Skin, SkinSpec
from vrbench.video.masks import components

if TYPE_CHECKING:
    from vrbench.render.compose import Scene

MAX_GROUND_SIDE_PX = 2048
_MIN_FRAMES, _FRAMES_PER_UNIT = 48, 6
_SIDEWAYS, _UPRIGHT = {-1: "left", 1: "right"}, {-1: "up", 1: "down"}


class _Bits(Fields):
    """One bit a pixel, row by row, deflated and in base64."""

    version: Literal[1]
    bits: str


class _Metadata(Fields):
    ground: _Bits


def freeform_level(ground: Mask, player: Box, goal: Box, board: Sequence[float] | None = None) -> Level:
    """`ground` is bool [H, W]. `board` is where it lies in its picture: x, y, width and height, in shares."""
    bits = base64.b64encode(zlib.compress(np.packbits(ground).tobytes())).decode()
    metadata: dict[str, Any] = {"ground": {"version": 1, "bits": bits}}
    if board is not None:
        metadata["board"] = [float(share) for share in board]
    ends = (Entity(box, (box.x + box.width // 2, box.y + box.height // 2)) for box in (player, goal))
    return Level("freeform", next(ends), next(ends), player.width, ground.shape[1], len(ground), metadata=metadata)


def stored_ground(level: Level) -> Mask:
    """bool [height, width]."""
    stored, pixels = read_metadata(_Metadata, level.metadata).ground, level.width * level.height
    if max(level.width, level.height) > MAX_GROUND_SIDE_PX:
        raise InputError(f"render: a freeform level may be at most {MAX_GROUND_SIDE_PX} px a side")
    size = math.ceil(pixels / 8)
    try:
        packed = zlib.decompressobj().decompress(base64.b64decode(stored.bits), size + 1)
    except (ValueError, zlib.error) as error:
        raise InputError(f"metadata.ground.bits: is damaged: {error}") from error
    if len(packed) != size:
        raise InputError(f"metadata.ground.bits: is not of {level.width}x{level.height} pixels")
    return np.unpackbits(np.frombuffer(packed, np.uint8), count=pixels).reshape(level.height, level.width).astype(bool)


class Freeform(Game[int]):
    """A move is about half the player's width, in one of eight directions. It costs its length, and more by a wall."""

    name = "freeform"
    params_type = Params
    skin_spec = SkinSpec(
        name,
        (
            Asset("floor", "road", "floor"),
            Asset("wall", "wall", "wall"),
            Asset("player", "player", "player"),
            Asset("target", "goal", "goal"),
        ),
    )

    def __init__(self, level: Level) -> None:
        super().__init__(level)
        if level.boxes or level.grid is not None:
            raise InputError("a freeform level has no boxes and no grid")
        self.walkable = stored_ground(level)
        for field, (x, y) in {"player": level.player.pixel_xy, "goal": level.goal.pixel_xy}.items():
            if not (0 <= x < level.width and 0 <= y < level.height and self.walkable[y, x]):
                raise InputError(f"entities.{field}.pixel_pos: is not on the ground")
        if not 1 < level.player.bbox.width <= max(level.width, level.height) / 2:
            raise InputError("entities.player.bbox: must be from 2 px to half of the level wide")
        ends_xy = [level.player.pixel_xy, level.goal.pixel_xy]
        self.graph = GroundGraph(self.walkable, level.player.bbox.width / 2, ends_xy)
        self.start, self.goal = self.graph.ends
        if self.start == self.goal:
            raise InputError("entities.goal: is where the player starts")
        self._moves: dict[int, list[Move[int]]] = {}

    @classmethod
    def generate(cls, params: Any, random: Random) -> Level | None:
        raise InputError("freeform has no generator: its levels are read from pictures")

    def fingerprint(self) -> bytes:
        codes = self.walkable.astype(np.uint8)
        codes[self.level.player.pixel_xy[::-1]], codes[self.level.goal.pixel_xy[::-1]] = 2, 3
        views = (np.rot90(side, turns) for side in (codes, codes.T) for turns in range(4))
        return min(hashlib.sha256(repr(view.shape).encode() + view.tobytes()).digest() for view in views)

    def moves(self, state: int) -> list[Move[int]]:
        """Where a wall parts the way in one direction, the second way is "up-2"."""
        if state not in self._moves:
            costs, moves, named = self.graph.costs, [], Counter[str]()
            own = slice(*costs.indptr[state : state + 2])
            for place, cost in sorted(zip(costs.indices[own].tolist(), costs.data[own].tolist(), strict=True)):
                x, y = self.graph.heading(state, place)
                name = "-".join(filter(None, (_UPRIGHT.get(y), _SIDEWAYS.get(x))))
                named[name] += 1
                moves.append(Move(name if named[name] == 1 else f"{name}-{named[name]}", place, cost))
            self._moves[state] = moves
        return self._moves[state]

    def is_won(self, state: int) -> bool:
        return state == self.goal

    def solve(self) -> Solution[int]:
        distances = dijkstra(self.graph.costs, indices=self.goal).tolist()
        return Solution(self.start, self.moves, distances.__getitem__)

    def centres(self, state: int) -> Points:
        return self.graph.xy[[state]]

    def trace(self, state: int, next_state: int) -> Points:
        return self.graph.way(state, next_state)[:, None]

    def motion(self, states: Sequence[int], frames: int | None = None) -> Points:
        line = np.concatenate([self.centres(states[0])[None], *(self.trace(*move)[1:] for move in pairwise(states))])
        units = np.hypot(*np.diff(line[:, 0], axis=0).T).sum() / self.level.player.bbox.width
        return along_length(line, frames or max(_MIN_FRAMES, round(_FRAMES_PER_UNIT * units)))

    def ground(self) -> Ground:
        return Ground(self.walkable, "through_wall")

    def goal_zone(self) -> NDArray[np.bool_]:
        return self._goal_zone

    @cached_property
    def _goal_zone(self) -> Mask:
        """On overlap, but not from behind a wall."""
        parts = components(super().goal_zone() & self.walkable)[1]
        return (parts == parts[self.level.goal.pixel_xy[::-1]]) & (parts > 0)

    def draw(self, skin: Skin, size_xy: tuple[int, int] | None = None) -> Scene:
        import torch

        from vrbench.render.compose import Scene
        from vrbench.render.tiles import blend, fit_image

        level = self.level
        width, height = size_xy or (level.width, level.height)
        scale = np.divide((width, height), (level.width, level.height))

        def sized(box: Box) -> list[int]:
            return np.maximum(1, np.rint(np.multiply(box[2:], scale))).astype(int).tolist()

        def paved(asset: str) -> NDArray[np.uint8]:
            tile = np.array(skin.images[asset].convert("RGB").resize(sized(level.player.bbox)))
            return np.tile(tile, (height // len(tile) + 1, width // tile.shape[1] + 1, 1))[:height, :width].copy()

        share = cv2.resize(self.walkable.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
        pixels = cv2.blendLinear(paved("floor"), paved("wall"), share, 1 - share)
        background = torch.from_numpy(pixels).permute(2, 0, 1).contiguous()
        corner_xy = np.rint(np.multiply(level.goal.bbox[:2], scale)).astype(int).tolist()
        blend(background, fit_image(skin.images["target"], *sized(level.goal.bbox)), *corner_xy)
        return Scene(background, (fit_image(skin.images["player"], *sized(level.player.bbox)),))

    @classmethod
    def describe(cls, phrases: Mapping[str, str]) -> str:
        return (
            f"Animate this picture of a 2D maze, seen from above. The {phrases['player']} slides along the shortest "
            f"route to the {phrases['goal']}, and stops exactly on it. It moves smoothly at a constant speed "
            "and never crosses a wall. Nothing else moves, and the walls keep their shape. "
            "The camera is fixed and shows the whole maze, with no zoom, pan or visual artefacts."
        )
