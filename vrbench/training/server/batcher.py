"""Clips of all requests, judged together: whatever gathered during one batch is the next."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any, NamedTuple

import torch

from vrbench.scoring.reward import Reward
from vrbench.training.server.uploads import Bytes

BATCH_CLIPS, BATCH_BYTES = 64, 2 << 30


class ClipReward(NamedTuple):
    reward: float
    terms: dict[str, float]
    verdict: dict[str, Any]


class _Waiting(NamedTuple):
    frames: Bytes
    level: Any
    answer: asyncio.Future[ClipReward]


class Batcher:
    def __init__(self, reward: Reward, device: torch.device) -> None:
        self.batches = self.clips = 0
        self._reward, self._device, self._thread = reward, device, ThreadPoolExecutor(1, "vrbench-judge")
        self._waiting: deque[_Waiting] = deque()
        self._working: asyncio.Task[None] | None = None

    def judge(self, frames: Bytes, level: Any) -> asyncio.Future[ClipReward]:
        """`frames` is [T, H, W, 3], and `level` is prepared."""
        self._waiting.append(clip := _Waiting(frames, level, asyncio.get_running_loop().create_future()))
        if not self._working or self._working.done():
            self._working = asyncio.create_task(self._work())
        return clip.answer

    def close(self) -> None:
        self._waiting.clear()
        self._thread.shutdown()

    async def _work(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft()]
            room = BATCH_BYTES - batch[0].frames.size
            while self._waiting and len(batch) < BATCH_CLIPS and (room := room - self._waiting[0].frames.size) >= 0:
                batch.append(self._waiting.popleft())
            outcomes = await asyncio.get_running_loop().run_in_executor(self._thread, self._outcomes, batch)
            self.batches, self.clips = self.batches + 1, self.clips + len(batch)
            for clip, outcome in zip(batch, outcomes, strict=True):
                if clip.answer.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    clip.answer.set_exception(outcome)
                else:
                    clip.answer.set_result(outcome)

    def _outcomes(self, batch: Sequence[_Waiting]) -> Sequence[ClipReward | Exception]:
        """A batch that fails is halved, which finds the clip at fault, or a size that fits the device."""
        try:
            return self._judge(batch)
        except Exception as error:
            if len(batch) == 1:
                return [error]
        return [*self._outcomes(batch[: len(batch) // 2]), *self._outcomes(batch[len(batch) // 2 :])]

    def _judge(self, batch: Sequence[_Waiting]) -> list[ClipReward]:
        clips = [torch.from_numpy(clip.frames).to(self._device) for clip in batch]
        result = self._reward(clips, [clip.level for clip in batch], layout="THWC")
        terms = {name: values.tolist() for name, values in result.terms.items()}
        return [
            ClipReward(reward, {name: values[row] for name, values in terms.items()}, asdict(verdict))
            for row, (reward, verdict) in enumerate(zip(result.reward.tolist(), result.verdicts, strict=True))
        ]
