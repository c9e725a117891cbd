"""One row of results.jsonl."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["ok", "error", "missing"]

# In the `error` of a video whose path says the split that its run did not choose. Lists count these on one line.
OF_OTHER_SPLIT = {split: f"split={split} scores that split" for split in ("train", "eval")}


@dataclass(frozen=True)
class Fault:
    """`frame` is the first that shows it, counted from 0."""

    kind: str
    frame: int


@dataclass(frozen=True)
class Verdict:
    """`faults` has each kind once, in order of time, up to the first arrival. `efficiency` is None unless solved.

    `moves` are the game's actions as far as the play was legal, and `move_frames` the frames at which they end.
    `doubts` says why it is `unsure`. `reason` is the first failing fault, or the win, in a sentence.
    """

    solved: bool
    reached_goal: bool
    unsure: bool
    faults: list[Fault]
    progress: float
    efficiency: float | None
    moves: list[str] = field(default_factory=list)
    move_frames: list[int] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    after_arrival: list[Fault] = field(default_factory=list)
    reason: str = ""


@dataclass(frozen=True)
class Review:
    """What a person decided of a video. It is `overruled` if that is not what the `referee` did."""

    solved: bool
    overruled: bool
    fault: str | None
    note: str
    referee: Verdict


@dataclass
class VideoResult:
    """`video` is the path under the videos folder; a missing video has none. Metrics are None unless `status` is ok."""

    video: str | None
    model: str
    split: str | None = None
    game: str | None = None
    skin: str | None = None
    difficulty: str | None = None
    level: str | None = None
    sample: int | None = None
    status: Status = "ok"
    error: str | None = None
    solved: bool | None = None
    reached_goal: bool | None = None
    unsure: bool | None = None
    faults: list[Fault] | None = None
    progress: float | None = None
    efficiency: float | None = None
    pr: float | None = None
    sr: float | None = None
    sd: float | None = None
    em: float | None = None
    mf: float | None = None
    gt_length: float | None = None
    gen_length: float | None = None
    best_solution: str | None = None
    solutions: int | None = None
    threshold: float | None = None
    num_samples: int | None = None
    frames: int | None = None
    width: int | None = None
    height: int | None = None
    decoder: str | None = None
    fps: float | None = None
    # A digest of what decided the row, by which a later run knows that it still holds.
    key: str | None = field(default=None, compare=False)
    moves: list[str] | None = None
    move_frames: list[int] | None = None
    doubts: list[str] | None = None
    after_arrival: list[Fault] | None = None
    reason: str | None = None
    step: int | None = None
    # Digests of the video and of its level, "<video>-<level>". Unlike `key`, no setting or release changes it.
    content: str | None = field(default=None, compare=False)
    # Set where a correction was applied, and the verdict above is then the person's. It is never stored in a row.
    review: Review | None = None

    @property
    def lacks_solution(self) -> bool:
        """Its level is too large to solve and has no solution video, so it has no PR, SD or EM."""
        return self.solutions == 0
