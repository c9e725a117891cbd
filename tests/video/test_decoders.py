import gc
import sys
from itertools import count

import av
import pytest
import torch
from av.video.frame import PictureType

from tests.support.videos import encode, moving_square, read_all, read_rgb
from vrbench.errors import InputError
from vrbench.video.decoders import choose_decoders
from vrbench.video.gpu.decord_build import decord_has_cuda
from vrbench.video.gpu.trial_clips import FRAMES, trial_clips
from vrbench.video.reader import PyAvReader, read_clip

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


def test_the_trial_clips_move_and_are_mostly_b_frames():
    with trial_clips() as paths:
        for path in paths:
            with av.open(path) as container:
                assert sum(frame.pict_type == PictureType.B for frame in container.decode()) > FRAMES / 2
        frames = torch.cat([read_all(PyAvReader(path))[1:] for path in paths])
        assert len({PyAvReader(path).codec_header for path in paths}) == 1
    assert len({frame.numpy().tobytes() for frame in frames}) == len(frames)


@pytest.mark.parametrize(("version", "made"), [("2.1.0", 3), ("3.0.0", 1)])
def test_a_version_that_cannot_reuse_decoders_still_decodes(stand_in, video, version, made):
    stand_in.__version__ = version
    decoders = choose_decoders("auto", CUDA)
    assert decoders.name == "nvdec+pyav"
    assert ("a decoder for each video" in decoders.reason) == (made > 1)
    stand_in.created = 0
    for _ in range(3):
        reader = decoders.open(video)
        assert torch.equal(read_all(reader), read_all(PyAvReader(video)))
        assert reader.decoder == "nvdec"
    assert stand_in.created == made


def test_a_call_takes_several_frames_if_the_library_can(stand_in, video):
    def calls(decoders):
        stand_in.calls = 0
        reader = decoders.open(video)
        assert torch.equal(read_all(reader), read_all(PyAvReader(video)))
        assert reader.decoder == "nvdec"
        return stand_in.calls

    assert calls(choose_decoders("nvdec", CUDA)) == 7
    stand_in.tamper = lambda frames: frames[:4]
    limited = choose_decoders("nvdec+pyav", CUDA)
    assert "one frame a call" in limited.reason
    assert calls(limited) == 41


@pytest.mark.slow
@pytest.mark.parametrize("release", ["asked", "memory ran out"])
def test_idle_decoders_are_bounded_by_memory_and_can_be_freed(stand_in, video, release):
    def alive():
        gc.collect()
        return len(stand_in.alive)

    stand_in.free_bytes = 2e9
    decoders = choose_decoders("auto", CUDA)
    for reader in [decoders.open(video) for _ in range(5)]:
        read_all(reader)
    assert alive() == 3
    if release == "asked":
        decoders.free_idle()
    else:
        stand_in.free_bytes, stand_in.tamper = 1e6, crash
        assert decoders.open(video).decoder == "pyav"
    assert alive() == 0


@pytest.fixture
def cuda_build(tmp_path, monkeypatch):
    """The installed decord, passing for a CUDA build."""
    decord = pytest.importorskip("decord")
    (tmp_path / "libdecord.so").write_bytes(b"\x7fELF\0libnvcuvid.so.1\0")
    monkeypatch.setenv("DECORD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setattr("vrbench.video.gpu.decord_reader._started", lambda device: device)
    return decord


def test_auto_does_not_import_a_cpu_build_of_decord(stand_in, monkeypatch):
    monkeypatch.delitem(sys.modules, "decord", raising=False)
    if decord_has_cuda():
        pytest.skip("decord is built with CUDA")
    assert choose_decoders("auto", CUDA).name == "nvdec+pyav"
    assert "decord" not in sys.modules


def test_auto_takes_a_cuda_build_of_decord_only_if_it_works(stand_in, cuda_build, monkeypatch):
    def broken(index):
        raise RuntimeError("no decoder")

    monkeypatch.setattr(cuda_build, "gpu", broken)
    chosen = choose_decoders("auto", CUDA)
    assert chosen.name == "nvdec+pyav"
    assert "does not work on CUDA: no decoder" in chosen.reason
    monkeypatch.setattr(cuda_build, "gpu", lambda index: cuda_build.cpu())
    chosen = choose_decoders("auto", CUDA)
    assert (chosen.name, chosen.on_gpu) == ("decord", True)


@pytest.mark.parametrize("failing_call", [0, 3, 6])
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
    decoders = choose_decoders("nvdec+pyav", cuda)
    assert decoders.name == "nvdec+pyav", decoders.reason
    reader = decoders.open(video)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        assert torch.equal(read_all(reader), read_all(PyAvReader(video)))
    assert reader.device.type == "cuda"


def test_decord_runs_beside_cuda_with_any_build(cuda, video):
    pytest.importorskip("decord")
    reader = choose_decoders("decord", cuda).open(video)
    assert (read_rgb(reader).float() - read_rgb(PyAvReader(video))).abs().mean() < 2
