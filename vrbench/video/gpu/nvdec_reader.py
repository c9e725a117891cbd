"""Decoding on the GPU's NVDEC engines with PyNvVideoCodec. PyAV reads the packets, and frames stay YUV."""

from collections.abc import Generator, Hashable, Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path

import torch
from torch import Tensor

from vrbench.errors import InputError
from vrbench.kernels.devices import first_line
from vrbench.video.gpu.fallback import open_with_fallback
from vrbench.video.gpu.memory import gpu_decoder_bytes
from vrbench.video.gpu.nvdec_pool import DecoderPool, HardwareDecoder
from vrbench.video.gpu.plain import UnsuitableError, plain_packets
from vrbench.video.gpu.trial_clips import trial_clips, trial_failure
from vrbench.video.reader import PyAvReader, VideoReader

# Each call into a library hands over the interpreter lock, which the engine needs too, so a call takes several frames.
FRAMES_A_CALL = 8
IDLE_SHARE_OF_FREE_MEMORY = 0.1

Frames = Generator[list[Tensor], None, None]


class Nvdec:
    """Opens videos from any thread. Making one raises InputError unless NVDEC decodes a test clip exactly.

    `concessions` says which faster ways failed that test, and so are not used.
    """

    def __init__(self, device: torch.device) -> None:
        try:
            self._library = import_module("PyNvVideoCodec")
        except (ImportError, OSError, RuntimeError) as error:
            raise InputError(f"PyNvVideoCodec does not load: {first_line(error)}") from error
        self._device, self._frames_a_call = device, FRAMES_A_CALL
        self._pool = DecoderPool(IDLE_SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0])
        self.concessions: list[str] = []
        try:
            self._try_out()
        finally:
            self.free_idle()

    def open(self, path: Path) -> VideoReader:
        return open_with_fallback(path, "nvdec", self._start)

    def free_idle(self) -> None:
        self._pool.clear()

    def _try_out(self) -> None:
        with trial_clips() as (first, second):
            if failure := trial_failure(self.open, first):
                self.concessions.append(f"it takes one frame a call, since with several {failure}")
                self._frames_a_call = 1
                self.free_idle()
                if failure := trial_failure(self.open, first):
                    raise InputError(f"on a test clip, {failure}")
            # At a second video's header, 3.0 tells the driver's parser again how many surfaces it has. 2.1 does not.
            if failure := trial_failure(self.open, second):
                self.concessions.append(f"it makes a decoder for each video, since on reuse {failure}")
                self._pool.gpu_bytes = 0
                self.free_idle()
                if failure := trial_failure(self.open, second):
                    raise InputError(f"on a test clip, {failure}")

    def _start(self, video: PyAvReader, true_first: Tensor) -> "NvdecSource":
        # A decoder keeps the size and the number of reference frames of its first video.
        kind = video.codec, video.codec_header, video.format.width, video.format.height
        with self._making_room(video):
            decoder = self._pool.take(kind) or HardwareDecoder(
                self._library, self._device, video.codec, video.format.frame_bytes
            )
        return NvdecSource(video, true_first, decoder.stream, self._decode(video, decoder, kind))

    def _decode(self, video: PyAvReader, decoder: HardwareDecoder, kind: Hashable) -> Frames:
        """Frames are valid until more are asked for. Only a decoder that finished a video cleanly is reused."""
        packet_count = frame_count = 0
        with self._making_room(video), closing(plain_packets(video, self._frames_a_call)) as packets:
            for packet, count in packets:
                frames = decoder.decode(packet)
                packet_count, frame_count = packet_count + count, frame_count + len(frames)
                if frames:
                    yield frames
            frames = decoder.decode(None)
        if frame_count + len(frames) != packet_count:
            raise UnsuitableError(f"its {packet_count} packets gave {frame_count + len(frames)} frames")
        if frames:
            yield frames
        self._pool.give_back(kind, decoder)

    @contextmanager
    def _making_room(self, video: PyAvReader) -> Iterator[None]:
        """The library's errors don't say when memory ran out, so the driver is asked. The video goes to the CPU."""
        try:
            yield
        except Exception:
            if torch.cuda.mem_get_info(self._device)[0] < 2 * gpu_decoder_bytes(video.format.frame_bytes):
                self.free_idle()
            raise


class NvdecSource:
    """A FrameSource. The host waits for the device once, to check the first frame."""

    def __init__(self, video: PyAvReader, true_first: Tensor, stream: "torch.cuda.Stream", decoding: Frames) -> None:
        self.format, self.device = video.format, stream.device
        self._stream, self._decoding = stream, decoding
        with torch.cuda.stream(stream):
            self._ready = next(decoding)
            first, planar = self._ready[0], torch.empty_like(true_first)
            if len(first) == self.format.frame_bytes:
                self._split_chroma(first[None].cpu(), planar)
                if torch.equal(planar, true_first):
                    return
        raise UnsuitableError("its first frame differs from the CPU's")

    def read_into(self, out: Tensor) -> int:
        # Gathering on the decoder's stream keeps each copy ahead of the overwrite, and never waits for the caller.
        count, wanted = 0, len(out)
        with torch.cuda.stream(self._stream):
            nv12 = torch.empty_like(out)
            while count < wanted and (ready := self._ready or next(self._decoding, [])):
                frames, self._ready = ready[: wanted - count], ready[wanted - count :]
                torch.stack(frames, out=nv12[count : count + len(frames)])
                count += len(frames)
        caller = torch.cuda.current_stream(self.device)
        caller.wait_stream(self._stream)
        nv12.record_stream(caller)
        self._split_chroma(nv12[:count], out[:count])
        return count

    def close(self) -> None:
        self._ready = []
        self._decoding.close()

    def _split_chroma(self, nv12: Tensor, planar: Tensor) -> None:
        luma_bytes = self.format.width * self.format.height
        planar[:, :luma_bytes] = nv12[:, :luma_bytes]
        planar[:, luma_bytes:].unflatten(1, (2, -1)).copy_(nv12[:, luma_bytes:].unflatten(1, (-1, 2)).mT)
