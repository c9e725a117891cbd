"""What `Reward` needs for drawn lines: images as clips of one frame, prepared levels, and a clip's verdict."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from pathlib import Path

from torch import Tensor

from vrbench.levels.level import Level
from vrbench.levels.state_file import read_level
from vrbench.referee.grading import Conduct
from vrbench.referee.lines import LineLevel, judge_line, last_steady
from vrbench.referee.lines.verdict import LineRuling
from vrbench.scoring.pipeline.levels import file_stamp
from vrbench.scoring.pipeline.line_service import given_picture
from vrbench.scoring.reward.tensor_clips import TensorClips


class LineLevels:
    """Keeps the `kept` that were used last. Any thread may use it."""

    def __init__(self, kept: int) -> None:
        self._kept, self._levels, self._lock = kept, OrderedDict[Hashable, LineLevel](), threading.Lock()

    def __reduce__(self) -> tuple[type["LineLevels"], tuple[int]]:
        """A copy starts empty."""
        return LineLevels, (self._kept,)

    def get(self, level: Level | Path, picture: Tensor | Path) -> LineLevel:
        """A picture in memory is uint8 [3, H, W], on the host."""
        key = _identity(level), _identity(picture)
        with self._lock:
            found = self._levels.get(key)
        if found is None:
            pixels = given_picture(picture) if isinstance(picture, Path) else picture.permute(1, 2, 0).numpy().copy()
            found = LineLevel(read_level(level) if isinstance(level, Path) else level, pixels)
        with self._lock:
            self._levels[key] = found
            self._levels.move_to_end(key)
            while len(self._levels) > self._kept:
                self._levels.popitem(last=False)
        return found


def as_clips(frames: Tensor | Sequence[Tensor], layout: str) -> tuple[Tensor | Sequence[Tensor], str]:
    """Images, whose layout has no T or which lack an axis for it, get a T of one frame."""
    axes = layout.upper().replace("T", "")

    def with_time(pixels: Tensor, axes: str) -> Tensor:
        if not isinstance(pixels, Tensor) or pixels.ndim != len(axes.replace("T", "")):
            return pixels
        return pixels.unsqueeze(axes.index("T"))

    layout = layout.upper() if "T" in layout.upper() else f"T{axes}"
    if isinstance(frames, Tensor):
        return with_time(frames, layout), layout
    return [with_time(each, layout.replace("B", "")) for each in frames], layout


def judge_clip(clips: TensorClips, row: int, level: LineLevel) -> LineRuling:
    answer = last_steady(clips.frames_at(row, range(clips.lengths[row])))
    return judge_line(level, answer.pixels, answer.frame)


def line_conduct(ruling: LineRuling, level: LineLevel) -> Conduct:
    """Lengths are in corridors. A line has no time, so it has no ending either."""
    verdict, kinds = ruling.verdict, {fault.kind for fault in ruling.verdict.faults}
    route = (level.shortest_px if level.game.quick_solution else max(level.ground.shape)) / level.unit
    cheated = "wrong_level" in verdict.doubts or not kinds <= {"never_arrives", "no_line"}
    damage = 1 - (min(max(ruling.match, 0), 1) + ruling.fidelity) / 2
    travel = 1.0 if kinds == {"never_arrives"} else 0.0
    return Conduct(
        verdict.progress, route, travel, cheated, 1 - 1 / (1 + ruling.fault_size), damage, won=verdict.solved
    )


def _identity(source: Level | Tensor | Path) -> Hashable:
    if isinstance(source, Path):
        return source.absolute(), file_stamp(source)
    return source if isinstance(source, Level) else (source.shape, hashlib.sha256(source.numpy().data).digest())
