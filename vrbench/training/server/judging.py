"""One request's clips, through decoding, preparing and the batcher."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from vrbench.errors import InputError
from vrbench.games.filming import solution_clip
from vrbench.games.registry import play
from vrbench.generation.levels import generate_levels
from vrbench.render.look import Look
from vrbench.render.skins import find_skin
from vrbench.scoring.reward import Reward
from vrbench.training.level_ids import LevelSource
from vrbench.training.server.batcher import Batcher, ClipReward
from vrbench.training.server.bodies import UploadedClip
from vrbench.training.server.decoders import DECODERS, Decoders
from vrbench.training.server.levels import CostlyLevelError, ServerLevels
from vrbench.training.server.settings import Limits, Refusal
from vrbench.training.server.uploads import Bytes

# A request prepares one level at a time. Costly states have one thread apart, which bounds their memory too.
PREPARING_THREADS = 4
# Levels that one request holds before it waits for their clips.
LEVELS_HELD = 16


class Judging:
    def __init__(self, source: LevelSource, device: torch.device, limits: Limits) -> None:
        self._reward = Reward(preset="train", courts_kept=0)
        self.batcher, self.levels = Batcher(self._reward, device), ServerLevels(source, self._reward)
        self.decoders, self.threads = Decoders(limits), ThreadPoolExecutor(PREPARING_THREADS, "vrbench-prepare")
        self.slow_thread = ThreadPoolExecutor(1, "vrbench-prepare-costly")

    async def warm_up(self) -> None:
        """Kernels are loaded, and a GPU's graph is recorded, before any trainer waits."""
        game = play(next(generate_levels("maze", "easy", 1)))
        clip = solution_clip(game, find_skin(game.skin_spec, "plain"), Look((128, 128)))
        frames = clip.permute(0, 2, 3, 1).contiguous().numpy()
        await self.batcher.judge(frames, self._reward.prepare(game.level, clip[0]))
        self.batcher.batches = self.batcher.clips = 0

    async def judge(self, clips: Sequence[UploadedClip], is_wanted: Callable[[], bool]) -> list[ClipReward]:
        """It returns or raises only once no clip is in use, so that their memory can be given to the next request."""
        request = _Request(self, is_wanted)
        raw = {row: clip for row, clip in enumerate(clips) if clip.is_raw}
        # The consumers share one iterator. Leaving a decoder free keeps a request of slow videos from holding up all.
        encoded = ((row, clip) for row, clip in enumerate(clips) if row not in raw)
        consumers = [request.judge_raw(raw), *(request.judge_encoded(encoded) for _ in range(DECODERS - 1))]
        for failure in await asyncio.gather(*consumers, return_exceptions=True):
            if failure and not isinstance(failure, _Abandoned):
                raise failure
        if len(request.judged) < len(clips):
            raise Refusal(408, "the client has gone")
        return [request.judged[row] for row in range(len(clips))]

    def close(self) -> None:
        for threads in (self.threads, self.slow_thread):
            threads.shutdown(cancel_futures=True)
        for part in (self.decoders, self.batcher, self.levels):
            part.close()


class _Abandoned(Exception):
    """Another of the request's clips has failed, or its client has gone."""


class _Request:
    def __init__(self, judging: Judging, is_wanted: Callable[[], bool]) -> None:
        self.judged: dict[int, ClipReward] = {}
        self._judging, self._is_wanted, self._failed = judging, is_wanted, False
        self._last: tuple[UploadedClip, Any] | None = None
        self._preparing = asyncio.Lock()

    async def judge_raw(self, clips: dict[int, UploadedClip]) -> None:
        ready: dict[int, tuple[Bytes, Any]] = {}
        for row, clip in clips.items():
            assert not isinstance(clip.frames, list)
            with self._working_on(row):
                ready[row] = clip.frames, await self._prepared(clip, clip.frames)
            if len({id(level) for _, level in ready.values()}) == LEVELS_HELD:
                await self._judge_together(ready)
                ready = {}
        await self._judge_together(ready)

    async def judge_encoded(self, clips: Iterator[tuple[int, UploadedClip]]) -> None:
        for row, clip in clips:
            with self._working_on(row):
                async with self._judging.decoders.frames(clip.frames) as frames:
                    self.judged[row] = await self._judging.batcher.judge(frames, await self._prepared(clip, frames))

    async def _judge_together(self, ready: dict[int, tuple[Bytes, Any]]) -> None:
        answers = {row: self._judging.batcher.judge(*clip) for row, clip in ready.items()}
        await asyncio.gather(*answers.values(), return_exceptions=True)
        for row, answer in answers.items():
            with self._working_on(row):
                self.judged[row] = answer.result()

    async def _prepared(self, clip: UploadedClip, frames: Bytes) -> Any:
        async with self._preparing:
            if self._last and _alike(self._last[0], clip):
                return self._last[1]
            prepare = partial(self._judging.levels.prepare, clip.level, clip.picture, frames[0])
            run = asyncio.get_running_loop().run_in_executor
            try:
                prepared, for_any_frames = await run(self._judging.threads, partial(prepare, cheap_only=True))
            except CostlyLevelError:
                prepared, for_any_frames = await run(self._judging.slow_thread, partial(prepare, cheap_only=False))
            self._last = (clip, prepared) if for_any_frames else None
            return prepared

    @contextmanager
    def _working_on(self, row: int) -> Iterator[None]:
        if self._failed or not self._is_wanted():
            raise _Abandoned
        try:
            yield
        except Exception as error:
            self._failed = True
            if isinstance(error, InputError):
                raise ClipError(row, str(error)) from error
            raise


class ClipError(InputError):
    def __init__(self, row: int, cause: str) -> None:
        super().__init__(f"clip {row}: {cause}")
        self.row = row


def _alike(one: UploadedClip, other: UploadedClip) -> bool:
    """A group's samples follow each other, with one level and one picture."""
    files = isinstance(one.picture, bytes) and isinstance(other.picture, bytes)
    return one.level == other.level and (one.picture is other.picture or (files and one.picture == other.picture))
