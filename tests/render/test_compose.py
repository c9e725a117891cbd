import numpy as np
import torch
from PIL import Image

from vrbench.render.compose import Scene, compose
from vrbench.render.motion import slide


def picture(tensor):
    return Image.fromarray(tensor.permute(1, 2, 0).numpy())


def test_layers_blend_and_clip_as_in_pillow(device):
    generator = torch.Generator().manual_seed(0)
    background, *sprites = (
        torch.randint(256, shape, generator=generator, dtype=torch.uint8)
        for shape in [(3, 17, 23), (4, 5, 9), (4, 20, 4)]
    )
    corners_xy = torch.randint(-22, 26, (200, 2, 2), generator=generator)
    frames = compose(Scene(background, tuple(sprites)).to(device), corners_xy).cpu()
    for frame, corners in zip(frames, corners_xy.tolist(), strict=True):
        expected = picture(background)
        for sprite, corner in zip(map(picture, sprites), corners, strict=True):
            expected.paste(sprite, tuple(corner), sprite)
        np.testing.assert_array_equal(picture(frame), expected)


def test_slide_truncates_and_lands_on_every_cell():
    assert slide([(1, 1), (1, 0), (2, 0)], 30, 4).tolist() == [
        *([x, 30] for x in (30, 22, 15, 7)),
        *([0, y] for y in (30, 37, 45, 52, 60)),
    ]
