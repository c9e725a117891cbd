import cv2
import numpy as np
import pytest
import torch

from vrbench.tracking.robust.shrinking import shrink


@pytest.mark.parametrize("shape", [(330, 330), (128, 128), (192, 300), (96, 130), (192, 288), (80, 200)])
def test_planes_shrink_as_in_opencv(shape):
    random = np.random.default_rng(0)
    noise = 255 * random.random(shape, np.float32)
    planes = np.stack([noise, noise[np.sort(random.integers(20, size=shape[0]))], 0 * noise])
    wanted = [cv2.resize(plane, (96, 96), interpolation=cv2.INTER_AREA) for plane in planes]
    np.testing.assert_allclose(shrink(torch.from_numpy(planes), 96), wanted, atol=1e-4)
