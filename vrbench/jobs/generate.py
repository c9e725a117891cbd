"""job=generate: new levels, with their pictures and solution videos, in the published layout."""

import time
from collections.abc import Iterator
from pathlib import Path

from rich.markup import escape

from vrbench.errors import InputError, require_choice, require_range
from vrbench.games.game import Params
from vrbench.games.registry import difficulties, game_class, game_names, game_params
from vrbench.generation.dataset import write_dataset
from vrbench.generation.levels import MAX_COUNT
from vrbench.generation.plan import Batch
from vrbench.generation.published_config import read_published_config, skins_under
from vrbench.generation.recipe import Recipe
from vrbench.jobs.config import Config
from vrbench.jobs.console import counted, progress_bar, say
from vrbench.jobs.drawing import media_of, skins_of, warn_of_hurried
from vrbench.levels.dataset import SPLITS
from vrbench.render.skin import Skin
from vrbench.workers.cores import usable_cores

_SET_BY_THE_FILE = ("game", "count", "preset", "size", "params")


def run(config: Config) -> None:
    media = media_of(config, drawn_here=config.executor != "ray")
    out, batches, workers = _from_file(config) if config.config_file else (config.path("out"), batches_of(config), 0)
    started, needed = time.perf_counter(), dict[Path, int]()
    with progress_bar() as progress:
        task = progress.add_task("Generating")

        def report(doing: str, done: int, total: int) -> None:
            progress.update(task, description=escape(doing), completed=done, total=total)

        outcomes = write_dataset(
            out,
            batches,
            media,
            workers=config.workers or workers,
            executor=config.executor,
            report=report,
            hurried=needed.__setitem__,
        )
    for batch, levels, kept, _ in outcomes:
        skins = ", ".join(skin.name for skin in batch.skins)
        say(f"{batch}: {counted(levels, 'level')}{f' ({kept} from before)' if kept else ''} in {skins}")
    say(f"{time.perf_counter() - started:.1f} s. Dataset: {out}")
    warn_of_hurried(needed, config.frames, "with another out")
    if short := [f"{batch}: kept {made} of {batch.count}: {why}" for batch, made, _, why in outcomes if why]:
        raise InputError(". ".join(short))


def batches_of(config: Config) -> list[Batch]:
    """One for each game, difficulty and split that the settings ask for."""
    games = dict.fromkeys(game_class(name).name for name in config.names("game"))
    if not games:
        raise InputError(f"job={config.job} needs game=NAME, one or more of: {', '.join(game_names())}")
    batches: list[Batch] = []
    for game in games:
        skins = skins_of(config, game)
        for difficulty in config.names("difficulty") or difficulties(game):
            params = game_params(game, difficulty, preset=config.preset, size=config.size, overrides=config.params)
            batches += _splits(config, game, difficulty, params, config.count, skins)
    return batches


def _splits(
    config: Config, game: str, difficulty: str, params: Params, count: int, skins: tuple[Skin, ...]
) -> Iterator[Batch]:
    """Eval comes first, so that its levels don't depend on how many are made for training."""
    require_range("eval_count", config.eval_count, 0, MAX_COUNT)
    if config.split is not None:
        require_choice("split", config.split, SPLITS)
        if config.eval_count:
            raise InputError("eval_count makes both splits, and split makes one; give only one of them")
    counts: dict[str | None, int] = (
        {"eval": config.eval_count, "train": count} if config.eval_count else {config.split: count}
    )
    for split, wanted in counts.items():
        recipe = Recipe(game, params, config.seed, config.min_length, config.max_length, held_out=split == "eval")
        yield Batch(recipe, difficulty, wanted, skins, split, game_folder=not config.config_file)


def _from_file(config: Config) -> tuple[Path, list[Batch], int]:
    path = config.path("config_file")
    if given := [key for key in _SET_BY_THE_FILE if getattr(config, key) != getattr(Config(), key)]:
        raise InputError(f"{path} decides {given[0]}; change it there, or leave out config_file")
    file = read_published_config(path)
    out = config.path("out") if config.out else file.output_root
    if out is None:
        raise InputError(f"{path}: output_root: Field required, unless out=DIR is given")
    if config.skin:
        skins = skins_of(config, file.game)
    elif config.skins_root:
        skins = skins_under(game_class(file.game).skin_spec, config.path("skins_root"), say)
    else:
        try:
            skins = skins_under(game_class(file.game).skin_spec, file.skins_root, say)
        except InputError as error:
            raise InputError(f"{path}: skins_root: {error}; skins_root=DIR or skin=NAME replaces it") from error
    batches: list[Batch] = []
    for difficulty in config.names("difficulty") or file.difficulties:
        require_choice("difficulty", difficulty, file.difficulties)
        count, params = file.difficulties[difficulty]
        if count:
            batches += _splits(config, file.game, difficulty, params, count, skins)
    return out, batches, min(file.workers, usable_cores())
