"""corrections.json: what people decided of videos. A run's folder has one, and a report saves one of the same form."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StrictBool, model_validator

from vrbench.records.results import VideoResult
from vrbench.records.store import Format

CORRECTIONS_FILE = "corrections.json"
CORRECTIONS = Format()
MAX_MIB = 64
MAX_NOTE_CHARACTERS = 2000


class Correction(BaseModel):
    """`solved` is None for a decision that was withdrawn. That is kept, so that an older file can't bring it back.

    A row of 0.1.0 has no `content`, so a correction of one has the start of its `key` until the run is scored again.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    video: str
    content: Annotated[str, Field(pattern=r"^[0-9a-f]+-[0-9a-f]+$")] | None = None
    key: Annotated[str, Field(pattern=r"^[0-9a-f]{8,}$")] | None = None
    solved: StrictBool | None
    fault: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")] | None = None
    frame: Annotated[int, Field(ge=0, lt=2**31)] = 0
    note: Annotated[str, Field(max_length=MAX_NOTE_CHARACTERS)] = ""
    at: AwareDatetime

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.content or self.key):
            raise ValueError("a correction needs the content or the key of its row")
        if self.fault and self.solved is not False:
            raise ValueError("only a video that failed can have a fault")
        return self

    def is_of(self, result: VideoResult) -> bool:
        """Whether the row is of the very video and level that the person saw."""
        if self.video != result.video:
            return False
        if self.content and result.content:
            return self.content == result.content
        return bool(self.key and result.key and result.key.startswith(self.key))


class _File(BaseModel):
    kind: Literal["corrections"]
    corrections: list[Correction]


def read_saved(path: Path) -> list[Correction]:
    return CORRECTIONS.read_as(path, _File, MAX_MIB).corrections


def read_corrections(out: Path) -> list[Correction]:
    return read_saved(out / CORRECTIONS_FILE) if (out / CORRECTIONS_FILE).exists() else []


def write_corrections(out: Path, corrections: Iterable[Correction]) -> None:
    rows = [each.model_dump(exclude_defaults=True) | {"at": each.at.isoformat()} for each in corrections]
    CORRECTIONS.write(out / CORRECTIONS_FILE, {"kind": "corrections", "corrections": rows})


def latest(corrections: Iterable[Correction]) -> list[Correction]:
    """The last decision on each video as it was, oldest first. Of two made at one time, the one listed later."""
    in_order = sorted(corrections, key=lambda each: each.at)
    kept = {(each.video, each.content or each.key): each for each in in_order}
    return sorted(kept.values(), key=lambda each: (each.at, each.video))
