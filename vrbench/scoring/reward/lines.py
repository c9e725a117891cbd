"""What `Reward` needs for drawn lines: images as clips of one frame, prepared levels, and a clip's verdict."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from vrbench.levels.level import Level
from vrbench.levels.state_file import read_level
from vrbench.records.memory_cache import MemoryCache
from vrbench.referee.cache import identity
from vrbench.referee.grading import Grades
from vrbench.referee.lines import LineLevel, judge_line, last_steady
from vrbench.referee.lines.verdict import JudgedLine
from vrbench.scoring.pipeline.line_service import given_picture
from vrbench.scoring.reward.tensor_clips import TensorClips


class LineLevels:
    """Keeps the `kept` that were used last. Any thread may use it."""

    def __init__(self, kept: int) -> None:
        self._levels = MemoryCache[LineLevel](kept)

    def get(self, level: Level | Path, picture: Tensor | Path) -> LineLevel:
        """A picture in memory is uint8 [3, H, W], on the host."""

        def prepare() -> LineLevel:
            pixels = given_picture(picture) if isinstance(picture, Path) else picture.permute(1, 2, 0).numpy().copy()
            return LineLevel(read_level(level) if isinstance(level, Path) else level, pixels)

        return self._levels.get((identity(level), identity(picture)), prepare)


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


def judge_clip(clips: TensorClips, row: int, level: LineLevel) -> JudgedLine:
    answer = last_steady(clips.frames_at(row, range(clips.lengths[row])))
    return judge_line(level, answer.pixels, answer.frame)


def grade_line(judged: JudgedLine, level: LineLevel) -> Grades:
    """Lengths are in corridors. A line has no time, so it has no ending either."""
    verdict, kinds = judged.verdict, {fault.kind for fault in judged.verdict.faults}
    route = (level.shortest_px if level.game.quick_solution else max(level.ground.shape)) / level.unit
    cheated = "wrong_level" in verdict.doubts or not kinds <= {"never_arrives", "no_line"}
    damage = 1 - (min(max(judged.match, 0), 1) + judged.fidelity) / 2
    travel = 1.0 if kinds == {"never_arrives"} else 0.0
    return Grades(verdict.progress, route, travel, cheated, 1 - 1 / (1 + judged.fault_size), damage, won=verdict.solved)
