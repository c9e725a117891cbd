import sys
from itertools import count

import pytest
import torch

from tests.support.videos import encode, moving_square, read_all, read_rgb
from vrbench.errors import InputError
from vrbench.video.decoders import choose_decoders
from vrbench.video.pyav_reader import PyAvReader, read_clip

CPU, CUDA = torch.device("cpu"), torch.device("cuda")


def brighten(frames):
    return [frame + 1 for frame in frames]


def crash(frames):
    raise RuntimeError("out of surfaces")


def test_auto_on_the_cpu_is_pyav():
    assert choose_decoders("auto", CPU).name == "pyav"


@pytest.mark.parametrize(("name", "cause"), [("ffmpeg", "not one of"), ("nvdec", "needs a CUDA device")])
def test_a_choice_that_cannot_work_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        choose_decoders(name, CPU)


def test_missing_libraries_are_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "PyNvVideoCodec", None)
    monkeypatch.setitem(sys.modules, "decord", None)
    assert "PyNvVideoCodec does not load" in choose_decoders("auto", CUDA).reason
    with pytest.raises(InputError, match="decord does not load"):
        choose_decoders("decord", CPU)


@pytest.mark.parametrize(("tamper", "cause"), [(brighten, "first frame differs"), (crash, "out of surfaces")])
def test_auto_takes_nvdec_only_if_it_decodes_correctly(stand_in, tamper, cause):
    assert choose_decoders("auto", CUDA).name == "nvdec+pyav"
    stand_in.tamper = tamper
    chosen = choose_decoders("auto", CUDA)
    assert chosen.name == "pyav"
    assert cause in chosen.reason
    with pytest.raises(InputError, match=cause):
        choose_decoders("nvdec", CUDA)


def test_hardware_decoders_are_reused_unless_left_part_way(stand_in, video):
    decoders = choose_decoders("nvdec", CUDA)
    stand_in.created = 0
    expected = read_all(decoders.open(video))
    abandoned = decoders.open(video)
    read_clip(abandoned, 3)
    abandoned.close()
    assert stand_in.created == 1
    assert torch.equal(read_all(decoders.open(video)), expected)
    assert stand_in.created == 2


@pytest.mark.parametrize("failing_call", [0, 20, 40])
def test_the_cpu_takes_over_when_nvdec_fails(stand_in, video, failing_call):
    decoders, calls = choose_decoders("nvdec", CUDA), count()
    stand_in.tamper = lambda frames: crash(frames) if next(calls) == failing_call else frames
    reader = decoders.open(video)
    assert torch.equal(read_all(reader), read_all(PyAvReader(video)))
    assert (reader.decoder, reader.fallback_reason) == ("pyav", "nvdec failed: out of surfaces")


@pytest.mark.parametrize(("kind", "cause"), [({"codec": "mpeg4"}, "mpeg4"), ({"pixel_format": "yuv444p"}, "yuv444p")])
def test_an_unsuitable_video_goes_to_the_cpu(stand_in, tmp_path, kind, cause):
    reader = choose_decoders("nvdec", CUDA).open(encode(tmp_path / "a.mp4", moving_square(), **kind))
    assert (reader.decoder, len(read_all(reader))) == ("pyav", 20)
    assert cause in reader.fallback_reason


def test_nvdec_is_ordered_with_a_busy_stream(cuda, video):
    decoders = choose_decoders("auto", cuda)
    assert decoders.name == "nvdec+pyav", decoders.reason
    reader = decoders.open(video)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        assert torch.equal(read_all(reader), read_all(PyAvReader(video)))
    assert reader.device.type == "cuda"


def test_decord_runs_beside_cuda_with_any_build(cuda, video):
    reader = choose_decoders("decord", cuda).open(video)
    assert (read_rgb(reader).float() - read_rgb(PyAvReader(video))).abs().mean() < 2
