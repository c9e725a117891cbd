"""job=import: a dataset from a file or folder of text maps, with their own pictures where there are some."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from vrbench.errors import InputError, require_choice
from vrbench.generation.importing import Imported, Importer
from vrbench.generation.map_files import find_map_files
from vrbench.generation.plan import Media
from vrbench.generation.redraw import Redraw
from vrbench.generation.redraw_plan import Group
from vrbench.jobs.config import Config
from vrbench.jobs.console import counted, progress_bar, say
from vrbench.jobs.drawing import media_of, skins_of, warn_of_hurried
from vrbench.levels.dataset import SPLITS
from vrbench.reading.text.maps import require_known, safe_name
from vrbench.records.store import only_writer
from vrbench.render.skin import Skin
from vrbench.scoring.settings import Hardware


def run(config: Config) -> None:
    source, out = config.path("source"), config.path("out")
    _check(config)
    files, media, skins = find_map_files(source, out), media_of(config), cache(partial(skins_of, config))
    root, errors, levels = out / (config.split or ""), files.errors, []
    importer = Importer(root, skins, config.game, config.map_format, config.difficulty, config.prompt, config.overwrite)
    with only_writer(out):
        with progress_bar() as progress:
            for file in progress.track(files.found, description="Reading"):
                try:
                    levels.append(importer.add(file))
                except InputError as error:
                    errors.append(error)
        for message in (*(f"Warning: {text}" for level in levels for text in level.warnings), *errors):
            say(str(message))
        for solved in True, False:
            to_draw = [level for level in levels if not level.own_picture and level.solved == solved]
            for failure in _draw(to_draw, replace(media, video=media.video and solved), skins, config):
                say(str(failure))
                errors.append(failure)
    _report(levels, files.passed_over, out)
    if errors:
        raise InputError(f"{len(errors):,} failed. The first: {errors[0]}")


def _check(config: Config) -> None:
    require_known(config.game, config.map_format)
    if config.split is not None:
        require_choice("split", config.split, SPLITS)
    if config.difficulty and safe_name(config.difficulty) != config.difficulty:
        raise InputError(f"difficulty={config.difficulty} names one folder here: use letters, digits, _ and -")


def _draw(
    levels: Sequence[Imported], media: Media, skins: Callable[[str], Sequence[Skin]], config: Config
) -> Iterator[InputError]:
    if not levels:
        return
    states: defaultdict[tuple[str, Path], dict[str, Path]] = defaultdict(dict)
    for level in levels:
        states[level.game, level.state.parents[1]][level.state.stem] = level.state
    groups = [Group(game, folder.parents[1], folder.name, sources) for (game, folder), sources in states.items()]
    needed: dict[Path, int] = {}
    by_game = {group.game: skins(group.game) for group in groups}
    redraw = Redraw(config.path("out"), by_game, media, config.overwrite, needed.__setitem__)
    with progress_bar() as progress, closing(redraw.run(groups, Hardware(workers=config.workers).cores)) as drawing:
        for outcomes in progress.track(drawing, len(levels), description="Drawing"):
            yield from (outcome for outcome in outcomes if isinstance(outcome, InputError))
    warn_of_hurried(needed, config.frames, "with overwrite=true")


def _report(levels: Sequence[Imported], passed_over: Sequence[Path], out: Path) -> None:
    if passed_over:
        say(f"Passed over {counted(len(passed_over), 'file')} with no map, such as {passed_over[0]}")
    kept = Counter(level.state.parents[1] for level in levels if not level.new)
    for folder, count in Counter(level.state.parents[1] for level in levels).items():
        before = f" ({kept[folder]} from before)" if kept[folder] else ""
        say(f"{folder.relative_to(out)}: {counted(count, 'level')}{before}")
    if own := sum(level.own_picture for level in levels):
        say(f"Own pictures were found for {counted(own, 'level')}. For solution videos, job=render draws them again.")
    if unsolved := [level.state.stem for level in levels if not level.solved]:
        say(f"Too large to solve, so with no solution video: {counted(len(unsolved), 'level')}, such as {unsolved[0]}")
    if levels:
        say(f"Dataset: {out}")
