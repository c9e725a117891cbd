"""What a run is asked to write, and where."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from vrbench.errors import InputError, require_range
from vrbench.generation.levels import MAX_COUNT
from vrbench.generation.recipe import Recipe
from vrbench.render.look import NATURAL, Look
from vrbench.render.skin import Skin

# Draws what the named levels of a folder lack, and yields once for each that is done: see `fill_in_level`.
FillIn = Callable[[Path, Sequence[str], Skin], Iterator[int]]


@dataclass(frozen=True)
class Media:
    """`look` is the videos'. Images are at the level's own size. `prompt` is a template, kept with the levels.

    With `line`, each image and video has a twin in which the route is drawn as a line, and `prompt` is for those.
    """

    images: bool = True
    video: bool = True
    look: Look = NATURAL
    device: str = "cpu"
    prompt: str | None = None
    line: bool = False


@dataclass(frozen=True)
class Batch:
    """The levels of one game, difficulty and split. They are the same in each skin."""

    recipe: Recipe
    difficulty: str
    count: int
    skins: tuple[Skin, ...]
    split: str | None = None
    game_folder: bool = True

    def __post_init__(self) -> None:
        require_range("count", self.count, 1, MAX_COUNT)
        require_distinct_names(self.skins)

    def __str__(self) -> str:
        return " ".join(filter(None, (self.split, self.recipe.game, self.difficulty)))

    def folder(self, out: Path, skin: Skin) -> Path:
        """The one that holds states/, images/ and videos/."""
        return out / (self.split or "") / (self.recipe.game if self.game_folder else "") / skin.name / self.difficulty

    def level_name(self, level_id: int) -> str:
        return f"{self.difficulty}_{level_id:04}"


def require_distinct_names(skins: Sequence[Skin]) -> None:
    names = [skin.name.casefold() for skin in skins]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two skins are named {twice[0]}, and would share a folder; rename one")
