"""job=experiment: score the user's videos of one game and difficulty, or else scripted players on new levels."""

from dataclasses import replace

from vrbench.jobs import score
from vrbench.jobs.config import Config
from vrbench.jobs.console import counted, say
from vrbench.jobs.generate import batches_of
from vrbench.kernels.devices import resolve_device
from vrbench.models.demo import make_demo
from vrbench.records.store import only_writer


def run(config: Config) -> None:
    with only_writer(config.path("out")):
        score.score_folder(config if config.dataset or config.videos else _with_demo(config))


def _with_demo(config: Config) -> Config:
    config = replace(config, split=None, eval_count=0, config_file=None)
    batches, device = batches_of(config), str(resolve_device(config.device))
    say(f"Generating {counted(sum(batch.count for batch in batches), 'level')}, and filming scripted players")
    dataset, videos = make_demo(config.path("out"), batches, workers=config.workers, device=device)
    skins = ",".join(skin.name for batch in batches for skin in batch.skins)
    # Filming has loaded torch here, and our own videos need no guard, so a worker would only load it again.
    isolate = config.needs_worker if config.executor == "local" else config.isolate
    return replace(config, dataset=str(dataset), videos=str(videos), skin=skins, isolate=isolate)
