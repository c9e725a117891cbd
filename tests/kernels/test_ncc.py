import cv2
import numpy as np
import pytest
import torch

from tests.support.kernels import MIXED, TRITON_DEVICE, kernel_form, random_batch, rgb_batch
from vrbench.kernels.frames import BT601, FrameFormat
from vrbench.kernels.ncc import Templates, cpu, follow_templates, plain

BOXES = torch.tensor([[5, 7, 9, 11], [17, 30, 13, 14], [0, 0, 4, 3]])


def opencv_scores(window, template):
    images = (np.ascontiguousarray(image.permute(1, 2, 0).numpy()) for image in (window, template))
    return torch.from_numpy(cv2.matchTemplate(*images, cv2.TM_CCOEFF_NORMED)).double()


def maze_like():
    """Flat floor and wall, and two identical sprites."""
    image = torch.full((3, 70, 90), 255, dtype=torch.uint8)
    image[:, 50:] = torch.tensor([150, 200, 230])[:, None, None]
    image[1:, 22:30, 12:20] = 0
    image[1:, 22:30, 62:70] = 0
    return image


@pytest.mark.parametrize("box", [(10, 20, 12, 12), (30, 2, 12, 12), (30, 44, 15, 9)], ids=["sprite", "flat", "edge"])
@pytest.mark.parametrize("textured", [False, True])
def test_scores_equal_opencvs_flat_windows_included(box, textured, device):
    image = random_batch([(FrameFormat(90, 70), 1)]).rgb(0)[0] if textured else maze_like()
    templates = Templates.cut(rgb_batch([image[None].to(device)]), torch.tensor([box]))
    scores = plain.ncc_scores(image[None].to(device), templates)[0].cpu()
    torch.testing.assert_close(scores, opencv_scores(image, templates.pixels[0].cpu()), atol=1e-3, rtol=0)


def compiled(name):
    if name == "cpu":
        return cpu.follow_templates, "cpu"
    return kernel_form("ncc").follow_templates, TRITON_DEVICE


def assert_equals_twin(follow, frames, boxes, margin):
    arguments = frames, Templates.cut(frames, boxes), boxes[:, :2].to(frames.device), margin
    corners, scores = follow(*arguments)
    expected_corners, expected_scores = plain.follow_templates(*arguments)
    assert corners.tolist() == expected_corners.tolist()
    torch.testing.assert_close(scores, expected_scores, atol=1e-12, rtol=0)
    return corners


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cpu", "triton"])
@pytest.mark.parametrize("margin", [0, 6])
def test_kernel_equals_twin_on_a_mixed_batch(name, margin):
    follow, device = compiled(name)
    assert_equals_twin(follow, random_batch(device=device), BOXES, margin)


@pytest.mark.parametrize("name", ["cpu", "triton"])
def test_first_of_equal_matches_wins_and_a_flat_template_drifts_to_the_corner(name):
    follow, device = compiled(name)
    frames = rgb_batch([maze_like()[None].to(device)] * 2)
    corners = assert_equals_twin(follow, frames, torch.tensor([[60, 20, 12, 12], [56, 2, 12, 12]]), 55)
    assert corners.tolist() == [[[10, 20]], [[1, 0]]]


@pytest.mark.parametrize("name", ["cpu", "triton"])
def test_template_wider_than_a_tile(name):
    follow, device = compiled(name)
    frames = random_batch([(FrameFormat(151, 12, BT601), 2)], device=device)
    assert_equals_twin(follow, frames, torch.tensor([[33, 2, 70, 5]]), 50)


def test_tritons_product_for_cards_without_int8_is_exact_too(monkeypatch):
    follow, device = compiled("triton")
    monkeypatch.setattr("vrbench.kernels.ncc.triton._multiplies_int8", lambda device: False)
    frames = random_batch([(FrameFormat(90, 12), 2)], device=device)
    assert_equals_twin(follow, frames, torch.tensor([[9, 2, 70, 5]]), 6)


@pytest.mark.parametrize("seed", range(25))
def test_pruning_never_loses_the_best_match(seed):
    rng = np.random.default_rng(seed)
    width, height = (int(side) for side in rng.integers(20, 130, 2))
    size = rng.integers(1, [width, height], endpoint=True)
    box = [*rng.integers(0, [width, height] - size, endpoint=True), *size]
    frames = random_batch([(FrameFormat(width, height, BT601 if seed % 2 else None), 4)], seed)
    assert_equals_twin(cpu.follow_templates, frames, torch.tensor([box]), int(rng.integers(0, 60)))


def test_a_row_does_not_depend_on_its_batch(device):
    frames = random_batch(device=device)
    together = follow_templates(frames, Templates.cut(frames, BOXES), BOXES[:, :2].to(device), 8)
    for row in torch.arange(len(MIXED))[:, None]:
        alone = frames.select(row)
        corners, scores = follow_templates(alone, Templates.cut(alone, BOXES[row]), BOXES[row, :2].to(device), 8)
        assert torch.equal(corners, together[0][row])
        assert torch.equal(scores, together[1][row])
