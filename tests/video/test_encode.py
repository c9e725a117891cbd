import pytest
import torch

from tests.support.videos import moving_square, read_all, read_rgb
from vrbench.errors import InputError
from vrbench.video.encode import write_i420_video, write_video
from vrbench.video.reader import PyAvReader


def test_the_same_frames_give_the_same_bytes(tmp_path, device):
    clip = moving_square()
    write_video(tmp_path / "a.mp4", [clip])
    write_video(tmp_path / "b.mp4", clip.to(device).split(3))
    assert (tmp_path / "a.mp4").read_bytes() == (tmp_path / "b.mp4").read_bytes()


def test_an_odd_edge_is_repeated(tmp_path):
    write_video(tmp_path / "odd.mp4", [clip := moving_square(5, 95, 63)], fps=16)
    reader = PyAvReader(tmp_path / "odd.mp4")
    padded = torch.nn.functional.pad(clip.float(), (0, 1, 0, 1), mode="replicate")
    error = (read_rgb(reader) - padded).abs()
    assert reader.fps == 16
    assert max(error.mean(), error[..., -1].mean(), error[..., -1, :].mean()) < 4


def test_lossless_yuv_comes_back_exactly(video):
    clip = read_all(PyAvReader(video))
    write_i420_video(video, clip.view(len(clip), -1, 96).numpy(), crf=0)
    assert torch.equal(read_all(PyAvReader(video)), clip)


@pytest.mark.parametrize("chunks", [[], [moving_square(2), moving_square(2, 64)]])
def test_a_failed_write_leaves_the_old_file(video, chunks):
    before = video.read_bytes()
    with pytest.raises(InputError, match=video.name):
        write_video(video, chunks)
    assert video.read_bytes() == before
    assert list(video.parent.iterdir()) == [video]
