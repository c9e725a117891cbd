"""Levels as trainers name them: by id, which is the state file's path under a dataset, or by the state itself."""

import json
import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from vrbench.errors import InputError
from vrbench.levels.folders import absolute, own_picture
from vrbench.levels.level import Level
from vrbench.levels.padding import PADDING_FILE
from vrbench.levels.state_file import MAX_STATE_MIB, parse_level

MAX_ID_CHARS = 1024


def level_id(state: Path, dataset: Path | str) -> str:
    return absolute(state).relative_to(absolute(dataset)).as_posix()


def is_state(level: object) -> bool:
    return isinstance(level, Mapping) or (isinstance(level, str) and level.lstrip("\ufeff \t\r\n").startswith("{"))


class LevelSource:
    """No id leads to a file outside `dataset`, whether by `..`, an absolute path or a link."""

    def __init__(self, dataset: Path | str | None = None) -> None:
        self.root = None if dataset is None else Path(os.path.realpath(Path(dataset).expanduser()))
        if self.root and not self.root.is_dir():
            raise InputError(f"dataset={dataset}: no such folder")

    def get(self, level: str | Mapping[str, Any]) -> Path | Level:
        """An id gives its state file, and a state (a dict or JSON text) its Level. `Reward` takes either."""
        if is_state(level):
            content = (level if isinstance(level, str) else json.dumps(dict(level))).encode(errors="replace")
            if len(content) > MAX_STATE_MIB << 20:
                raise InputError(f"the state is over the limit of {MAX_STATE_MIB} MiB")
            return parse_level(content, "the state")
        if not isinstance(level, str):
            raise InputError(f"a level must be an id or a state, not {type(level).__name__}")
        return self._state_file(level)

    def holds(self, path: Path) -> bool:
        return self.root is not None and Path(os.path.realpath(path)).is_relative_to(self.root)

    def _state_file(self, name: str) -> Path:
        if len(name) > MAX_ID_CHARS or not name.isprintable():
            raise InputError(f"level {name[:80]!r}: an id has at most {MAX_ID_CHARS} characters, all printable")
        if self.root is None:
            raise InputError(f"level {name!r}: an id needs dataset=DIR; without one, give the level's state")
        relative = PurePosixPath(name)
        if relative.is_absolute() or ".." in relative.parts or relative.suffix.lower() != ".json":
            raise InputError(f"level {name!r}: an id is a state file's path under the dataset, with no '..'")
        state = self.root / relative
        # One answer for both, so that it tells nothing of the files outside.
        if not (self.holds(state) and os.path.isfile(state)):  # noqa: PTH113 (Path.is_file raises on a long name)
            raise InputError(f"level {name!r}: the dataset has no such file; links that lead out of it don't count")
        if (picture := own_picture(state)) and not self.holds(picture):
            raise InputError(f"level {name!r}: its picture is a link that leads out of the dataset")
        if not self.holds(padding := state.parent.parent / PADDING_FILE) and os.path.lexists(padding):
            raise InputError(f"level {name!r}: its {PADDING_FILE} lies outside the dataset")
        return state
