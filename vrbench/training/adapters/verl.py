"""For verl-omni: `path=pkg://vrbench.training.adapters.verl` and `name=compute_score`, with `dataset` or `url`.

Written from verl-project/verl's trainer/ppo/reward.py, 0c3d1ea, and these files of verl-project/verl-omni:
- reward_loop/reward_manager/visual.py, 1b0136f; .agents/rules/reward.md, 52c41c2
- examples/flowgrpo_trainer/ltx2/prepare_ti2va_data.py, 8812460; trainer/diffusion/ray_diffusion_trainer.py, 01ed447
"""

from collections.abc import Mapping
from functools import cache
from threading import Lock
from typing import Any

from torch import Tensor

from vrbench.training.adapters.judge import Judge
from vrbench.training.adapters.rows import level_of

_judge, _making = cache(Judge), Lock()


def compute_score(
    data_source: str,
    solution_image: Tensor,
    ground_truth: str,
    extra_info: Mapping[str, Any],
    *,
    dataset: str | None = None,
    url: str | None = None,
    answer: str = "motion",
    **_: Any,
) -> dict[str, float]:
    """One sample, uint8 [T, 3, H, W] or [3, H, W]. The keys beside `score` become the trainer's metrics."""
    with _making:
        judge = _judge(dataset, url, answer)
    scores = judge([_channels_second(solution_image)], [level_of(extra_info, "verl")])
    return {"score": scores.rewards[0], **{name: values[0] for name, values in scores.logs.items()}}


def _channels_second(sample: Tensor) -> Tensor:
    """Some of its pipelines give a clip as [3, T, H, W] or [T, H, W, 3]."""
    if not isinstance(sample, Tensor) or sample.ndim != 4:
        return sample
    return sample.movedim(next((axis for axis in (1, 0, 3) if sample.shape[axis] == 3), 1), 1)
