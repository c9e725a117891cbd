"""Which levels are asked, and in whose words."""

from collections import defaultdict
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from vrbench.errors import InputError
from vrbench.games.datasets.prompts import level_phrases, phrase_folders
from vrbench.games.registry import may_be_of
from vrbench.levels.dataset import LevelFiles, find_levels

PUBLISHED_LEVELS = 24
MAX_SAMPLES = 1000


class Settings(BaseModel):
    """Empty lists keep all. `max_levels` is for each difficulty's folder. `skin_folder` describes every level."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    dataset: Path
    split: str | None = None
    games: list[str] = []
    difficulties: list[str] = []
    skins: list[str] = []
    skins_root: Path | None = None
    skin_folder: Path | None = None
    samples: int = Field(default=1, ge=1, le=MAX_SAMPLES)
    max_levels: int | None = Field(default=None, ge=1)
    protocol_name: Literal["vrbench", "paper"] = "vrbench"
    plan_pictures: bool = True

    @property
    def published(self) -> bool:
        return self.protocol_name == "paper"


class Selection(NamedTuple):
    """Each level with its skin's phrases, which may be none. `notes` are for the user."""

    levels: list[tuple[LevelFiles, dict[str, str]]]
    notes: list[str]


def select_levels(settings: Settings) -> Selection:
    by_folder = defaultdict(list)
    for level in find_levels(settings.dataset, split=settings.split):
        if (
            (not settings.games or may_be_of(level, settings.games))
            and level.difficulty in (settings.difficulties or [level.difficulty])
            and level.skin in (settings.skins or [level.skin])
        ):
            by_folder[level.folder].append(level)
    chosen, undescribed, dropped = [], set(), []
    for levels in by_folder.values():
        levels.sort(key=lambda level: level.state.name)
        kept = levels[-PUBLISHED_LEVELS if settings.published else 0 :][: settings.max_levels]
        if settings.published:
            dropped += [level for level in kept if level.image is None]
            kept = [level for level in kept if level.image is not None]
        folders = [settings.skin_folder] if settings.skin_folder else phrase_folders(levels[0], settings.skins_root)
        if (phrases := level_phrases(levels[0], folders)) is None:
            undescribed.add(f"{levels[0].game}/{levels[0].skin}")
        chosen += [(level, phrases or {}) for level in kept]
    if not chosen:
        cause = "has a picture in images/" if dropped else "is of the chosen game, difficulty and skin"
        raise InputError(f"{settings.dataset}: no level {cause}")
    notes = []
    if undescribed:
        notes.append(
            f"No description.json for {', '.join(sorted(undescribed))}: their prompts say where things are, "
            "not how they look. skins_root=DIR gives the descriptions."
        )
    if dropped:
        notes.append(f"Levels left out for lack of a picture: {len(dropped)}, such as {dropped[0].state}")
    return Selection(chosen, notes)
