"""Turn an added game's mistakes into messages that name the game, the method and the cause.

The class is checked when it is imported, and its rules on the first levels that a process makes of it. Methods that
run once a level are wrapped, so that their errors and results are checked. Those that run for each state are not.
"""

import inspect
import json
import traceback
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from reprlib import repr as brief
from typing import Any, get_args

import numpy as np

from vrbench.errors import InputError
from vrbench.games.game import Game, Ground, Params
from vrbench.games.grid import GridGame
from vrbench.games.grid.planning import GridPlanning
from vrbench.games.planning import Planning
from vrbench.games.solution import Move, TooLargeError
from vrbench.levels.level import Level
from vrbench.levels.state_file import level_state
from vrbench.render.skin import Asset, Kind, SkinSpec

TRIED_LEVELS, TRIED_STATES = 4, 32
FAULTS = "through_wall", "on_trap", "off_path"
_CELLS_HINT = "cells(state) must give the player's (row, col), or a tuple of one for each mover"


class GameError(InputError):
    """A mistake in a game's own code."""


def describe_error(error: BaseException, source: str | None) -> str:
    """With the last line of `source` that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == source]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno}, in {frames[-1].name})" if frames else ""
    return f"{'' if isinstance(error, InputError) else f'{type(error).__name__}: '}{error}{place}"


@contextmanager
def _blaming(kind: type[Game[Any]], part: str, *passed: type[Exception], hint: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, (GameError, TooLargeError, MemoryError, *passed)):
            raise
        cause = describe_error(error, inspect.getfile(kind))
        raise GameError(f"game {kind.name}: {part}: {cause}{hint and f'; {hint}'}") from error


def _require(holds: object, cause: str) -> None:
    if not holds:
        raise InputError(cause)


def _require_array(found: Any, what: str, shape: Sequence[int | None], dtype: str = "") -> None:
    """Of NumPy or torch. A side that is None may have any length."""
    has, kind = getattr(found, "shape", None), str(getattr(found, "dtype", "")).removeprefix("torch.")
    fits = has is not None and len(has) == len(shape) and all(n in (None, m) for n, m in zip(shape, has, strict=True))
    wanted = f"{dtype} [{', '.join('any' if side is None else str(side) for side in shape)}]".lstrip()
    given = f"a {type(found).__name__}" if has is None else f"{kind} {list(has)}"
    _require(fits and dtype in ("", kind), f"must give an array of {what}, {wanted}, not {given}")


def guard(kind: type[Game[Any]]) -> None:
    """Check the class, and make it check itself from now on. Raises GameError."""
    if "_guarded" in vars(kind):
        return
    _check_class(kind)
    tried = {"levels": 0, "draws": 0}

    def made(game: Game[Any], *_: Any, **__: Any) -> None:
        if tried["levels"] < TRIED_LEVELS:
            _try_rules(game)
            tried["levels"] += 1

    def drawn(_: Any, level: Any, *__: Any, **___: Any) -> None:
        _require(isinstance(level, Level | None), f"must return a Level or None, not {brief(level)}")
        if level is not None and tried["draws"] < TRIED_LEVELS:
            _try_level(kind, level)
            tried["draws"] += 1

    trials: dict[str, Callable[..., None]] = {"__init__": made, "generate": drawn, "draw_with_length": drawn}
    for name, check in (trials | _RESULT_CHECKS).items():
        _wrap(kind, name, check)
    setattr(kind, "_guarded", True)  # noqa: B010


def _wrap(kind: type[Game[Any]], name: str, check: Callable[..., None]) -> None:
    method = inspect.getattr_static(kind, name)
    on_class = isinstance(method, classmethod | staticmethod)
    # The constructor and `draw` refuse a bad level or size with an InputError, which is no mistake of the game's.
    passed = (InputError,) if name in ("__init__", "draw", "planning") else ()

    @wraps(getattr(method, "__func__", method))
    def guarded(owner: Any, *args: Any, **kwargs: Any) -> Any:
        bound = method.__get__(None, owner) if on_class else method.__get__(owner)
        if (owner if on_class else type(owner)) is not kind:  # A subclass's work is not finished yet.
            return bound(*args, **kwargs)
        with _blaming(kind, name, *passed):
            result = bound(*args, **kwargs)
        with _blaming(kind, name):
            check(owner, result, *args, **kwargs)
        return result

    setattr(kind, name, classmethod(guarded) if on_class else guarded)


def _check_class(kind: type[Game[Any]]) -> None:
    with _blaming(kind, Path(inspect.getfile(kind)).name):
        _require(not inspect.isabstract(kind), f"the class lacks {', '.join(sorted(kind.__abstractmethods__))}")
        for name in "generate", "draw_with_length", "describe":
            on_class = isinstance(inspect.getattr_static(kind, name), classmethod | staticmethod)
            _require(on_class, f"{name} must be a @classmethod")
    with _blaming(kind, "params_type"):
        _require(issubclass(kind.params_type, Params), "must be a subclass of vrbench.games.game.Params")
    with _blaming(kind, "skin_spec"):
        _require(isinstance(kind.skin_spec, SkinSpec), "must be a SkinSpec")
        assets = kind.skin_spec.assets
        whole = isinstance(assets, tuple) and all(isinstance(asset, Asset) for asset in assets)
        _require(whole, "its assets must be a tuple of Asset")
        for name, role, _ in assets:
            _require(role in get_args(Kind), f"{name} has kind={role!r}, not one of: {', '.join(get_args(Kind))}")
    names, phrases = [asset.name for asset in assets], {asset.phrase: asset.kind for asset in assets if asset.phrase}
    if issubclass(kind, GridGame):
        with _blaming(kind, "layers"):
            _require(isinstance(getattr(kind, "layers", None), Mapping), "must give each cell code its assets")
            for code, layers in kind.layers.items():
                _require(not isinstance(layers, str), f"code {code} must have a tuple of names: ({layers!r},)")
                for name in layers if inspect.unwrap(kind.draw) is GridGame.draw else ():
                    _require(name in names, f"{name!r} is not among skin_spec's assets: {', '.join(names)}")
    with _blaming(kind, "describe", hint=f"skin_spec's assets have the phrases {', '.join(phrases) or 'none'}"):
        prompt = kind.describe(phrases)
    with _blaming(kind, "describe"):
        _require(isinstance(prompt, str), f"must return the prompt, not {brief(prompt)}")


def _try_level(kind: type[Game[Any]], level: Level) -> None:
    _require(level.game == kind.name, f"its level is of the game {level.game!r}")
    try:
        json.dumps(level_state(level))
    except TypeError as error:
        raise InputError(f"its level can't be stored ({error}); use Python's own numbers and lists") from error
    solution = kind(level).quick_solution
    _require(solution is None or solution.solvable, "its level can't be won by `moves` and `is_won`; return None")


def _try_rules(game: Game[Any]) -> None:
    kind, movers = type(game), 1 + len(game.level.boxes)
    with _blaming(kind, "__init__"):
        _require(hasattr(game, "start"), "must set self.start, the first state")
        _require_state(game.start)
    if isinstance(game, GridGame) and inspect.unwrap(kind.draw) is GridGame.draw:
        with _blaming(kind, "skin_spec"):
            for mover in ("player", "box")[:movers]:
                _require(any(asset.name == mover for asset in kind.skin_spec.assets), f"needs an asset named {mover}")
    states = [game.start]
    for state in states:
        shown = brief(state)
        with _blaming(kind, f"centres({shown})", hint=_CELLS_HINT if isinstance(game, GridGame) else ""):
            _require_array(centres := game.centres(state), "each mover's x and y", (movers, 2))
            _require(np.isfinite(centres).all(), f"gave {centres.tolist()}")
        with _blaming(kind, f"is_won({shown})"):
            bool(game.is_won(state))
        with _blaming(kind, f"moves({shown})"):
            moves = _checked_moves(game.moves(state))
        for move in moves:
            if move.state not in states and len(states) < TRIED_STATES:
                states.append(move.state)
    for state in states:  # Only now, since an inherited `trace` would take the blame for `centres`.
        for _, reached, _ in game.moves(state):
            if reached in states:
                with _blaming(kind, f"trace({brief(state)}, {brief(reached)})"):
                    _require_array(game.trace(state, reached), "points, movers, x and y", (None, movers, 2))


def _require_state(state: object) -> None:
    try:
        hash(state)
    except TypeError as error:
        raise InputError(f"the state {brief(state)} can't be hashed; make it of tuples and frozensets") from error


def _checked_moves(found: Iterable[Move[Hashable]]) -> list[Move[Hashable]]:
    _require(isinstance(found, Iterable) and not isinstance(found, Move), f"must yield moves, not {brief(found)}")
    for move in (moves := list(found)):
        _require(isinstance(move, Move), f"must yield Move(action, state), not {brief(move)}")
        _require(isinstance(move.action, str), f"a move's action must be a string, not {brief(move.action)}")
        _require(move.cost > 0, f"{move.action!r} costs {move.cost}; a cost must be positive")
        _require_state(move.state)
    return moves


def _check_mask(game: Game[Any], mask: Any) -> None:
    _require(isinstance(mask, np.ndarray), f"must give a NumPy array, not a {type(mask).__name__}")
    _require_array(mask, "the level's pixels", (game.level.height, game.level.width), "bool")


def _check_ground(game: Game[Any], ground: Any) -> None:
    _require(isinstance(ground, Ground), f"must return Ground(walkable, fault), not a {type(ground).__name__}")
    _require(ground.fault in FAULTS, f"fault={ground.fault!r} is not one of: {', '.join(FAULTS)}")
    _check_mask(game, ground.walkable)


def _check_motion(game: Game[Any], centres: Any, states: Any, frames: int | None = None) -> None:
    _require_array(centres, "frames, movers, x and y", (frames, 1 + len(game.level.boxes), 2))


def _check_scene(game: Game[Any], scene: Any, skin: Any, size_xy: tuple[int, int] | None = None) -> None:
    import torch

    from vrbench.render.compose import Scene

    _require(isinstance(scene, Scene), f"must return Scene(background, sprites), not a {type(scene).__name__}")
    (width, height), movers = size_xy or (game.level.width, game.level.height), 1 + len(game.level.boxes)
    _require(all(map(torch.is_tensor, (scene.background, *scene.sprites))), "a Scene holds torch tensors")
    _require_array(scene.background, "the background's RGB", (3, height, width), "uint8")
    _require(len(scene.sprites) == movers, f"gave {len(scene.sprites)} sprites for {movers} movers")
    for sprite in scene.sprites:
        _require_array(sprite, "a sprite's RGBA", (4, None, None), "uint8")


def _check_solution(game: Game[Any], solution: Any) -> None:
    _require(hasattr(solution, "best_moves"), f"must return a Solution, not {brief(solution)}")


def _check_planning(game: Game[Any], planning: Any, published: bool = False) -> None:
    _require(isinstance(planning, Planning), f"must return a Planning, not {brief(planning)}")
    planning.rules(), planning.legend({})
    for move in game.moves(game.start) if type(planning) is GridPlanning else ():
        advice = "return Planning(self, published), which lists the game's own actions"
        _require(move.action in planning.words, f"a grid's question has no word {move.action!r}; {advice}")


_RESULT_CHECKS: dict[str, Callable[..., None]] = {
    "fingerprint": lambda _, found: _require(isinstance(found, bytes), f"must return bytes, not {brief(found)}"),
    "solve": _check_solution,
    "motion": _check_motion,
    "ground": _check_ground,
    "goal_zone": _check_mask,
    "draw": _check_scene,
    "planning": _check_planning,
}
