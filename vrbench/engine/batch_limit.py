"""How many videos an engine may hold: as many as fit in free memory, and fewer once it has run out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import psutil
import torch

from vrbench.engine.open_video import run_frames
from vrbench.kernels.watch.memory import working_bytes
from vrbench.video.gpu.memory import DECODER_BASE_BYTES, DECODER_FRAMES

MAX_GPU_BATCH = 128
SHARE_OF_FREE_MEMORY = 0.5
# A video's size is known only once it is open, so only this many are taken on trust.
MAX_UNOPENED = 32
# Videos that must go by after memory ran out, before the batch doubles again.
CALM_VIDEOS = 512
# On the GPU a run is being read, waiting, and packed. Pinned memory is rounded up to a power of two.
GPU_RUNS, HOST_RUNS = 3, 2
# A decoder's frames. On the GPU they also stand for what trackers keep, so they count with any decoder.
GPU_FRAMES, HOST_FRAMES = DECODER_FRAMES, 16


@dataclass
class BatchLimit:
    most: int
    gpu_bytes: float = math.inf
    host_bytes: float = math.inf
    decoder_bytes: int = 0  # what each video's decoder takes on the GPU beside its frames
    videos: int = field(init=False)
    _calm: int = field(init=False, default=0)

    def __post_init__(self) -> None:
        self.videos = self.most

    @classmethod
    def choose(cls, batch_size: int, device: torch.device, *, decodes_on_gpu: bool = False) -> "BatchLimit":
        """With 0, a CPU thread takes one video, whose frames then stay in its cache, and a GPU takes what fits."""
        if batch_size or device.type != "cuda":
            return cls(batch_size or 1)
        free = torch.cuda.mem_get_info(device)[0], psutil.virtual_memory().available
        gpu_bytes, host_bytes = (SHARE_OF_FREE_MEMORY * size for size in free)
        return cls(MAX_GPU_BATCH, gpu_bytes, host_bytes, DECODER_BASE_BYTES * decodes_on_gpu)

    def has_room(self, frame_bytes: Sequence[int | None]) -> bool:
        """For one more video beside these. It, and those not open yet (None), count as the largest that is open."""
        if not frame_bytes:
            return True
        if len(frame_bytes) >= self.videos or frame_bytes.count(None) >= MAX_UNOPENED:
            return False
        largest = max(size or 1 for size in frame_bytes)
        sizes = [size or largest for size in (*frame_bytes, None)]
        lengths = {size: run_frames(size, ahead=True) for size in set(sizes)}
        rows, frames, runs = len(sizes), sum(sizes), sum(size * lengths[size] for size in sizes)
        # The robust tracker takes the most, and pads every row to the longest.
        tracking = working_bytes(rows, rows * max(lengths.values()), runs)
        return (
            GPU_RUNS * runs + tracking + GPU_FRAMES * frames + self.decoder_bytes * rows <= self.gpu_bytes
            and HOST_RUNS * runs + HOST_FRAMES * frames <= self.host_bytes
        )

    def halve(self, held: int) -> None:
        """Memory ran out with `held` videos."""
        self.videos, self._calm = max(held // 2, 1), 0

    def restore(self) -> None:
        self.videos = self.most

    def count_new_video(self) -> None:
        self._calm += 1
        if self._calm == CALM_VIDEOS:
            self.videos, self._calm = min(2 * self.videos, self.most), 0
