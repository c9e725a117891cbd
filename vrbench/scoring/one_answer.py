"""Judging one answer, with no dataset at hand."""

from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from vrbench.errors import InputError, require_choice
from vrbench.games.registry import game_class
from vrbench.levels.dataset import IMPORTED, OWN_SKIN, LevelFiles
from vrbench.levels.folders import absolute, is_still
from vrbench.levels.level import Level
from vrbench.levels.state_file import write_level
from vrbench.reading.puzzle import PicturedLevel, Place, puzzle_for
from vrbench.reading.text.maps import safe_name
from vrbench.records.files import write_atomically
from vrbench.records.results import Verdict
from vrbench.scoring.pairing import Pairing
from vrbench.scoring.scorer import Scorer
from vrbench.scoring.settings import ANSWERS, Hardware, ScoreSettings


def judge(
    file: Path | str,
    level: Level | Path | str | None = None,
    *,
    game: str | None = None,
    picture: Path | str | None = None,
    answer: str | None = None,
    map_format: str | None = None,
    start: Place | None = None,
    goal: Place | None = None,
) -> Verdict:
    """The verdict on a video, or on an image with a route drawn on it. It runs in this process, on the CPU.

    `level` is a Level, a state file or a text map. With none, it is read from `picture`, which is what the model was
    given and by default the first frame; `start` and `goal` may then name cells, as (row, column).
    Raises InputError for an answer or a level that can't be read.
    """
    file, answer = Path(file), answer_of(Path(file), answer)
    source, shown = Path(level) if isinstance(level, str) else level, Path(picture) if picture else None
    puzzle = puzzle_for(file, source, shown, game=game, map_format=map_format, start=start, goal=goal)
    hardware = Hardware(device="cpu", workers=1, isolate=False)
    with TemporaryDirectory(prefix="vrbench-") as dataset, Scorer(ScoreSettings(answer=answer), hardware) as scorer:
        (scored,) = scorer.score([paired_with(file, puzzle, answer, Path(dataset))])
    if not (scored.track and scored.track.verdict):
        raise InputError(scored.result.error)
    return scored.track.verdict


def answer_of(file: Path, answer: str | None) -> str:
    answer = answer or ("line" if is_still(file) else "motion")
    require_choice("answer", answer, ANSWERS)
    if answer == "motion" and is_still(file):
        raise InputError(f"{file}: a still image shows no motion; leave out answer=, or give a video")
    return answer


def paired_with(file: Path, puzzle: PicturedLevel, answer: str, dataset: Path) -> Pairing:
    """Writes the puzzle as a level of `dataset`, named after the answer."""
    game, name, file = puzzle.level.game, safe_name(file.stem) or "level", absolute(file)
    if answer == "line" and (reason := game_class(game).why_no_line):
        raise InputError(f"{file}: answer=line can't judge {game}: {reason}")
    folder = dataset / game / OWN_SKIN / IMPORTED
    state, image = folder / "states" / f"{name}.json", folder / "images" / f"{name}.png"
    with write_atomically(image) as partial:
        Image.fromarray(puzzle.picture).save(partial, "PNG", compress_level=1)
    write_level(puzzle.level, state)
    files = LevelFiles(state, image, (), None, game, OWN_SKIN, IMPORTED, name, game)
    return Pairing(file, file.name, file.parent.name or "model", files, None, None)
