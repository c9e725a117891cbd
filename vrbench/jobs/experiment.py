"""job=experiment: score the user's videos of one game and difficulty, or else scripted players on new levels."""

from dataclasses import replace

from vrbench.jobs import score
from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.models.demo import make_demo
from vrbench.scoring.settings import Hardware


def run(config: Config) -> None:
    if not (config.dataset or config.videos):
        say(f"Generating {config.count} levels, and filming scripted players on them")
        workers = Hardware(workers=config.workers).cores
        dataset, videos = make_demo(config.path("out"), count=config.count, seed=config.seed, workers=workers)
        config = replace(config, dataset=str(dataset), videos=str(videos))
    score.run(config)
