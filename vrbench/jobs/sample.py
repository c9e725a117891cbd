"""job=sample: a model's videos or drawn lines for a dataset's levels, in the layout that scoring reads."""

from rich.console import Console

from vrbench.errors import InputError, require_range
from vrbench.games.datasets.selection import select_levels
from vrbench.jobs.config import Config
from vrbench.jobs.console import counted, progress_bar, say
from vrbench.kernels.devices import resolve_device
from vrbench.levels.dataset import find_levels
from vrbench.models.video.folder import Manifest, claim
from vrbench.models.video.sampling import (
    Outcome,
    Task,
    due_shots,
    make_videos,
    open_sampler,
    picture_source,
    plan_shots,
    plan_tasks,
)
from vrbench.models.video.spec import read_spec
from vrbench.report.tables import print_list

MAX_SAMPLES = 1000
MAX_WORLD_SIZE = 4096


def run(config: Config) -> None:
    spec = read_spec(config.sampler)
    require_range("samples", config.samples, 1, MAX_SAMPLES)
    require_range("world_size", config.world_size, 1, MAX_WORLD_SIZE)
    require_range("rank", config.rank, 0, config.world_size - 1)
    folder, device, tasks = config.path("out") / spec.name, resolve_device(config.device), _tasks(config)
    product = spec.product(config.asks_for_line)
    settings = spec.identity() | {"seed": config.seed}
    if config.asks_for_line:
        settings |= {"answer": "line", "makes": product}
    manifest = Manifest(settings=settings, inputs={task.key: task.digest() for task in tasks})
    shots, outcome = plan_shots(tasks, config.samples, config.rank, config.world_size, product), Outcome()
    with claim(folder, manifest, config.rank, config.world_size):
        if due := due_shots(shots, folder):
            sampler = open_sampler(spec, device)
            with progress_bar() as progress:
                tracked = progress.track(due, description="Sampling")
                outcome = make_videos(sampler, tracked, folder, seed=config.seed, aspect=spec.aspect)
    print_list(Console(), "Not made", [f"{shot.name}: {cause}" for shot, cause in outcome.failures.items()])
    say(f"{counted(outcome.made, product)} made, {len(shots) - len(due):,} already there: {folder}")
    if outcome.stopped_early:
        raise InputError(f"stopped, because the first {len(outcome.failures)} {product}s all failed")
    if outcome.failures:
        raise InputError(
            f"{len(outcome.failures):,} of {len(shots):,} {product}s failed; the same command retries them"
        )


def _tasks(config: Config) -> list[Task]:
    dataset = config.path("dataset")
    levels = select_levels(
        find_levels(dataset, split=config.split), config.names("game"), config.names("skin"), config.names("difficulty")
    )
    skins_root = config.path("skins_root") if config.skins_root else None
    tasks = plan_tasks(levels, skins_root, config.input_image, config.prompt, line=config.asks_for_line)
    needed = "solution video" if config.input_image == "frame0" else "picture"
    if not tasks:
        raise InputError(f"{dataset}: no chosen level has a {needed}; job=render makes them")
    lacking = [str(level.state) for level in levels if picture_source(level, config.input_image) is None]
    print_list(Console(), f"Skipped, with no {needed}", lacking)
    return tasks
