"""Put other people's levels into a dataset: their states, and their own pictures. `Redraw` draws the rest."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from vrbench.errors import InputError
from vrbench.games.datasets.prompts import TEMPLATE_FILE, check_template, write_template
from vrbench.games.game import Game
from vrbench.games.solution import TooLargeError
from vrbench.generation.map_files import MapFile
from vrbench.levels.dataset import IMPORTED, OWN_SKIN
from vrbench.levels.folders import PICTURE_SUFFIXES, fold
from vrbench.levels.level import Box, Entity, Level
from vrbench.levels.state_file import read_level, write_level
from vrbench.reading.board import mismatch
from vrbench.reading.puzzle import play_as_pictured
from vrbench.records.files import write_atomically
from vrbench.render.skin import Skin
from vrbench.video.pictures import open_picture, png_of, read_picture

# How things look in a level's own picture is unknown, so its prompt says what they are.
_PHRASES = {"floor": "open ground", "wall": "solid barrier", "hazard": "a hole or other hazard", "goal": "goal marker"}


class Imported(NamedTuple):
    """`state` is in the level's first skin. A level that is not `solved` has too many states for its solver."""

    state: Path
    game: str
    new: bool
    own_picture: bool
    solved: bool
    warnings: list[str]


@dataclass
class Importer:
    """`skins` gives those to draw a game in. A level that is there already is replaced only with `overwrite`."""

    out: Path
    skins: Callable[[str], Sequence[Skin]]
    game: str | None = None
    map_format: str | None = None
    difficulty: str | None = None
    prompt: str | None = None
    overwrite: bool = False
    _taken: dict[tuple[str, str, str], Path] = field(default_factory=dict)

    def add(self, file: MapFile) -> Imported:
        """Nothing is written for a level that is refused."""
        source, name = file.level.path, file.level.name
        try:
            picture = _picture_file(file.picture) if file.picture else None
            pixels = read_picture(picture[1], name=file.picture) if picture else None
        except InputError as error:
            raise InputError(f"{source}: level {name}: {error}") from error
        game = play_as_pictured(file.level, pixels, self.game, self.map_format)
        difficulty = self.difficulty or file.subfolder or IMPORTED
        try:
            if (first := self._taken.setdefault((game.name, fold(difficulty), fold(name)), source)) != source:
                raise InputError(f"{first} has a level of this name too; rename one")
            solved = _is_solved(game)
            level = _with_goal_of_first_box(game) if solved and file.level.written else game.level
            unlike = None if pixels is None else mismatch(pixels, game)
            level = level.as_foreign([unlike] if unlike else []) if picture else level.as_ours()
            skins = [OWN_SKIN] if picture else [skin.name for skin in self.skins(game.name)]
            folders = [self.out / game.name / skin / difficulty for skin in skins]
            if picture:
                self._describe(game, folders[0])
            written = [self._store(level, folder, name, picture) for folder in folders]
        except InputError as error:
            raise InputError(f"{source}: level {name}: {error}") from error
        state = folders[0] / "states" / f"{name}.json"
        warnings = [f"{file.picture} doesn't show the map in {source}: {unlike}"] if unlike else []
        if picture and any(written):
            drawn = set((self.out / game.name).glob(f"*/{difficulty}/states/{name}.json")) - {state}
            warnings += [f"{twin} has this name too; score with skin={OWN_SKIN}" for twin in sorted(drawn)]
        return Imported(state, game.name, any(written), bool(picture), solved, warnings)

    def _store(self, level: Level, folder: Path, name: str, picture: tuple[str, bytes] | None) -> bool:
        state = folder / "states" / f"{name}.json"
        image = folder / "images" / f"{name}{picture[0] if picture else '.png'}"
        if state.exists():
            same_picture = not picture or (image.is_file() and image.read_bytes() == picture[1])
            if same_picture and _holds(state, level):
                return False
            if not self.overwrite:
                other = "is another level" if same_picture else "has another picture"
                raise InputError(f"{state} {other}; choose another out= or difficulty=, or pass overwrite=true")
        # The state goes first and comes last, so that a stopped run leaves none with another level's picture.
        images = (image.with_suffix(suffix) for suffix in PICTURE_SUFFIXES)
        for stale in state, folder / "videos" / f"{name}.mp4", *images:
            stale.unlink(missing_ok=True)
        if picture:
            with write_atomically(image) as partial:
                partial.write_bytes(picture[1])
        write_level(level, state)
        return True

    def _describe(self, game: Game[Any], folder: Path) -> None:
        if self.prompt is not None:
            check_template(self.prompt, game.name)
            write_template(folder, self.prompt)
        elif not (folder / TEMPLATE_FILE).exists():
            assets = game.skin_spec.assets
            prompt = game.describe({one.phrase: _PHRASES.get(one.kind, one.kind) for one in assets if one.phrase})
            write_template(folder, prompt.replace("{", "{{").replace("}", "}}"))


def _is_solved(game: Game[Any]) -> bool:
    try:
        if not game.solution.solvable:
            raise InputError("the level has no solution")
    except TooLargeError:
        return False
    return True


def _with_goal_of_first_box(game: Game[Any]) -> Level:
    """SR follows the first box to the state's one `goal`, so that should be where the solution leaves it."""
    level = game.level
    if level.grid is None or len(level.boxes) < 2:
        return level
    x, y = map(int, game.centres(game.solution.states()[-1])[1])
    side = level.cell_size
    return replace(level, goal=Entity(Box(x - side // 2, y - side // 2, side, side), (x, y), (y // side, x // side)))


def _picture_file(path: Path) -> tuple[str, bytes]:
    """A suffix and content: the picture's own, or a PNG of the video's first frame."""
    if path.suffix.lower() in PICTURE_SUFFIXES:
        with open_picture(path):  # Its header refuses what is too large, or no picture, before it is read whole.
            return path.suffix.lower(), path.read_bytes()
    from vrbench.video.reader import first_frame

    return ".png", png_of(first_frame(path).permute(1, 2, 0).numpy())


def _holds(state: Path, level: Level) -> bool:
    def content(one: Level) -> str:
        return json.dumps([vars(replace(one, grid=None)), None if one.grid is None else one.grid.tolist()])

    try:
        return content(read_level(state)) == content(level)
    except InputError:
        return False
