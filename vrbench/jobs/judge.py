"""job=judge: one video or image to a verdict in words, and with `out` an ordinary run of one row."""

from dataclasses import replace
from itertools import count, groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from vrbench.errors import InputError
from vrbench.games.freeform.ground_picture import ground_picture
from vrbench.games.registry import play
from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.jobs.report import report_on
from vrbench.jobs.run_pairing import PairedRun
from vrbench.jobs.score import score_pairs
from vrbench.reading.pictures.drawing import draw_reading
from vrbench.reading.pictures.level_reading import LevelReading
from vrbench.reading.puzzle import PicturedLevel, puzzle_for
from vrbench.records.files import write_atomically
from vrbench.records.results import VideoResult
from vrbench.records.store import only_writer
from vrbench.referee.words import doubts_in_words
from vrbench.scoring.one_answer import answer_of, paired_with
from vrbench.scoring.pairing.video_files import EVIDENCE_FOLDER
from vrbench.video.pictures import Pixels, png_of

DATASET_FOLDER = "dataset"


def run(config: Config) -> None:
    if not config.referee:
        raise InputError("job=judge gives the referee's verdict, so it needs referee=true")
    file = config.path("file")
    config = replace(config, answer=answer_of(file, config.answer))
    level, picture = (config.path(key) if getattr(config, key) else None for key in ("level", "picture"))
    puzzle = puzzle_for(
        file, level, picture, game=config.game, map_format=config.map_format, start=config.start, goal=config.goal
    )
    if not config.out:
        with TemporaryDirectory(prefix="vrbench-") as scratch:
            _say_verdict(_score(file, puzzle, replace(config, out=scratch)), puzzle)
        say(f"Add out=DIR for a picture of the route{' and of the level that was read' * bool(puzzle.reading)}.")
        return
    out = config.path("out")
    with only_writer(out):
        result = _score(file, puzzle, replace(config, evidence=True))
        _say_verdict(result, puzzle)
        if puzzle.reading:
            _save_reading(puzzle.picture, puzzle.reading, out)
        if (evidence := out / EVIDENCE_FOLDER / f"{result.video}.png").is_file():
            say(f"Route: {evidence}")
        report_on(out, config)


def _score(file: Path, puzzle: PicturedLevel, config: Config) -> VideoResult:
    assert config.answer
    dataset, folder = config.path("out") / DATASET_FOLDER, file.absolute().parent
    sources: dict[str, str | None] = {"dataset": str(dataset.resolve()), "videos": str(folder.resolve())}
    sources["video"] = file.name
    paired = PairedRun([paired_with(file, puzzle, config.answer, dataset)], folder, sources, [], config.answer)
    (result,), _ = score_pairs(replace(config, dataset=str(dataset), videos=str(file)), paired, quiet=True)
    if result.status != "ok":
        raise InputError(result.error)
    return result


def _say_verdict(result: VideoResult, puzzle: PicturedLevel) -> None:
    level = puzzle.level
    if puzzle.reading:
        size = "" if level.grid is None else " of {} rows and {} columns".format(*level.grid.shape)
        guess = "" if puzzle.reading.ends_known else " Which mark is the start is a guess; start= names it."
        say(f"Read the picture as a {level.game} level{size}.{guess}")
    say(f"{'Solved' if result.solved else 'Not solved'}{', but unsure' * bool(result.unsure)}: it {result.reason}.")
    if result.unsure:
        say(f"Unsure because {doubts_in_words(result.doubts or [])}.")
    for doubt in level.doubts:
        say(f"Check the level: {doubt}.")
    if result.moves and level.grid is not None:
        runs = ((move, len(list(same))) for move, same in groupby(result.moves))
        say(f"Moves: {', '.join(move if times == 1 else f'{move} x{times}' for move, times in runs)}")
    if result.efficiency is not None:
        say(f"Efficiency: {result.efficiency:.0%} (the shortest route's length over this one's)")
    elif not result.solved and result.progress is not None:
        say(f"Progress: {result.progress:.0%} of the way, by legal moves")


def _save_reading(picture: Pixels, reading: LevelReading, out: Path) -> None:
    if reading.level.grid is None:
        suffix, content = ".png", png_of(ground_picture(reading.level))
    else:
        suffix, content = ".txt", "".join(f"{row}\n" for row in play(reading.level).to_map()).encode()
    # One that differs may have been mended.
    paths = (out / f"level{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    mendable = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    for path, data in (mendable, content), (out / "reading.png", png_of(draw_reading(picture, reading))):
        with write_atomically(path) as partial:
            partial.write_bytes(data)
    say(f"What was read: {out / 'reading.png'}")
    say(f"To mend it, edit {mendable} and judge again with level={mendable} game={reading.level.game}")
