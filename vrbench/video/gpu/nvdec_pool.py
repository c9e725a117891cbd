"""Hardware decoders kept for reuse, since making one costs more than decoding a video."""

from collections.abc import Hashable
from threading import Lock
from types import ModuleType

import av
import torch
from torch import Tensor

from vrbench.video.gpu.memory import gpu_decoder_bytes


class HardwareDecoder:
    """One PyNvVideoCodec decoder, and the CUDA stream on which it writes its frames."""

    def __init__(self, library: ModuleType, device: torch.device, codec: str, frame_bytes: int) -> None:
        self.gpu_bytes = gpu_decoder_bytes(frame_bytes)
        # High-priority streams come from a pool of their own, so tracking kernels never queue ahead of a frame.
        self.stream = torch.cuda.Stream(device, priority=-1)
        self._library = library
        self._decoder = library.CreateDecoder(
            gpuid=self.stream.device.index,
            codec=getattr(library.cudaVideoCodec, codec.upper()),
            cudacontext=0,
            cudastream=self.stream.cuda_stream,
            usedevicememory=True,
        )
        self._views: dict[int, Tensor] = {}

    def decode(self, packet: av.Packet | None) -> list[Tensor]:
        """NV12 frames, each uint8 [frame_bytes]. None ends a video. The next call overwrites them, on `stream`."""
        data = self._library.PacketData()
        if packet is not None:
            data.bsl_data, data.bsl = packet.buffer_ptr, packet.size
        frames = []
        for frame in self._decoder.Decode(data):
            # The decoder reuses a few buffers, and wrapping one costs more than looking it up.
            address = frame.GetPtrToPlane(0)
            if address not in self._views:
                self._views[address] = torch.from_dlpack(frame).view(-1)
            frames.append(self._views[address])
        return frames


class DecoderPool:
    """Idle decoders by the kind of video they last decoded. Past `gpu_bytes` the oldest go. Any thread may use it."""

    def __init__(self, gpu_bytes: float) -> None:
        self.gpu_bytes = gpu_bytes
        self._idle: list[tuple[Hashable, HardwareDecoder]] = []
        self._lock = Lock()

    def take(self, kind: Hashable) -> HardwareDecoder | None:
        with self._lock:
            for index, (idle_kind, _) in enumerate(self._idle):
                if idle_kind == kind:
                    return self._idle.pop(index)[1]
        return None

    def give_back(self, kind: Hashable, decoder: HardwareDecoder) -> None:
        with self._lock:
            self._idle.append((kind, decoder))
            excess = sum(idle.gpu_bytes for _, idle in self._idle) - self.gpu_bytes
            while excess > 0:
                excess -= self._idle.pop(0)[1].gpu_bytes

    def clear(self) -> None:
        with self._lock:
            self._idle.clear()
