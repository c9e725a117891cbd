"""For Flow-Factory: `reward_model: vrbench.training.adapters.flow_factory.Referee`, with `dataset` or `url`.

Written from these files of X-GenGroup/Flow-Factory, each at its own commit. a0b2bc5 was not read.
- rewards/abc.py and hparams/dataset_args.py, 224e37d; rewards/registry.py, 0c8ebfc
- rewards/reward_processor.py, 0e8437e; data_utils/dataset.py, 0636bdc; hparams/abc.py and samples/samples.py, 27a54b1
The reward's terms are returned as `extra_info`, which the version that was read doesn't log.
"""

from collections.abc import Sequence
from typing import Any

import torch
from flow_factory.rewards.abc import PointwiseRewardModel, RewardModelOutput
from torch import Tensor

from vrbench.errors import InputError
from vrbench.training.adapters.judge import Judge
from vrbench.training.adapters.rows import level_of


class Referee(PointwiseRewardModel):
    required_fields = ("video", "metadata")
    use_tensor_inputs = True

    def __init__(self, config: Any, accelerator: Any) -> None:
        super().__init__(config, accelerator)
        settings = {name: getattr(config, name, None) for name in ("dataset", "url", "answer")}
        self._judge = Judge(**{name: value for name, value in settings.items() if value})

    def __call__(
        self,
        prompt: Sequence[str] | None = None,
        image: Tensor | Sequence[Tensor] | None = None,
        video: Tensor | Sequence[Tensor] | None = None,
        metadata: Sequence[str] | None = None,
        **_: Any,
    ) -> RewardModelOutput:
        """`video` holds clips [T, 3, H, W] from 0 to 1. An image-editing model gives `image` in its place."""
        samples = image if video is None else video
        if samples is None:
            raise InputError("the samples have neither `video` nor `image`")
        scores = self._judge(samples, [level_of(row, "flow_factory") for row in metadata or ["{}"]])
        return RewardModelOutput(rewards=torch.tensor(scores.rewards, dtype=torch.float32), extra_info=scores.logs)
