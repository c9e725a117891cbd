"""The typed schema of `python -m vrbench.run`. Nothing heavy is imported here, so that `--help` is quick.

docs/make_settings.py makes the settings page from this file: a comment is a heading, and a docstring a meaning.
"""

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
    # The job and its folders
    job: str = "score"
    """The job to run. `vrbench --help` lists the jobs, each with its main settings."""
    dataset: str | None = None
    """A folder of levels, or any part of one."""
    videos: str | None = None
    """The answers to judge: one file, or a folder with a subfolder for each model."""
    out: str | None = None
    """The folder to write to."""
    overwrite: bool = False
    """Replace what is in `out`, instead of resuming or refusing."""
    answer: str | None = None
    """`motion`, or `line` for a route drawn on the picture. Unset, it is `line` only for still images."""

    # How videos find their levels
    pair: str = "name"
    """Find each video's level by its `name`, or by its first frame with `picture`."""
    manifest: str | None = None
    """A CSV or JSON Lines file that gives each video's level."""

    # Which levels
    split: str | None = None
    """`train` or `eval`. Unset, scoring and sampling take `eval` if there is one."""
    game: str | None = None
    """A comma list of games. Generating needs it; other jobs take all by default."""
    difficulty: str | None = None
    """A comma list of `easy`, `medium` and `hard`. Unset, all three."""
    skin: str | None = None
    """A comma list of skins. Unset, jobs that draw take `plain`, and jobs that filter take all."""

    # New levels
    count: int = 4
    """How many levels to make for each game and difficulty, up to 1,000,000."""
    eval_count: int = 0
    """Extra levels for `eval/`. If there are any, the `count` levels go to `train/`."""
    seed: int = 0
    """The seed of new levels, new skins, sampled videos and scripted players."""
    preset: str = "default"
    """`default`, `large` for training sets, or `published` for VR-Bench's distributions."""
    size: int | str | None = None
    """The board's side, or its width and height as in `15x9`. Unset, the difficulty decides."""
    min_length: int | None = None
    """The fewest moves in a new level's shortest solution."""
    max_length: int | None = None
    """The most moves in a new level's shortest solution."""
    params: dict[str, Any] = field(default_factory=dict)
    """Any setting of the game's generator, as in `+params.num_boxes=2`."""
    config_file: str | None = None
    """A VR-Bench config for generating or asking, or a VLADBench protocol file."""

    # Judging one answer
    file: str | None = None
    """The video or image for `job=judge`, or the corrections for `job=review`."""
    level: str | None = None
    """The answer's level, as a state file or a text map. Unset, it is read from the picture."""
    picture: str | None = None
    """The picture that the model was given. Unset, the level's own or the first frame."""
    start: list[int] | None = None
    """Corrects the start that was read: `[ROW,COLUMN]` from 0, or `[X,Y]` with no grid."""
    goal: list[int] | None = None
    """Corrects the goal that was read, in the same form."""

    # Text maps
    source: str | None = None
    """The file or folder of text maps for `job=import`."""
    map_format: str | None = None
    """`vrbench`, `xsb`, `frozenlake`, `drawing` or `maze-dataset`. Unset, it is detected."""

    # Pictures and videos
    images: bool = True
    """Draw each level's picture."""
    video: bool = True
    """Draw each level's solution video."""
    resolution: str | None = None
    """The videos' size, as in `512` or `832x480`. Unset, the level's own."""
    fit: str = "stretch"
    """`stretch` the board to `resolution`, or `pad` it with black bars."""
    frames: int | None = None
    """The videos' length, `hold` included. Unset, they move at VR-Bench's pace."""
    fps: float = 24
    """Frames a second in playback, from 1 to 240."""
    hold: int = 0
    """Still frames after the arrival."""
    prompt: str | None = None
    """A template to use in place of the game's own prompt."""
    theme: str | None = None
    """A phrase from which an image model draws a skin, for `job=skin`."""
    skins_root: str | None = None
    """A folder of `<game>/<skin>/` that is searched before the built-in skins."""

    # Download and export
    repo: str = "amagipeng/VR-Bench"
    """The Hugging Face dataset to download."""
    revision: str | None = None
    """Its branch, tag or commit."""
    archive: str | None = None
    """A local tar file to unpack instead of downloading."""
    trainer: str = "diffsynth"
    """The trainer to export for: `diffsynth`, `flow_factory`, `flow_grpo` or `verl`."""
    merge: bool = False
    """Export one table for each split."""
    input_image: str = "level"
    """What a video model starts from: the `level` picture, or `frame0` of its solution."""

    # The reward server
    host: str = Address.host
    """The address to listen on. Any but loopback needs a token in the environment variable `VRBENCH_TOKEN`."""
    port: int = Address.port
    """The port to listen on. 0 takes a free one."""
    memory_gb: float = Limits.memory_gb
    """The memory for requests. One request may take a quarter of it."""

    # Asking language models
    benchmark: str = "puzzles"
    """`puzzles`, `vladbench` or `physvista`."""
    model: dict[str, Any] = field(default_factory=dict)
    """The chat model: a preset as in `model=openai`, then `model.KEY=VALUE`."""
    models: list[Any] = field(default_factory=list)
    """Several models, as in `'models=[openai:ID,random]'`, or the ids to pick from `config_file`."""
    tasks: str | None = None
    """A comma list of the benchmark's tasks. Unset, all."""
    samples: int = 1
    """Answers or sampled videos for each level, up to 1,000."""
    max_levels: int | None = None
    """Ask about only this many levels of each difficulty, from the first."""
    smoke: bool = False
    """Ask only a few questions, and estimate the cost of all."""
    max_cost: float | None = None
    """A cap in US dollars on the folder's cost, over all its runs."""
    options: dict[str, Any] = field(default_factory=dict)
    """Settings that belong to one benchmark, comparison or study, as `options.KEY=VALUE`."""

    # Scoring
    protocol_name: str = "vrbench"
    """Set by `protocol=vrbench` or `protocol=paper`. The latter follows the VR-Bench paper."""
    tracker: str = ScoreSettings.tracker
    """`robust`, or one of the published `ncc`, `optical_flow` and `csrt`."""
    referee: bool = ScoreSettings.referee
    """Give each video a verdict by the game's rules."""
    threshold: float = ScoreSettings.threshold
    """How far a path may stray for the precision rate, as a share of the picture."""
    num_samples: int = ScoreSettings.num_samples
    """The points along a path at which the precision rate is checked."""
    search_margin: int = ScoreSettings.search_margin
    """How far the `ncc` tracker searches, in pixels either way. 0 is the whole frame."""
    frame_step: int = ScoreSettings.frame_step
    """Keep every n-th tracked position. Every frame is still tracked."""
    fidelity_pixel_threshold: int = ScoreSettings.fidelity_pixel_threshold
    """The change in grey level that mask fidelity tolerates."""
    solutions: str = ScoreSettings.solutions
    """What paths are compared with: solution `videos`, the `solver`, `both` or `auto`."""
    unscored_as_zero: bool = True
    """Count unreadable and missing videos as failures in the means."""
    pictures: bool = False
    """Draw each video's paths in `out/pictures/`."""
    evidence: bool = False
    """Draw each verdict as a picture and a video in `out/evidence/`."""

    # Sampling video models
    sampler: dict[str, Any] = field(default_factory=dict)
    """The video model: a preset as in `sampler=diffusers`, then `sampler.KEY=VALUE`."""
    rank: int = 0
    """Which share of the videos this process makes, from 0."""
    world_size: int = 1
    """How many processes share the sampling."""

    # Reports and statistics
    runs: list[str] = field(default_factory=list)
    """The `out` folders of earlier runs, as in `'runs=[a,b]'`."""
    imports: list[str] = field(default_factory=list)
    """Files of other people's question scores to show in the report."""
    formats: str = "parquet,csv,markdown,latex"
    """The formats of the exported tables."""
    study: str | None = None
    """The study to run. `+experiment=study_NAME` sets it."""
    report: bool = True
    """Build a report in `out/report/` after the job."""
    bundle_videos: bool | None = None
    """Copy the videos into the report. If this and `videos_url` are unset, a rebuild keeps the last choice."""
    videos_url: str | None = None
    """The address at which the videos folder is hosted."""
    log_to: str | None = None
    """Send training curves to `tensorboard`, `wandb` or both."""
    filmstrips: list[str] = field(default_factory=list)
    """The videos that `job=paper` draws, as paths or globs under the videos folder."""

    # Hardware, which changes no score
    device: str = Hardware.device
    """`auto`, `cpu`, `cuda` or `cuda:N`."""
    decoder: str = Hardware.decoder
    """The video decoder. `auto` takes the first that works on the device."""
    workers: int = Hardware.workers
    """CPU cores to use. 0 is all."""
    batch_size: int = Hardware.batch_size
    """Videos tracked together. 0 lets the device decide."""
    executor: str = Hardware.executor
    """`local`, or `ray` for several GPUs or machines."""
    isolate: bool = Hardware.isolate
    """Track in a worker process, which is replaced if a video crashes or hangs it."""
    stall_seconds: float = Hardware.stall_seconds
    """How long a worker may make no progress before it counts as hung."""
    trace: bool = False
    """Have `job=profile` write a trace of torch's operations."""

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
