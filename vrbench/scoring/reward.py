"""The referee as a reward for reinforcement learning: frames in memory go in, and rewards and verdicts come out."""

from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from vrbench.errors import InputError, require_choice, require_range
from vrbench.kernels.clip_views import ValueRange, to_bytes
from vrbench.levels.dataset import LevelFiles
from vrbench.levels.folders import own_picture
from vrbench.levels.level import Level
from vrbench.records.results import Verdict
from vrbench.referee.cache import Courts
from vrbench.referee.court import Court, picture_of
from vrbench.referee.lines import LineLevel
from vrbench.referee.verdict import judge
from vrbench.referee.words import FAULTS, LINE_FAULTS, REPORTED_ONLY
from vrbench.scoring.line_reward import LineLevels, as_clips, judge_clip
from vrbench.scoring.second_look import second_look
from vrbench.scoring.settings import ANSWERS
from vrbench.scoring.tensor_clips import TensorClips, check_pixels, check_range
from vrbench.tracking.robust.watcher import NOTES, Watcher

UNPUNISHED = ("never_arrives", *sorted(REPORTED_ONLY))
FAULT_KINDS = tuple(FAULTS | LINE_FAULTS)
MAX_WEIGHT = 1e6
NO_PICTURE = "the level has no picture of its own: pass the image that the model was given"

AnyLevel = Level | LevelFiles | Court | LineLevel | Path | str
Picture = Tensor | Path | str | None


@dataclass(frozen=True)
class RewardWeights:
    """A clip pays the largest penalty of its faults: `faults[kind]`, else `penalty`, or 0 for the UNPUNISHED kinds.

    One of another level has no faults, and pays `penalty`.
    """

    solved: float = 0.4
    progress: float = 0.5
    efficiency: float = 0.1
    penalty: float = 0.5
    faults: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for kind in self.faults:
            require_choice("a key of faults", kind, FAULT_KINDS)
        weights = {name: weight for name, weight in vars(self).items() if name != "faults"}
        for name, weight in (weights | dict(self.faults)).items():
            require_range(name, weight, 0, MAX_WEIGHT)

    def reward(self, verdict: Verdict) -> float:
        kinds = (fault.kind for fault in verdict.faults)
        penalties = (self.faults.get(kind, 0 if kind in UNPUNISHED else self.penalty) for kind in kinds)
        penalty = max(penalties, default=self.penalty if "wrong_level" in verdict.doubts else 0)
        earned = self.solved * verdict.solved + self.progress * verdict.progress
        return earned + self.efficiency * (verdict.efficiency or 0) - penalty


class Rewards(NamedTuple):
    """reward: float32 [B], on the frames' device."""

    reward: Tensor
    verdicts: list[Verdict]


class Reward:
    """Keep one for a whole run: it holds the `courts_kept` levels that it used last, ready for judging.

    With `answer="line"` it judges routes drawn on the picture: images, or the last steady frames of clips.
    """

    def __init__(self, weights: RewardWeights | None = None, *, courts_kept: int = 128, answer: str = "motion") -> None:
        require_range("courts_kept", courts_kept, 0, 1_000_000)
        require_choice("answer", answer, ANSWERS)
        self.weights, self._courts = weights or RewardWeights(), Courts(courts_kept)
        self._lines = LineLevels(courts_kept) if answer == "line" else None

    def __call__(
        self,
        frames: Tensor | Sequence[Tensor],
        levels: AnyLevel | Sequence[AnyLevel],
        *,
        layout: str = "BTCHW",
        pictures: Picture | Sequence[Picture] = None,
        lengths: Tensor | Sequence[int] | None = None,
        value_range: ValueRange = (0, 1),
    ) -> Rewards:
        """Judge a batch of RGB clips: one tensor, or a list of clips of any sizes, each in `layout` without its B.

        `levels` and `pictures` are one for all clips, or one each. A level with no picture takes its clip's first
        frame, which is then copied to the host. `lengths` are the frames that count, and `value_range` is black and
        white for floats. Images of drawn lines have no T.
        """
        if self._lines:
            frames, layout = as_clips(frames, layout)
        clips = TensorClips(frames, layout, lengths, value_range)
        if isinstance(pictures, Tensor) and pictures.ndim == 4:
            pictures = pictures.unbind()
        rows = list(
            zip(_one_each(levels, len(clips), "levels"), _one_each(pictures, len(clips), "pictures"), strict=True)
        )
        # A picture that clips share is read and hashed once.
        keys: list[Hashable] = []
        wanted: dict[Hashable, tuple[AnyLevel, Picture]] = {}
        for row, (level, picture) in enumerate(rows):
            keys.append((level if isinstance(level, str | Path) else id(level), id(picture)))
            if (
                keys[-1] not in wanted
                and picture is None
                and not isinstance(level, Court | LineLevel)
                and not _own_picture(level)
            ):
                if self._lines and clips.lengths[row] == 1:
                    raise InputError(NO_PICTURE)
                keys[-1], picture = row, clips.first_frame(row)
            wanted.setdefault(keys[-1], (level, picture))
        with ThreadPoolExecutor(min(torch.get_num_threads(), len(clips)), "vrbench-reward") as pool:
            prepared = pool.map(lambda pair: self.prepare(*pair, value_range=value_range), wanted.values())
            by_key = dict(zip(wanted, prepared, strict=True))
            ready: list[Any] = [by_key[key] for key in keys]
            if self._lines:
                verdicts = list(pool.map(partial(judge_clip, clips), range(len(clips)), ready))
            else:
                verdicts = _watch_and_judge(clips, ready, pool)
        rewards = [self.weights.reward(verdict) for verdict in verdicts]
        return Rewards(torch.tensor(rewards, dtype=torch.float32, device=clips.device), verdicts)

    def prepare(
        self, level: AnyLevel, picture: Picture = None, *, value_range: ValueRange = (0, 1)
    ) -> Court | LineLevel:
        """Solve a level and learn its look, on the CPU. `picture` is a file or [3, H, W]; a dataset's level has one."""
        if isinstance(level, Court | LineLevel):
            if isinstance(level, LineLevel) != bool(self._lines):
                raise InputError("the level was prepared by a Reward with another `answer`")
            return level
        picture = _own_picture(level) if picture is None else picture
        if picture is None:
            raise InputError(NO_PICTURE)
        if isinstance(picture, str | Path):
            picture = Path(picture)
        else:
            check_pixels(picture, "CHW", "a picture")
            check_range([picture.detach()], value_range, "a picture")
            picture = to_bytes(picture.detach(), value_range).contiguous().cpu()
        source = level if isinstance(level, Level) else _state(level)
        if self._lines:
            return self._lines.get(source, picture)
        court = self._courts.get(source, picture)
        court.make_ready()
        return court


def _watch_and_judge(clips: TensorClips, courts: Sequence[Court], pool: Executor) -> list[Verdict]:
    device = clips.work_device
    with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
        watcher, runs = Watcher(device, spread=pool.map), clips.runs()
        parts = [watcher.add(next(runs), [court.stage for court in courts]), *map(watcher.observe, runs)]
        notes = {name: torch.cat([part[name] for part in parts], dim=1) for name in NOTES}
        rulings, misfits = judge(notes, clips.lengths, courts), notes["misfit"].cpu().numpy()

    def verdict(row: int) -> Verdict:
        misfit = misfits[row, : clips.lengths[row]]
        return second_look(rulings[row], misfit, courts[row], partial(clips.frames_at, row), None).verdict

    return list(pool.map(verdict, range(len(clips))))


def _one_each(given: object, count: int, name: str) -> Sequence[Any]:
    if isinstance(given, str) or not isinstance(given, Sequence):
        return [given] * count
    if len(given) not in (1, count):
        raise InputError(f"{len(given)} {name} for {count} clips: give one, or one for each")
    return list(given) * (count // len(given))


def _state(level: LevelFiles | Path | str) -> Path:
    if not isinstance(level, LevelFiles | Path | str):
        raise InputError(f"a level must be a Level, LevelFiles, Court or state file's path, not {type(level).__name__}")
    return level.state if isinstance(level, LevelFiles) else Path(level)


def _own_picture(level: Level | LevelFiles | Path | str) -> Path | None:
    if isinstance(level, Level):
        return None
    if isinstance(level, LevelFiles):
        return picture_of(level)
    return own_picture(_state(level))
