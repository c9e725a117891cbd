"""Decoding on the GPU's NVDEC engines with PyNvVideoCodec. PyAV reads the packets, and frames stay YUV."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor

from vrbench.errors import InputError
from vrbench.video.encode import write_video
from vrbench.video.fallback import first_line, open_with_fallback
from vrbench.video.nvdec_pool import DecoderPool, HardwareDecoder
from vrbench.video.plain import UnsuitableError, plain_packets
from vrbench.video.pyav_reader import PyAvReader, read_clip
from vrbench.video.reader import VideoReader

TEST_CLIP_SHAPE = (12, 3, 144, 176)


class Nvdec:
    """Opens videos from any thread. Making one raises InputError unless NVDEC decodes a test clip exactly."""

    def __init__(self, device: torch.device) -> None:
        try:
            self._library = import_module("PyNvVideoCodec")
        except (ImportError, RuntimeError) as error:
            raise InputError(f"PyNvVideoCodec does not load: {first_line(error)}") from error
        self._device, self._pool = device, DecoderPool()
        self._decode_test_clip()

    def open(self, path: Path) -> VideoReader:
        return open_with_fallback(path, "nvdec", self._start)

    def close(self) -> None:
        self._pool.clear()

    def _start(self, video: PyAvReader, true_first: Tensor) -> "NvdecSource":
        # A decoder keeps the size and the number of reference frames of its first video.
        kind = video.codec, video.codec_header, video.format.width, video.format.height
        decoder = self._pool.take(kind) or HardwareDecoder(self._library, self._device, video.codec)
        return NvdecSource(video, true_first, decoder, partial(self._pool.give_back, kind))

    def _decode_test_clip(self) -> None:
        noise = torch.randint(256, TEST_CLIP_SHAPE, dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
        with TemporaryDirectory() as folder:
            path = Path(folder, "test.mp4")
            write_video(path, [noise])
            with closing(PyAvReader(path)) as cpu:
                expected = read_clip(cpu, len(noise))
            for _ in ("new decoder", "reused decoder"):
                with closing(self.open(path)) as reader:
                    clip = read_clip(reader, len(noise) + 1).cpu()
                if reader.fallback_reason or not torch.equal(clip, expected):
                    raise InputError(f"on a test clip, {reader.fallback_reason or 'its frames were wrong'}")
        self._pool.clear()


class NvdecSource:
    """A FrameSource. The host waits for the device once, to check the first frame."""

    def __init__(
        self,
        video: PyAvReader,
        true_first: Tensor,
        decoder: HardwareDecoder,
        give_back: Callable[[HardwareDecoder], None],
    ) -> None:
        self.format, self.device = video.format, decoder.stream.device
        self._stream = decoder.stream
        self._decoding = _decode(video, decoder, give_back)
        with torch.cuda.stream(self._stream):
            first = next(self._decoding)
            self._frames: Iterator[Tensor] = chain([first], self._decoding)
            planar = torch.empty_like(true_first)
            if len(first) == self.format.frame_bytes:
                self._split_chroma(first[None].cpu(), planar)
                if torch.equal(planar, true_first):
                    return
        raise UnsuitableError("its first frame differs from the CPU's")

    def read_into(self, out: Tensor) -> int:
        # Gathering on the decoder's stream keeps each copy ahead of the overwrite, and never waits for the caller.
        count = 0
        with torch.cuda.stream(self._stream):
            nv12 = torch.empty_like(out)
            for frame in islice(self._frames, len(out)):
                nv12[count].copy_(frame)
                count += 1
        caller = torch.cuda.current_stream(self.device)
        caller.wait_stream(self._stream)
        nv12.record_stream(caller)
        self._split_chroma(nv12[:count], out[:count])
        return count

    def close(self) -> None:
        self._frames = iter(())
        self._decoding.close()

    def _split_chroma(self, nv12: Tensor, planar: Tensor) -> None:
        luma_bytes = self.format.width * self.format.height
        planar[:, :luma_bytes] = nv12[:, :luma_bytes]
        planar[:, luma_bytes:].unflatten(1, (2, -1)).copy_(nv12[:, luma_bytes:].unflatten(1, (-1, 2)).mT)


def _decode(
    video: PyAvReader, decoder: HardwareDecoder, give_back: Callable[[HardwareDecoder], None]
) -> Generator[Tensor, None, None]:
    """Each frame is valid until the next is asked for. Only a decoder that finished a video cleanly is reused."""
    packet_count = frame_count = 0
    with closing(plain_packets(video)) as packets:
        for packet in chain(packets, [None]):
            frames = decoder.decode(packet)
            packet_count += packet is not None
            frame_count += len(frames)
            if packet is None and frame_count != packet_count:
                raise UnsuitableError(f"its {packet_count} packets gave {frame_count} frames")
            yield from frames
    give_back(decoder)
