import numpy as np
import torch

from vrbench.report.drawing.path_pictures import BOX_RGB, PLAYER_RGB, SOLUTION_RGB, draw_paths


def test_each_path_lies_at_its_pixels():
    frame = torch.full((3, 400, 600), 255, dtype=torch.uint8)
    path_xy = np.array([[50.0, 50.0], [550.0, 50.0]])
    picture = draw_paths(frame, path_xy, torch.tensor([[50, 50], [50, 350]]), path_xy + np.array([0, 200]))
    assert picture.width == 600
    assert picture.height > 400
    assert [picture.getpixel(xy) for xy in ((300, 50), (50, 150), (300, 250))] == [PLAYER_RGB, SOLUTION_RGB, BOX_RGB]
    assert (frame == 255).all()


def test_a_path_of_one_point_is_marked():
    still_xy = np.array([[16.0, 16.0]])
    pixels = np.array(draw_paths(np.zeros((3, 32, 32), np.uint8), still_xy, still_xy))
    assert pixels[10:22, 10:22].max() > 150
    assert pixels[:6, :6].max() < 30
