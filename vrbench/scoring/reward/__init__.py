"""The referee as a reward for reinforcement learning: frames in memory go in, and rewards and verdicts come out."""

import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from vrbench.errors import InputError, require_choice, require_range
from vrbench.kernels.clip_views import ValueRange, to_bytes
from vrbench.levels.dataset import LevelFiles
from vrbench.levels.folders import own_picture
from vrbench.levels.level import Level
from vrbench.records.results import Verdict
from vrbench.referee.cache import PreparedLevelCache
from vrbench.referee.lines import LineLevel
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.referee.verdict import JudgedVideo, judge_videos
from vrbench.referee.words import FAULTS, LINE_FAULTS, REPORTED_ONLY
from vrbench.scoring.pipeline.second_look import second_look
from vrbench.scoring.reward.host_settings import sheltered, with_own_defaults
from vrbench.scoring.reward.lines import LineLevels, as_clips, grade_line, judge_clip
from vrbench.scoring.reward.tensor_clips import TensorClips, as_tensors, check_pixels, check_range
from vrbench.scoring.reward.train_preset import train_terms
from vrbench.scoring.settings import ANSWERS
from vrbench.tracking.robust.watcher import NOTES, Watcher

UNPUNISHED = ("never_arrives", *sorted(REPORTED_ONLY))
FAULT_KINDS = tuple(FAULTS | LINE_FAULTS)
MAX_WEIGHT = 1e6
NO_PICTURE = "the level has no picture of its own: pass the image that the model was given"
PRESETS = "plain", "train"
# It never varies, so Python shows it once.
MANY_WRONG = (
    "Half or more of a batch's clips don't show their level (wrong_level). Unless the model draws noise, check for "
    "the wrong levels or pictures, or ones out of order; swapped axes (`layout`, H and W, or BGR for RGB); and wrapped "
    "colours (floats cast to uint8 without clamping, or the wrong `value_range`)."
)

AnyLevel = Level | LevelFiles | PreparedLevel | LineLevel | Path | str
Pixels = Tensor | np.ndarray
Picture = Pixels | Path | str | None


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
        return sum(self.terms(verdict).values())

    def terms(self, verdict: Verdict) -> dict[str, float]:
        kinds = (fault.kind for fault in verdict.faults)
        penalties = (self.faults.get(kind, 0 if kind in UNPUNISHED else self.penalty) for kind in kinds)
        penalty = max(penalties, default=self.penalty if "wrong_level" in verdict.doubts else 0)
        earned = {"solved": self.solved * verdict.solved, "progress": self.progress * verdict.progress}
        return earned | {"efficiency": self.efficiency * (verdict.efficiency or 0), "penalty": -penalty}


class _Pair(NamedTuple):
    reward: Tensor
    verdicts: list[Verdict]


class Rewards(_Pair):
    """A named tuple of two. `reward` is float32 [B] on the frames' device, as is each of the `terms` that it sums."""

    terms: Mapping[str, Tensor] = MappingProxyType({})


class Reward:
    """Keep one for a whole run: it holds the `courts_kept` levels that it used last, ready for judging.

    With `answer="line"` it judges routes drawn on the picture: images, or the last steady frames of clips.
    `preset="train"` grades every clip for reinforcement learning, and takes no `weights`.
    """

    def __init__(
        self,
        weights: RewardWeights | None = None,
        *,
        courts_kept: int = 128,
        answer: str = "motion",
        preset: str = "plain",
    ) -> None:
        require_range("courts_kept", courts_kept, 0, 1_000_000)
        require_choice("answer", answer, ANSWERS)
        require_choice("preset", preset, PRESETS)
        if weights and preset == "train":
            raise InputError('preset="train" takes no weights, since they would undo its order')
        self.preset, self.weights = preset, weights or RewardWeights()
        self._prepared_levels = PreparedLevelCache(courts_kept, shown_padded=preset == "train")
        self._lines = LineLevels(courts_kept) if answer == "line" else None

    def __call__(
        self,
        frames: Pixels | Sequence[Pixels],
        levels: AnyLevel | Sequence[AnyLevel],
        *,
        layout: str = "BTCHW",
        pictures: Picture | Sequence[Picture] = None,
        lengths: Tensor | np.ndarray | Sequence[int] | None = None,
        value_range: ValueRange = (0, 1),
    ) -> Rewards:
        """Judge a batch of RGB clips: one tensor or array, or a list of any sizes, each in `layout` without its B.

        `levels` and `pictures` are one for all clips, or one each. A level with no picture takes its clip's first
        frame, which is then copied to the host. `lengths` are the frames that count, and `value_range` is black and
        white for floats. Images of drawn lines have no T.
        """
        result = sheltered(self._judge, frames, levels, layout, pictures, lengths, value_range)
        if sum("wrong_level" in verdict.doubts for verdict in result.verdicts) >= max(len(result.verdicts) / 2, 2):
            warnings.warn(MANY_WRONG, stacklevel=2)
        return result

    def prepare(
        self, level: AnyLevel, picture: Picture = None, *, value_range: ValueRange = (0, 1), from_clip: bool = False
    ) -> PreparedLevel | LineLevel:
        """Solve a level and learn its look, on the CPU. A dataset's level has a `picture` of its own.

        That is a file or [3, H, W], and a NumPy array may be [H, W, 3] too. Pixels `from_clip` are the model's own
        first frame, which the training reward doesn't take on trust.
        """
        return sheltered(self._prepare, value_range, (level, picture, from_clip))

    def _judge(
        self, frames: Any, levels: object, layout: str, pictures: object, lengths: Any, value_range: ValueRange
    ) -> Rewards:
        frames = as_tensors(frames)
        if self._lines:
            frames, layout = as_clips(frames, layout)
        clips = TensorClips(frames, layout, lengths, value_range)
        if isinstance(pictures, Tensor | np.ndarray) and pictures.ndim == 4:
            pictures = list(pictures)
        rows = list(
            zip(_one_each(levels, len(clips), "levels"), _one_each(pictures, len(clips), "pictures"), strict=True)
        )
        # A picture that clips share is read and hashed once.
        keys: list[Hashable] = []
        wanted: dict[Hashable, tuple[AnyLevel, Picture, bool]] = {}
        for row, (level, picture) in enumerate(rows):
            keys.append((level if isinstance(level, str | Path) else id(level), id(picture)))
            if (
                keys[-1] not in wanted
                and picture is None
                and not isinstance(level, PreparedLevel | LineLevel)
                and not _own_picture(level)
            ):
                if self._lines and clips.lengths[row] == 1:
                    raise InputError(NO_PICTURE)
                keys[-1], wanted[row] = row, (level, clips.first_frame(row), True)
            wanted.setdefault(keys[-1], (level, picture, False))
        with ThreadPoolExecutor(min(torch.get_num_threads(), len(clips)), "vrbench-reward") as pool:

            def spread(work: Callable[..., Any], *columns: Any) -> Any:
                return pool.map(partial(with_own_defaults, work), *columns)

            made = spread(partial(self._prepare, value_range), wanted.values())
            by_key = dict(zip(wanted, made, strict=True))
            ready: list[Any] = [by_key[key] for key in keys]
            if self._lines:
                judged_videos = list(spread(partial(judge_clip, clips), range(len(clips)), ready))
            else:
                judged_videos = _watch_and_judge(clips, ready, spread, graded=self.preset == "train")
        terms = list(map(self._terms, judged_videos, ready))
        numbers = [[sum(own.values()), *own.values()] for own in terms]
        total, *parts = torch.tensor(numbers, dtype=torch.float32, device=clips.device).T
        result = Rewards(total.contiguous(), [judged.verdict for judged in judged_videos])
        result.terms = {name: part.contiguous() for name, part in zip(terms[0], parts, strict=True)}
        return result

    def _terms(self, judged: Any, level: Any) -> dict[str, float]:
        if self.preset == "plain":
            return self.weights.terms(judged.verdict)
        return train_terms(judged.verdict, grade_line(judged, level) if self._lines else judged.grades)

    def _prepare(self, value_range: ValueRange, wanted: tuple[AnyLevel, Any, bool]) -> PreparedLevel | LineLevel:
        level, picture, from_clip = wanted
        if isinstance(level, PreparedLevel | LineLevel):
            if isinstance(level, LineLevel) != bool(self._lines):
                raise InputError("the level was prepared by a Reward with another `answer`")
            return level
        picture = _own_picture(level) if picture is None else picture
        if picture is None:
            raise InputError(NO_PICTURE)
        if isinstance(picture, str | Path):
            picture = Path(picture)
        else:
            if isinstance(picture, np.ndarray):
                picture = as_tensors(np.moveaxis(picture, 2, 0) if picture.shape[2:] == (3,) else picture)
            check_pixels(picture, "CHW", "a picture")
            check_range([picture.detach()], value_range, "a picture")
            picture = to_bytes(picture.detach(), value_range).contiguous().cpu()
        source = level if isinstance(level, Level) else _state(level)
        if self._lines:
            return self._lines.get(source, picture)
        prepared = self._prepared_levels.get(source, picture)
        prepared.make_ready()
        if from_clip and self.preset == "train" and isinstance(picture, Tensor):
            return prepared.checked_against(picture)
        return prepared


def _watch_and_judge(
    clips: TensorClips, prepared_levels: Sequence[PreparedLevel], spread: Callable[..., Any], *, graded: bool
) -> list[JudgedVideo]:
    device = clips.work_device
    with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
        watcher, runs = Watcher(device, spread=spread), clips.runs()
        parts = [
            watcher.add(next(runs), [prepared.template for prepared in prepared_levels]),
            *map(watcher.observe, runs),
        ]
        notes = {name: torch.cat([part[name] for part in parts], dim=1) for name in NOTES}
        judged_videos, misfits = (
            judge_videos(notes, clips.lengths, prepared_levels, graded=graded),
            notes["misfit"].cpu().numpy(),
        )

    def judged(row: int) -> JudgedVideo:
        misfit = misfits[row, : clips.lengths[row]]
        return second_look(judged_videos[row], misfit, prepared_levels[row], partial(clips.frames_at, row), None)

    return list(spread(judged, range(len(clips))))


def _one_each(given: object, count: int, name: str) -> Sequence[Any]:
    if isinstance(given, str) or not isinstance(given, Sequence):
        return [given] * count
    if len(given) not in (1, count):
        raise InputError(f"{len(given)} {name} for {count} clips: give one, or one for each")
    return list(given) * (count // len(given))


def _state(level: LevelFiles | Path | str) -> Path:
    if not isinstance(level, LevelFiles | Path | str):
        raise InputError(
            f"a level must be a Level, LevelFiles, PreparedLevel or state file's path, not {type(level).__name__}"
        )
    return level.state if isinstance(level, LevelFiles) else Path(level)


def _own_picture(level: Level | LevelFiles | Path | str) -> Path | None:
    if isinstance(level, Level):
        return None
    if isinstance(level, LevelFiles):
        return level.picture
    return own_picture(_state(level))
