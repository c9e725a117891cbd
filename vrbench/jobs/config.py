"""The typed schema of `python -m vrbench.run`. Nothing heavy is imported here, so that `--help` is quick."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vrbench.errors import InputError, require_choice, require_range
from vrbench.scoring.settings import Hardware, ScoreSettings
from vrbench.training.server.settings import Address, Limits

SIDE_RANGE_PX = (16, 4096)


@dataclass
class Config:
    job: str = "score"
    dataset: str | None = None
    videos: str | None = None
    out: str | None = None

    # How videos find their levels: by name or by picture, or as a manifest says.
    pair: str = "name"
    manifest: str | None = None

    # Which levels. game, difficulty and skin take comma lists.
    split: str | None = None
    game: str | None = None
    difficulty: str | None = None
    skin: str | None = None  # Jobs that draw take plain, and jobs that filter take all.

    # New levels.
    count: int = 4
    eval_count: int = 0
    seed: int = 0
    preset: str = "default"
    size: int | str | None = None
    min_length: int | None = None
    max_length: int | None = None
    params: dict[str, Any] = field(default_factory=dict)
    config_file: str | None = None

    # One answer, its level and the picture that the model saw. `start` and `goal` mend what is read from that.
    file: str | None = None
    level: str | None = None
    picture: str | None = None
    start: list[int] | None = None
    goal: list[int] | None = None

    # Text maps.
    source: str | None = None
    map_format: str | None = None

    # Pictures and videos.
    images: bool = True
    video: bool = True
    resolution: str | None = None
    fit: str = "stretch"
    frames: int | None = None
    fps: float = 24
    hold: int = 0
    prompt: str | None = None
    input_image: str = "level"
    theme: str | None = None
    skins_root: str | None = None

    # Download and export.
    repo: str = "amagipeng/VR-Bench"
    revision: str | None = None
    archive: str | None = None
    trainer: str = "diffsynth"
    merge: bool = False
    overwrite: bool = False

    # The reward server. Its token is no setting, since settings are shown and stored.
    host: str = Address.host
    port: int = Address.port
    memory_gb: float = Limits.memory_gb

    # Question benchmarks. `model` holds the fields of a ModelSpec, and `options` a benchmark's own settings.
    benchmark: str = "puzzles"
    model: dict[str, Any] = field(default_factory=dict)
    models: list[Any] = field(default_factory=list)
    tasks: str | None = None
    samples: int = 1
    max_levels: int | None = None
    smoke: bool = False
    max_cost: float | None = None
    options: dict[str, Any] = field(default_factory=dict)

    # How a level is answered: motion, or line for a drawn route.
    answer: str | None = None

    # What decides a score.
    protocol_name: str = "vrbench"
    tracker: str = ScoreSettings.tracker
    referee: bool = ScoreSettings.referee
    threshold: float = ScoreSettings.threshold
    num_samples: int = ScoreSettings.num_samples
    search_margin: int = ScoreSettings.search_margin
    frame_step: int = ScoreSettings.frame_step
    fidelity_pixel_threshold: int = ScoreSettings.fidelity_pixel_threshold
    solutions: str = ScoreSettings.solutions
    unscored_as_zero: bool = True
    pictures: bool = False
    evidence: bool = False

    # Video models.
    sampler: dict[str, Any] = field(default_factory=dict)
    rank: int = 0
    world_size: int = 1

    # Reports and statistics.
    runs: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    formats: str = "parquet,csv,markdown,latex"
    study: str | None = None
    report: bool = True
    bundle_videos: bool | None = None  # With neither of these two, a rebuild does as the last build did.
    videos_url: str | None = None
    log_to: str | None = None
    filmstrips: list[str] = field(default_factory=list)

    # Where and how it runs. None of these changes a score.
    device: str = Hardware.device
    decoder: str = Hardware.decoder
    workers: int = Hardware.workers
    batch_size: int = Hardware.batch_size
    executor: str = Hardware.executor
    isolate: bool = Hardware.isolate
    stall_seconds: float = Hardware.stall_seconds
    trace: bool = False

    def path(self, key: str) -> Path:
        """A setting that this job can't do without."""
        value = getattr(self, key)
        if not value:
            raise InputError(f"job={self.job} needs {key}=PATH; see --help")
        path = Path(value).expanduser()
        # Skins that it lacks are looked for elsewhere, so a mistyped one would pass unnoticed.
        if key == "skins_root" and not path.is_dir():
            raise InputError(f"skins_root={value}: no such folder")
        return path

    def names(self, key: str) -> list[str]:
        """The items of a comma list, each once. Empty if the setting is not given."""
        items = (item.strip() for item in (getattr(self, key) or "").split(","))
        return list(dict.fromkeys(filter(None, items)))

    @property
    def asks_for_line(self) -> bool:
        require_choice("answer", self.answer or "motion", ("motion", "line"))
        return self.answer == "line"

    @property
    def needs_worker(self) -> bool:
        """Whether it scores in a local worker process. The demo doesn't, unless CSRT needs one for each core."""
        demo = self.job == "experiment" and not (self.dataset or self.videos) and self.tracker != "csrt"
        return self.job in ("score", "experiment") and self.isolate and self.executor == "local" and not demo

    @property
    def size_xy(self) -> tuple[int, int] | None:
        if self.resolution is None:
            return None
        if not (sides := re.fullmatch(r"(\d{1,9})(?:[xX×](\d{1,9}))?", self.resolution.strip())):
            raise InputError(f"resolution={self.resolution} must be WIDTHxHEIGHT or one side, such as 832x480 or 512")
        width, height = int(sides[1]), int(sides[2] or sides[1])
        for side in (width, height):
            require_range("resolution", side, *SIDE_RANGE_PX)
        return width, height


# Their values are taken as typed, whatever Hydra's grammar would make of them.
TEXT_KEYS: tuple[str, ...] = (
    "dataset",
    "videos",
    "videos_url",
    "manifest",
    "out",
    "config_file",
    "skins_root",
    "archive",
    "source",
    "file",
    "level",
    "picture",
    "theme",
    "host",
    "revision",
    "resolution",
)
TEXT_KEYS += ("tasks", "model.name", "model.id", "model.endpoint", "model.server.executable")
TEXT_KEYS += ("options.registry", "formats", "log_to")
TEXT_KEYS += ("sampler.name", "sampler.model", "sampler.revision", "sampler.lora", "sampler.function", "sampler.pad_to")
TEXT_KEYS += ("sampler.arguments.negative_prompt",)
TEXT_LIST_KEYS = ("runs", "imports", "filmstrips", "sampler.command")
LIST_KEYS = ("game", "difficulty", "skin")
