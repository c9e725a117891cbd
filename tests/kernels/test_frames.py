import av
import cv2
import torch

from tests.support.kernels import MIXED, random_batch
from vrbench.kernels.frames import BT601, FrameFormat, crop_rgb, to_grey, to_rgb


def test_colour_and_grey_are_opencvs_on_a_real_video(shared):
    path = shared / "real/outputs/veo-3.1/maze/1/hard_0001.mp4"
    with av.open(path) as container:
        frame = next(container.decode(video=0))
    rgb = to_rgb(torch.from_numpy(frame.to_ndarray()).view(1, -1), FrameFormat(frame.width, frame.height, BT601))[0]
    bgr = cv2.VideoCapture(str(path)).read()[1]
    # FFmpeg rounds differently on other processors than x86.
    assert (rgb.flip(0).permute(1, 2, 0).int() - torch.from_numpy(bgr)).abs().max() <= 3
    assert (to_grey(rgb).numpy() == cv2.cvtColor(rgb.permute(1, 2, 0).numpy(), cv2.COLOR_RGB2GRAY)).all()


def test_crop_equals_a_slice_of_the_whole_frame(device):
    frames = random_batch(device=device)
    crops = crop_rgb(frames, 2, torch.tensor([[3, 5]] * len(MIXED), device=device), 20, 17)
    for row, crop in enumerate(crops):
        assert torch.equal(crop, frames.rgb(row)[2, :, 5:22, 3:23])
