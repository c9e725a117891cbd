"""One level as a question. It holds no pixels and no solver, so thousands take little memory."""

import json
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any, Self

from PIL import Image

from vrbench.errors import InputError
from vrbench.games.planning import Planning
from vrbench.games.registry import load_game
from vrbench.levels.dataset import LevelFiles
from vrbench.questions.puzzles.parser import Reading, parse_published, read_plan
from vrbench.questions.question import Frame, Question
from vrbench.reading.board import crop_board, likeliest_board
from vrbench.video.pictures import is_ordinary, read_image, read_picture

# Enters the request's hash. Raise it whenever a game draws its annotations differently.
ANNOTATION_VERSION = 1


@dataclass(frozen=True, eq=False)
class Puzzle:
    """A `redrawn` one is not shown as its file is: it gets labels, loses its padding or is converted."""

    files: LevelFiles
    image: Path
    published: bool
    system: str
    text: str
    digest: str
    redrawn: bool
    schema: dict[str, Any]

    @classmethod
    def read(cls, files: LevelFiles, phrases: dict[str, str], published: bool) -> Self:
        """Raises InputError for a level that could not be shown or marked."""
        planning = load_game(files.state).planning(published)
        try:
            if not planning.game.solution.solvable:
                raise InputError("the level has no solution")
            if files.image is None:
                raise InputError("has no picture in images/; job=render draws one")
            planning.check()
        except InputError as error:
            raise InputError(f"{files.state}: {error}") from error
        pixels, content = read_picture(files.image), files.image.read_bytes()
        board = crop_board(pixels, likeliest_board(pixels, planning.game))
        converted = board.shape != pixels.shape or not is_ordinary(files.image)
        if converted:
            content += f"converted {ANNOTATION_VERSION}".encode()
        if planning.annotates:
            content += f"{ANNOTATION_VERSION} {published} {files.state.read_bytes()!r}".encode()
        system = (
            f"You are shown a picture of a puzzle. In it:\n{planning.legend(phrases)}\n\n{planning.rules()}\n\n"
            f'Reply with one JSON object and no explanation. Its key "{planning.key}" holds your whole plan, as a list '
            f"of strings. This shows the form only: {json.dumps({planning.key: planning.example})}"
        )
        text = (
            f'Solve the puzzle in this picture. Reply with only the JSON object, with your plan under "{planning.key}".'
        )
        redrawn = converted or planning.annotates
        return cls(files, files.image, published, system, text, sha256(content).hexdigest(), redrawn, planning.schema())

    @property
    def id(self) -> str:
        files = self.files
        return f"{files.game}/{files.skin}/{files.difficulty}/{files.name}"

    @property
    def planning(self) -> Planning[Any]:
        return _planning(self)

    def question(self, sample: int) -> Question:
        frame = Frame(f"sha256:{self.digest}", self.encoded, path=None if self.redrawn else self.image)
        indexes = {"sample_index": sample, "question_index": 0}
        return Question(
            f"{self.id}#{sample}",
            self.files.game,
            self.text,
            (frame,),
            system=self.system,
            text_first=True,
            indexes=indexes,
            schema=self.schema,
        )

    def picture(self) -> Image.Image:
        """As the model sees it."""
        return read_image(self.encoded() if self.redrawn else self.image)

    def encoded(self) -> bytes:
        return _redrawn_png(self) if self.redrawn else self.image.read_bytes()

    def parse(self, reply: str) -> list[Any] | None:
        planning = self.planning
        if self.published:
            return parse_published(reply, planning.key, planning.published_accepts)
        return self.reading(reply).plan

    def reading(self, reply: str) -> Reading:
        planning = self.planning
        return read_plan(reply, planning.key, planning.words, planning.example)


@lru_cache(maxsize=16)
def _planning(puzzle: Puzzle) -> Planning[Any]:
    return load_game(puzzle.files.state).planning(puzzle.published)


@lru_cache(maxsize=16)
def _redrawn_png(puzzle: Puzzle) -> bytes:
    planning, png = puzzle.planning, BytesIO()
    pixels = read_picture(puzzle.image)
    picture = Image.fromarray(crop_board(pixels, likeliest_board(pixels, planning.game)))
    (planning.annotate(picture) if planning.annotates else picture).save(png, "PNG", compress_level=3)
    return png.getvalue()
