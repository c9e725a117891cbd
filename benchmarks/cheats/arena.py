"""One level in one skin, on which many clips are filmed and judged."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np
import torch

from benchmarks.cheats.added_games import added_game
from benchmarks.cheats.clip import BLACK, HIDDEN, Clip
from benchmarks.cheats.exact import ExactCheck
from benchmarks.cheats.routes import Routes
from vrbench import Reward
from vrbench.games import registry
from vrbench.games.filming import picture
from vrbench.games.game import Game
from vrbench.records.results import Verdict
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.render.compose import compose
from vrbench.render.skins.lookup import find_skin

GAMES = "maze", "trapfield", "sokoban", "pathfinder", "maze3d", "ice", "key"
# A level that is "long" is a maze whose route has about this many moves.
LONG_MOVES = range(100, 111)
# The player's box in a frame. Real players are as small as 14 pixels.
UNIT_PX = 12
_BATCH_BYTES = 1 << 27


def draw_game(name: str, difficulty: str, random: Random) -> Game[Any]:
    if name in ("ice", "key"):
        kind, params = added_game(name, difficulty)
    elif difficulty == "long":
        kind, params = registry.game_class(name), registry.game_params(name, "hard", size=19)
    elif difficulty == "two boxes":
        kind, params = registry.game_class(name), registry.game_params(name, "medium", overrides={"num_boxes": 2})
    else:
        kind, params = registry.game_class(name), registry.game_params(name, difficulty)
    while True:
        if (level := kind.generate(params, random)) and (
            difficulty != "long" or kind(level).solution.length in LONG_MOVES
        ):
            return kind(level)


class Arena:
    def __init__(self, game: Game[Any], skin_name: str = "plain") -> None:
        level, skin = game.level, find_skin(game.skin_spec, skin_name)
        self.game, self.routes, self._reward = game, Routes(game), Reward()
        self.check = ExactCheck(game, self.routes.shortest)
        in_units = np.array([level.width, level.height]) / self.routes.unit_px
        width, height = (math.ceil(side * UNIT_PX) for side in in_units)
        self._scene, self._scale_xy = game.draw(skin, (width, height)), (width, height) / in_units
        self._prepared = PreparedLevel.of(game, picture(game, skin))

    def film(self, clip: Clip) -> torch.Tensor:
        """uint8 [T, 3, H, W]."""
        xy = clip.xy * self._scale_xy
        xy[clip.cover == HIDDEN, 0] = -10 * UNIT_PX
        # Corners are rounded down, which at this size would shift every sprite up and to the left.
        frames = compose(self._scene, self._scene.corners(xy + 0.5))
        frames[np.flatnonzero(clip.cover == BLACK)] = 0
        return frames

    def judge(self, clips: Sequence[Clip]) -> list[Verdict]:
        """Clips of about one length are judged together."""
        order, verdicts = sorted(range(len(clips)), key=lambda row: -len(clips[row].xy)), {}
        while order:
            count = max(_BATCH_BYTES // (len(clips[order[0]].xy) * self._scene.background.numel()), 1)
            rows, order = order[:count], order[count:]
            judged = self._reward([self.film(clips[row]) for row in rows], self._prepared).verdicts
            verdicts |= dict(zip(rows, judged, strict=True))
        return [verdicts[row] for row in range(len(clips))]
