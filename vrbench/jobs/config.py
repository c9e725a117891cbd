"""The typed schema of `python -m vrbench.run`. Nothing heavy is imported here, so that `--help` is quick."""

from dataclasses import dataclass
from pathlib import Path

from vrbench.errors import InputError


@dataclass
class Config:
    job: str = "score"
    dataset: str | None = None
    videos: str | None = None
    out: str | None = None

    # Which levels.
    split: str | None = None
    game: str | None = None
    difficulty: str | None = None
    count: int = 4
    seed: int = 0

    # What decides a score.
    protocol_name: str = "vrbench"
    tracker: str = "ncc"
    threshold: float = 0.05
    num_samples: int = 1000
    search_margin: int = 50
    frame_step: int = 1
    fidelity_pixel_threshold: int = 5
    solutions: str = "auto"
    unscored_as_zero: bool = True
    pictures: bool = False

    # What decides only the speed.
    device: str = "auto"
    decoder: str = "auto"
    workers: int = 0
    batch_size: int = 0

    def path(self, key: str) -> Path:
        """A setting that this job can't do without."""
        value = getattr(self, key)
        if not value:
            raise InputError(f"job={self.job} needs {key}=PATH; see --help")
        return Path(value).expanduser()


PATH_KEYS = ("dataset", "videos", "out")
