"""What the adapters share: clips and level ids in, plain numbers out, from this process or from a server."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from vrbench.errors import InputError


class Scores(NamedTuple):
    """`logs` has a value for each clip too: `solved`, `unsure`, and each `term_NAME` that the reward sums."""

    rewards: list[float]
    logs: dict[str, list[float]]


class Judge:
    """In this process with `dataset`, the folder that was exported, or else at the server at `url`. Thread-safe."""

    def __init__(self, dataset: Path | str | None = None, url: str | None = None, answer: str = "motion") -> None:
        if bool(dataset) == bool(url):
            raise InputError("the vrbench reward needs either dataset, to judge here, or url, to ask a server")
        self._answer = answer
        self._client: Any = None
        if url and answer != "motion":
            raise InputError(f"answer={answer} needs dataset in place of url, since a server judges only motion")
        if url:
            from vrbench.client import Client

            # The token comes from the environment, since trainers send their settings to their loggers.
            self._client = Client(url)
        else:
            from vrbench.scoring.reward import Reward
            from vrbench.training.level_ids import LevelSource

            self._levels, self._reward = LevelSource(dataset), Reward(preset="train", answer=answer)

    def __call__(self, samples: Tensor | Sequence[Tensor], levels: Sequence[str]) -> Scores:
        """Each sample is a clip [T, 3, H, W] or an image [3, H, W], in uint8 or in floats from 0 to 1."""
        if len(samples) != len(levels):
            raise InputError(f"{len(levels)} rows for {len(samples)} samples")
        clips = [_as_clip(sample) for sample in samples]
        if self._answer == "motion" and any(len(clip) == 1 for clip in clips):
            raise InputError("a sample is a single image, which shows no motion; for a drawn route, set answer to line")
        if self._client:
            result = self._client([_to_bytes(clip) for clip in clips], list(levels))
        else:
            files = {name: self._levels.get(name) for name in set(levels)}
            result = self._reward(clips, [files[name] for name in levels])
        rewards, verdicts = result
        logs = {name: [float(getattr(verdict, name)) for verdict in verdicts] for name in ("solved", "unsure")}
        return Scores(rewards.tolist(), logs | {f"term_{name}": term.tolist() for name, term in result.terms.items()})


def _as_clip(sample: Tensor) -> Tensor:
    if not isinstance(sample, Tensor) or sample.ndim not in (3, 4) or sample.shape[-3] != 3:
        given = list(sample.shape) if isinstance(sample, Tensor) else type(sample).__name__
        raise InputError(f"a sample must be decoded pixels, a tensor [T, 3, H, W] or [3, H, W], not {given}")
    return sample.detach() if sample.ndim == 4 else sample.detach()[None]


def _to_bytes(clip: Tensor) -> np.ndarray:
    """uint8 [T, H, W, 3], rounded and checked as `Reward` does it, whose code a trainer's torch may not run."""
    if clip.is_floating_point():
        first = clip[0].float().nan_to_num(0.5, posinf=0.5, neginf=0.5)
        if ((first - 0.5).abs() > 0.75).float().mean() > 0.01:
            raise InputError("the frames have values far outside 0 to 1; are they -1 to 1, or 0 to 255?")
        clip = clip.to(torch.float32, copy=True).mul_(255).nan_to_num_(0).clamp_(0, 255).add_(0.5).to(torch.uint8)
    return clip.permute(0, 2, 3, 1).contiguous().cpu().numpy()
