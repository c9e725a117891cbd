"""An endless torch dataset of fresh problems."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal

import cv2
import torch.distributed
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from vrbench.errors import InputError, invalid, require_choice, require_range
from vrbench.games.board_size import Size, sides_within, width_and_height
from vrbench.games.datasets.prompts import skin_prompt
from vrbench.games.line_answers import require_line_game
from vrbench.games.registry import difficulties, game_class, game_params
from vrbench.generation.plan import require_distinct_names
from vrbench.generation.recipe import Recipe
from vrbench.records.documents import checked
from vrbench.records.store import Format
from vrbench.render.look import Look
from vrbench.render.skin import Skin
from vrbench.render.skins.lookup import find_skin_under
from vrbench.scoring.settings import ANSWERS
from vrbench.training.curriculum import Curriculum, RouteLimits
from vrbench.training.level_draws import LevelDraws, LevelSet, digests_of
from vrbench.training.outcomes import Reported, outcomes
from vrbench.training.positions import Positions, after
from vrbench.training.problem import Problem, ProblemBatch
from vrbench.training.problem_maker import ProblemMaker
from vrbench.video.limits import MAX_SIDE_PX

Names = str | Sequence[str]
_LEAST_SIDE_PX = 16
STATE = Format("version")


class _State(BaseModel):
    seed: int
    world_size: PositiveInt
    lanes: list[NonNegativeInt] = Field(min_length=1)  # the cursors, by their stored name
    curriculum: dict[str, Annotated[list[NonNegativeInt], Field(min_length=5, max_length=5)]]


class Problems(IterableDataset[Problem]):
    """Problem n depends on the settings, the seed, n and the curriculum's limit. Rank r has every `world_size`th.

    Each iteration goes on after all that earlier ones drew. The settings that `job=generate` has mean the same here.
    """

    def __init__(
        self,
        game: Names = "maze",
        difficulty: Names | None = None,
        *,
        skin: Names = "plain",
        resolution: Size | str | None = (832, 480),
        fit: str = "pad",
        frames: int | None = 81,
        hold: int = 0,
        solution: bool | Literal["image"] = False,
        answer: str = "motion",
        prompt: str | None = None,
        exclude: LevelSet | Iterable[LevelSet] | None = None,
        curriculum: Curriculum | bool = False,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        preset: str = "large",
        size: Size | str | None = None,
        params: Mapping[str, Any] | None = None,
        min_length: int | None = None,
        max_length: int | None = None,
        skins_root: Path | str | None = None,
    ) -> None:
        require_choice("answer", answer, ANSWERS)
        line = answer == "line"
        if solution not in ((False, True, "image") if line else (False, True)):
            raise InputError(f'solution={solution} must be True or False, or "image" with answer="line"')
        if (rank is None) != (world_size is None):
            raise InputError("give both rank and world_size, or neither")
        look = Look(_size_xy(resolution), fit if resolution else "stretch", frames, hold=hold)
        self.seed, self._maker = seed, ProblemMaker(look, line, solution)
        self._given_shard = None if rank is None or world_size is None else (rank, world_size)
        self._parents_shard: tuple[int, int] | None = None
        self._shard()

        # A line has no speed limit.
        timing, excluded = replace(look, frames=None) if line else look, digests_of(() if exclude is None else exclude)
        self._draws: dict[str, list[LevelDraws]] = {}
        self._skins: dict[str, list[Skin]] = {}
        self._prompts: dict[tuple[str, str, str], str] = {}
        for name in dict.fromkeys(game_class(each).name for each in _names("game", game)):
            if line:
                require_line_game(game_class(name))
            self._draws[name], self._skins[name] = [], _skins(name, _names("skin", skin), skins_root)
            for grade in difficulties(name) if difficulty is None else _names("difficulty", difficulty):
                chosen = game_params(name, grade, preset=preset, size=size, overrides=params or {})
                Recipe(name, chosen, seed, min_length, max_length)  # It checks the lengths.
                self._draws[name].append(LevelDraws(name, grade, chosen, timing, min_length, max_length, excluded))
                self._draws[name][-1].check()
                for each in self._skins[name]:
                    self._prompts[name, grade, each.name] = skin_prompt(name, each, grade, prompt, line=line)

        self._positions, self._followed = Positions(), list[int]()
        self._limits, self._shortest = None, dict[str, list[int]]()
        if curriculum:
            self._shortest = {name: [each.shortest() for each in draws] for name, draws in self._draws.items()}
            rules = Curriculum() if curriculum is True else curriculum
            self._limits = RouteLimits(rules, {name: min(each) for name, each in self._shortest.items()})

    def __iter__(self) -> Iterator[Problem]:
        if worker := get_worker_info():
            cv2.setNumThreads(0)  # As torch does for itself.
        else:
            self._followed = []
        return map(self.problem_at, self._positions.walk(*((worker.id, worker.num_workers) if worker else (0, 1))))

    def problem_at(self, position: int) -> Problem:
        """This rank's, under the curriculum's present limit. It doesn't move the stream."""
        rank, world_size = self._shard()
        random = Random(f"problems/{self.seed}/{rank + world_size * position}")
        name = random.choice(list(self._draws))
        choices, limit = self._draws[name], self.route_limits.get(name)
        if limit:
            choices = [each for each, least in zip(choices, self._shortest[name], strict=True) if least <= limit]
        draws = random.choice(choices)
        game, skin = draws.draw(random, limit), random.choice(self._skins[name])
        return self._maker.make(
            game, skin, draws.difficulty, self._prompts[name, draws.difficulty, skin.name], position
        )

    @property
    def route_limits(self) -> dict[str, int]:
        """The most moves that the curriculum now allows, by game. Empty without one."""
        return self._limits.now() if self._limits else {}

    def report(self, problems: Reported, solved: Any) -> None:
        """Tell the curriculum how problems went: a batch, problems, or route lengths, which count for every game.

        `solved` has booleans or verdicts: [B], [B, samples], or that flattened. Without a curriculum nothing follows.
        """
        samples = outcomes(problems, solved)
        if unknown := {game for game, _, _ in samples} - {None, *self._draws}:
            raise InputError(f"these problems have no {unknown.pop()}")
        if self._limits:
            for name in self._draws:
                self._limits.report(name, [(length, won) for game, length, won in samples if game in (None, name)])

    def follow(self, loader: DataLoader[Any]) -> Iterator[Any]:
        """The loader's batches. `state_dict` then tells what was taken, and not what workers have drawn ahead."""
        cursors = self._positions.cursors(max(loader.num_workers, 1))
        batches = iter(loader)
        self._followed = cursors
        for batch in batches:
            if not isinstance(last := batch[-1] if isinstance(batch, list) else batch, Problem | ProblemBatch):
                raise InputError("follow needs the default collate_fn, or one that returns a list of the problems")
            position = last.position if isinstance(last, Problem) else last.position[-1]
            self._followed = cursors = after(cursors, position)
            yield batch

    def state_dict(self) -> dict[str, Any]:
        """The stream's position and the curriculum, as plain data. It suits any rank."""
        worker = get_worker_info()
        cursors = self._positions.cursors(worker.num_workers) if worker else self._followed or self._positions.cursors()
        stream = STATE.stamp({"seed": self.seed, "world_size": self._shard()[1], "lanes": list(cursors)})
        return stream | {"curriculum": self._limits.state() if self._limits else {}}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Before iterating. With other numbers of workers or ranks, it goes on after all that was drawn."""
        record = dict(state) if isinstance(state, Mapping) else state
        saved = checked("not a state of Problems", _State, STATE.upgrade(record, "not a state of Problems: it"))
        if saved.seed != self.seed:
            raise InputError(f"the state is of seed={saved.seed}, and these problems have seed={self.seed}")
        worker, cursors, world_size = get_worker_info(), saved.lanes, self._shard()[1]
        if saved.world_size != world_size:
            # A multiple of the workers, so that those which each load a state of their own keep to their positions.
            first = len(cursors) * math.ceil((max(cursors) + 1) * saved.world_size / world_size / len(cursors))
            cursors = list(range(first, first + len(cursors)))
        self._positions.load(cursors, worker.id if worker else None)
        self._followed = []
        if self._limits:
            # A worker's state is as old as its last batch, so one that the trainer loaded may be later.
            self._limits.load(saved.curriculum, only_if_later=worker is not None)

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker is in no process group."""
        return vars(self) | {"_parents_shard": _group_shard() or self._parents_shard}

    def _shard(self) -> tuple[int, int]:
        """Asked late, since the process group may begin after this dataset."""
        rank, world_size = self._given_shard or _group_shard() or self._parents_shard or _environment_shard()
        require_range("world_size", world_size, 1, 10**6)
        require_range("rank", rank, 0, world_size - 1)
        return rank, world_size


def _group_shard() -> tuple[int, int] | None:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    return None


def _environment_shard() -> tuple[int, int]:
    rank, world_size = os.environ.get("RANK", "0"), os.environ.get("WORLD_SIZE", "1")
    try:
        return int(rank), int(world_size)
    except ValueError as error:
        raise InputError(f"RANK={rank} and WORLD_SIZE={world_size} must be whole numbers") from error


def _names(setting: str, given: Names) -> list[str]:
    names = [str(name).strip() for name in (str(given).split(",") if isinstance(given, str | Path) else given)]
    if not any(names):
        raise InputError(f"{setting} needs at least one name")
    return list(dict.fromkeys(filter(None, names)))


def _size_xy(resolution: Size | str | None) -> tuple[int, int] | None:
    if resolution is None:
        return None
    try:
        sides = TypeAdapter[Size](Annotated[Size, sides_within(_LEAST_SIDE_PX, MAX_SIDE_PX)])
        return width_and_height(sides.validate_python(resolution))
    except ValidationError as error:
        raise invalid(f"resolution={resolution}", error) from error


def _skins(game: str, names: list[str], root: Path | str | None) -> list[Skin]:
    skins = [find_skin_under(game_class(game).skin_spec, name, root) for name in names]
    require_distinct_names(skins)
    return skins
