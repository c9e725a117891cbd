"""A level in a skin, drawn at the training size and made ready for the reward."""

from dataclasses import dataclass
from hashlib import blake2b
from json import dumps
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vrbench.games.filming import line_frames, line_shares, picture, solution_clip
from vrbench.games.game import Game
from vrbench.levels.state_file import level_state
from vrbench.referee.lines import LineLevel
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.render.look import Look
from vrbench.render.skin import Skin
from vrbench.training.level_draws import route_length
from vrbench.training.problem import Problem


@dataclass(frozen=True)
class ProblemMaker:
    """`solution` is False, True or "image". With `line`, the answer is a drawn route."""

    look: Look
    line: bool
    solution: bool | str

    def make(self, game: Game[Any], skin: Skin, difficulty: str, prompt: str, position: int) -> Problem:
        shown, state = picture(game, skin, self.look.size_xy, fit=self.look.fit), level_state(game.level)
        name = f"{game.name}/{skin.name}/{blake2b(dumps(state).encode(), digest_size=8).hexdigest()}"
        labels = name, game.name, difficulty, skin.name, route_length(game), position, prompt
        return Problem(*labels, shown, self._prepared(game, skin, shown), state, self._solution(game, skin))

    def _prepared(self, game: Game[Any], skin: Skin, shown: Tensor) -> PreparedLevel | LineLevel:
        board = self.look.board(game.level)
        if self.line:
            return LineLevel(game.level, shown.permute(1, 2, 0).numpy().copy(), board)
        prepared = PreparedLevel.of_board(game, picture(game, skin), board, self.look.frame_xy(game.level))
        prepared.make_ready()
        return prepared

    def _solution(self, game: Game[Any], skin: Skin) -> Tensor | None:
        if not self.solution:
            return None
        if not self.line:
            return solution_clip(game, skin, self.look)
        if self.solution == "image":
            return next(line_frames(game, skin, np.ones(1), self.look)).contiguous()
        return torch.stack(list(line_frames(game, skin, line_shares(game, self.look), self.look)))
