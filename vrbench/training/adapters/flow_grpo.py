"""For Flow-GRPO: call `register` in the config file, and give `vrbench` a weight in `config.reward_fn`.

Written from these files of yifan123/flow_grpo, each at its own commit:
- flow_grpo/rewards.py, 3218870
- scripts/train_wan2_1.py, 32b48fd and 74db691; scripts/train_flux_kontext.py, 74db691
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from vrbench.training.adapters.judge import Judge, Scores
from vrbench.training.adapters.rows import level_of

NAME = "vrbench"

Rows = Sequence[Mapping[str, Any]]
RewardFunction = Callable[..., tuple[Any, dict]]


def make_factory(
    *, dataset: Path | str | None = None, url: str | None = None, answer: str = "motion"
) -> Callable[[Any], RewardFunction]:
    """An entry for the table in its `multi_score`, which passes on no terms."""
    judge = Judge(dataset, url, answer)

    # A plain function, since `multi_score` looks for "device" in its code object.
    def factory(device: Any) -> RewardFunction:
        def score(images: Tensor, prompts: Sequence[str], metadata: Rows) -> tuple[list[float], dict]:
            return _score(judge, images, metadata).rewards, {}

        return score

    return factory


def register(*, dataset: Path | str | None = None, url: str | None = None, answer: str = "motion") -> None:
    """Teach `flow_grpo.rewards.multi_score` the name `vrbench`, by wrapping it: its own table is a local variable."""
    from flow_grpo import rewards

    judge, theirs = Judge(dataset, url, answer), rewards.multi_score

    def multi_score(device: Any, score_dict: Mapping[str, float]) -> RewardFunction:
        weights = dict(score_dict.items())
        if NAME not in weights:
            return theirs(device, score_dict)
        weight = weights.pop(NAME)
        others = theirs(device, weights) if weights else None

        def score(images: Tensor, prompts: Sequence[str], metadata: Rows, *args: Any, **kwargs: Any) -> tuple:
            ours = _score(judge, images, metadata)
            details = others(images, prompts, metadata, *args, **kwargs)[0] if others else {"avg": [0] * len(images)}
            total = [rest + weight * reward for rest, reward in zip(details["avg"], ours.rewards, strict=True)]
            logs = {f"{NAME}_{name}": values for name, values in ours.logs.items()}
            return {**details, NAME: ours.rewards, **logs, "avg": total}, {}

        return score

    rewards.multi_score = multi_score


def _score(judge: Judge, images: Tensor, metadata: Rows) -> Scores:
    """`images` is [B, T, 3, H, W], or [B, 3, H, W] from an image-editing model, from 0 to 1."""
    return judge(images, [level_of(row, "flow_grpo") for row in metadata])
