import ctypes
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import av
import numpy as np
import pytest
import torch

from tests.support.videos import moving_square
from vrbench.video.decoders import choose_decoders
from vrbench.video.encode import write_video


class StandInFrame(np.ndarray):
    def GetPtrToPlane(self, plane):
        return self.ctypes.data


class StandInDecoder:
    """PyNvVideoCodec's decoder over PyAV: Annex B in, NV12 out, in buffers that the next call overwrites."""

    def __init__(self, library, codec):
        self.library, self.codec = library, av.CodecContext.create(codec, "r")
        self.codec.thread_count = 1
        self.buffers, self.size = [], None

    def Decode(self, data):
        frames = self.codec.decode(av.Packet(ctypes.string_at(data.bsl_data, data.bsl)) if data.bsl else None)
        if not data.bsl:
            self.codec.flush_buffers()
        for buffer in self.buffers:
            buffer.fill(0)
        for index, frame in enumerate(frames):
            self.size = self.size or (frame.width, frame.height)
            planar = frame.reformat(*self.size).to_ndarray().ravel()
            luma, chroma = np.split(planar, [self.size[0] * self.size[1]])
            nv12 = np.concatenate([luma, chroma.reshape(2, -1).T.ravel()]).reshape(-1, self.size[0])
            if index == len(self.buffers):
                self.buffers.append(np.empty_like(nv12).view(StandInFrame))
            self.buffers[index][:] = nv12
        return self.library.tamper(self.buffers[: len(frames)])


class StandInLibrary:
    cudaVideoCodec = SimpleNamespace(H264="h264", HEVC="hevc")

    def __init__(self):
        self.created = 0
        self.tamper = lambda frames: frames

    def PacketData(self):
        return SimpleNamespace(bsl=0, bsl_data=0)

    def CreateDecoder(self, *, gpuid, codec, cudacontext, cudastream, usedevicememory):
        self.created += 1
        return StandInDecoder(self, codec)


@pytest.fixture
def stand_in(monkeypatch):
    """Lets the NVDEC reader run on the CPU. It says nothing about stream ordering."""
    library = StandInLibrary()
    stream = SimpleNamespace(device=torch.device("cpu"), cuda_stream=1, wait_stream=lambda other: None)
    monkeypatch.setitem(sys.modules, "PyNvVideoCodec", library)
    monkeypatch.setattr(torch.cuda, "Stream", lambda device, priority: stream)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: stream)
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda self, stream: None)
    return library


@pytest.fixture(params=["pyav", "decord", "nvdec stand-in", "nvdec"])
def decoders(request):
    name = request.param.split()[0]
    if name == "decord":
        pytest.importorskip("decord")
    if name == "nvdec":
        request.getfixturevalue("cuda" if request.param == "nvdec" else "stand_in")
    chosen = choose_decoders(name, torch.device("cuda" if name == "nvdec" else "cpu"))
    yield chosen
    chosen.close()


@pytest.fixture
def video(tmp_path):
    path = tmp_path / "clip.mp4"
    write_video(path, [moving_square(40)])
    return path
