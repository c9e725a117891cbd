"""What the CPU's search skips, by bounds or by what it remembers, changes no result."""

from unittest.mock import Mock

import cv2
import numpy as np
import pytest
import torch

from tests.support.kernels import BT709_FULL, rgb_batch
from vrbench.kernels.frames import BT601, FrameBatch, FrameFormat
from vrbench.kernels.ncc import Templates, cpu, cpu_search, plain
from vrbench.tracking.ncc import NccTracker

FRAMES = 24


def ground(rng, width, height):
    kind = rng.choice(["flat", "faint", "tiled", "smooth", "extreme"])
    if kind == "tiled":
        return np.tile(rng.integers(0, 256, (8, 8, 3)), (height // 8 + 1, width // 8 + 1, 1))[:height, :width]
    if kind == "smooth":
        return cv2.resize(rng.uniform(0, 255, (9, 9, 3)), (width, height)).astype(int)
    if kind == "extreme":
        return 255 * cv2.resize(rng.integers(0, 2, (7, 7), np.uint8), (width, height))[..., None].repeat(3, 2).astype(
            int
        )
    return rng.integers(0, 255, 3) + rng.integers(0, 1 + (kind == "faint"), (height, width, 3))


def eventful_clip(rng, width, height, side):
    """A sprite that rests, walks, leaps, fades and is cloned, on ground that flickers. Returns it with its box."""
    scene = ground(rng, width, height)
    sprite = cv2.resize(rng.uniform(0, 255, (4, 4, 3)), (side, side)).astype(int)
    room_xy = np.array([width, height]) - side
    xy, opacity, pictures = rng.integers(0, room_xy + 1), 1.0, []
    box = [*xy, side, side]
    for _ in range(FRAMES):
        picture = scene.copy()
        under = picture[xy[1] : xy[1] + side, xy[0] : xy[0] + side]
        under += (opacity * (sprite - under)).astype(int)
        pictures.append(picture.clip(0, 255).astype(np.uint8))
        event = rng.choice(["rest", "walk", "walk", "leap", "fade", "clone", "speck", "flicker", "brighten"])
        x, y = rng.integers(0, room_xy + 1)
        if event in ("walk", "leap"):
            xy = (xy + rng.integers(-1, 2, 2) * rng.integers(1, 4 if event == "walk" else 40)).clip(0, room_xy)
        elif event == "fade":
            opacity = rng.choice([0, 0.2, 0.9, 1])
        elif event == "clone":
            scene[y : y + side, x : x + side] = sprite
        elif event == "speck":
            scene[rng.integers(height), rng.integers(width)] += rng.choice([1, 100])
        elif event == "flicker":
            scene += rng.integers(-1, 2, scene.shape)
        elif event == "brighten":
            scene += 3
    return pictures, box


def eventful_batch(seed, sides=(3, 40)):
    rng = np.random.default_rng(seed)
    side = int(rng.integers(*sides))
    width, height = (2 * int(half) for half in rng.integers(side // 2 + 1, side // 2 + 90, 2))
    pictures, box = eventful_clip(rng, width, height, side)
    matrix = (None, BT601, BT709_FULL)[seed % 3]
    planes = [cv2.cvtColor(one, cv2.COLOR_RGB2YUV_I420) if matrix else one.transpose(2, 0, 1) for one in pictures]
    frames = FrameBatch.pack([torch.from_numpy(np.stack(planes))], [FrameFormat(width, height, matrix)])
    return frames, torch.tensor([box]), int(rng.choice([0, 3, 20, 50])), rng


def follow_in_runs(frames, templates, corner_xy, margin, starts):
    runs = []
    for start, stop in zip(starts, [*starts[1:], frames.length], strict=True):
        runs.append(cpu.follow_templates(frames.part(start, stop), templates, corner_xy, margin))
        corner_xy = runs[-1][0][:, -1]
    return [torch.cat(parts, dim=1) for parts in zip(*runs, strict=True)]


def assert_same(found, expected):
    assert found[0].tolist() == expected[0].tolist()
    # torch's square root can be one bit off the correctly rounded one.
    torch.testing.assert_close(found[1], expected[1], atol=1e-15, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "sides"), [(seed, (3, 40) if seed < 46 else (36, 160)) for seed in range(60)])
def test_any_cut_into_runs_gives_the_twins_matches(seed, sides, monkeypatch):
    frames, boxes, margin, rng = eventful_batch(seed, sides)
    expected = plain.follow_templates(frames, Templates.cut(frames, boxes), boxes[:, :2], margin)
    monkeypatch.setattr(plain, "match_frame", lambda *_: pytest.fail("fell back to the twin"))
    whole = cpu.follow_templates(frames, Templates.cut(frames, boxes), boxes[:, :2], margin)
    assert_same(whole, expected)
    starts = [0, *sorted(rng.choice(range(1, FRAMES), 5, replace=False).tolist())]
    in_runs = follow_in_runs(frames, Templates.cut(frames, boxes), boxes[:, :2], margin, starts)
    assert all(map(torch.equal, in_runs, whole))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 140))
def test_what_is_remembered_bounds_every_corner(seed):
    frames, boxes, margin, _ = eventful_batch(seed, (3, 40) if seed < 128 else (36, 110))
    templates, corner_xy = Templates.cut(frames, boxes), boxes[:, :2]
    for index in range(FRAMES):
        run = frames.part(index, index + 1)
        corner_xy = cpu.follow_templates(run, templates, corner_xy, margin)[0][:, 0]
        ((_, memory),) = templates.kept[0].values()
        x, y, left, top, right, bottom = memory.place[: cpu_search.BOTTOM + 1]
        scores = plain.ncc_scores(run.rgb(0), templates)[0, top : bottom + 1, left : right + 1].numpy()
        assert (memory.bounds[top - y : bottom + 1 - y, left - x : right + 1 - x] >= scores).all()


@pytest.mark.parametrize("seed", range(200, 206))
def test_templates_serve_again_for_other_frames_places_and_margins(seed):
    frames, boxes, _, rng = eventful_batch(seed)
    templates = Templates.cut(frames, boxes)
    room_xy = (frames.host_size_xy - boxes[:, 2:]).numpy()
    for margin in 9, 9, 9, 30, 30, 9:
        start = int(rng.integers(FRAMES - 2))
        arguments = frames.part(start, start + 2), templates, torch.from_numpy(rng.integers(0, room_xy + 1)), margin
        assert_same(cpu.follow_templates(*arguments), plain.follow_templates(*arguments))


@pytest.mark.parametrize(("side", "width", "left_to_twin"), [(295, 310, 0), (296, 310, 4), (200, 600, 3)])
def test_the_twin_takes_only_templates_too_large_and_frames_too_costly(side, width, left_to_twin, monkeypatch):
    noise = torch.randint(2, (3, 1, width, width), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)
    # No bound helps on white noise. On the blank frame, the search takes over again.
    noise[2] = 0
    frames, boxes = rgb_batch([255 * noise.expand(-1, 3, -1, -1)[[0, 1, 2, 0]]]), torch.tensor([[4, 9, side, side]])
    arguments = frames, Templates.cut(frames, boxes), boxes[:, :2], 0
    expected = plain.follow_templates(*arguments)
    monkeypatch.setattr(plain, "match_frame", spy := Mock(wraps=plain.match_frame))
    assert_same(cpu.follow_templates(*arguments), expected)
    assert spy.call_count == left_to_twin


def test_rows_keep_their_own_memory_as_others_join_and_leave():
    (first, first_box, *_), (second, second_box, *_) = eventful_batch(300), eventful_batch(303)
    alone = NccTracker()
    alone.add(second, second_box)
    expected, tracker = alone.advance(second)[0], NccTracker()
    tracker.add(first, first_box)
    tracker.advance(first.part(0, 8))
    tracker.add(second, second_box)
    early = tracker.advance(rgb_batch([first.rgb(0)[8:16], second.rgb(0)[:8]]))[0][1:]
    tracker.keep(torch.tensor([1]))
    assert torch.equal(torch.cat([early, tracker.advance(second.part(8, FRAMES))[0]], dim=1), expected)
