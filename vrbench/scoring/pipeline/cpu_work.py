"""The steps of scoring that are not the engine's: preparing a level, concluding a video, and measuring paths."""

import copyreg
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np
import torch

from vrbench.engine.failures import video_error
from vrbench.engine.stages import timed
from vrbench.engine.videos import Notes, Subject
from vrbench.scoring.metrics import pad_paths, path_metrics
from vrbench.scoring.pipeline.clips import Clip, Comparison, Track
from vrbench.scoring.pipeline.concluding import conclude
from vrbench.scoring.pipeline.levels import ScoringLevels
from vrbench.scoring.settings import ScoreSettings

Step = tuple[Any, ...]  # the name of a method of CpuWork, and its arguments


class CpuWork:
    """A Service that works in the caller's thread."""

    capacity = 8

    def __init__(self, settings: ScoreSettings) -> None:
        self._settings, self.levels = settings, ScoringLevels()

    def submit(self, step: Step) -> Future[Any]:
        name, about, *arguments = step
        outcome: Future[Any] = Future()
        try:
            with torch.inference_mode():
                outcome.set_result(getattr(self, name)(about, *arguments))
        except Exception as error:  # Whatever a level or the referee raises, it must cost only this video.
            outcome.set_exception(video_error(about.path, error) if isinstance(about, Clip) else error)
        return outcome

    def close(self) -> None:
        pass

    def prepare(self, clip: Clip) -> Subject:
        with timed("building courts"):
            return self.levels.subject(clip)

    def conclude(self, clip: Clip, notes: Notes) -> Track:
        with timed("concluding"):
            return conclude(clip, notes, self.levels, self._settings)

    def measure(self, comparisons: Sequence[Comparison]) -> list[dict[str, Any]]:
        """For each, the fields of PathMetrics. `best` counts among its own solutions.

        One with no solution is set against itself, so only its `sr` and `gen_length` mean anything.
        """
        with timed("metrics"):
            solutions_xy = [one.solutions_xy or [one.path_xy] for one in comparisons]
            owners = [index for index, own in enumerate(solutions_xy) for _ in own]
            metrics = path_metrics(
                _padded([one.path_xy for one in comparisons]),
                _padded([one.subject_xy for one in comparisons]),
                torch.tensor([one.goal_xyxy for one in comparisons], dtype=torch.float64),
                _padded([path_xy for own in solutions_xy for path_xy in own]),
                torch.tensor(owners),
                threshold=self._settings.threshold,
                num_samples=self._settings.num_samples,
            )
            columns = {name: values.tolist() for name, values in vars(metrics).items()}
        columns["best"] = [best - owners.index(index) for index, best in enumerate(columns["best"])]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def start_cpu_work(settings: ScoreSettings, _on_step: Callable[[], None]) -> tuple[CpuWork, None]:
    """In a worker process."""
    torch.set_num_threads(1)
    # Tensors go as arrays. Torch's own way takes far longer to load.
    copyreg.pickle(torch.Tensor, lambda tensor: (_tensor, (tensor.numpy(),)))
    return CpuWork(settings), None


def _padded(paths_xy: Sequence[np.ndarray]) -> torch.Tensor:
    tensors = [torch.from_numpy(path_xy) for path_xy in paths_xy]
    return tensors[0][None] if len(tensors) == 1 else pad_paths(tensors)


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(array)
