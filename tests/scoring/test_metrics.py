import math
from dataclasses import asdict

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import baseline_metrics
from vrbench.errors import InputError
from vrbench.scoring.metrics import pad_paths, path_metrics

LINE = [(0, 0), (0.5, 0)]
GOAL = (0.5, 0, 0.6, 0.1)
seeds = st.integers(0, 2**32 - 1)


def score(videos, device="cpu", padding=0, threshold=0.05, num_samples=100):
    """Each video is (path, subject, goal, solutions). In the rows returned, `best` counts within the video."""

    def batch(paths):
        tensors = [torch.tensor(np.array(path), dtype=torch.float64, device=device) for path in paths]
        return pad_paths([torch.cat([path, path[-1:].expand(padding, 2)]) for path in tensors])

    paths, subjects, goals, solutions = zip(*videos, strict=True)
    owner = [index for index, own in enumerate(solutions) for _ in own]
    metrics = path_metrics(
        batch(paths),
        batch(subjects),
        torch.tensor(goals, dtype=torch.float64, device=device),
        batch([solution for own in solutions for solution in own]),
        torch.tensor(owner, device=device),
        threshold=threshold,
        num_samples=num_samples,
    )
    rows = [{name: values[index].item() for name, values in asdict(metrics).items()} for index in range(len(videos))]
    return [
        row | {"best": row["best"] - owner.index(index), "sd": None if math.isnan(row["sd"]) else row["sd"]}
        for index, row in enumerate(rows)
    ]


def random_videos(seed):
    """Walks with pauses, some of one point; solutions that share the walk's beginning; goals near its end."""
    rng = np.random.default_rng(seed)

    def walk(start_xy):
        steps = rng.normal(0, 0.03, (rng.integers(0, 20), 2))
        steps[rng.random(len(steps)) < 0.3] = 0
        return np.vstack([start_xy, start_xy[-1] + steps.cumsum(0)])

    videos = []
    for _ in range(rng.integers(1, 6)):
        path = walk(rng.random((1, 2)))
        subject = path if rng.random() < 0.7 else path[::-1] + 0.1
        solutions = [walk(path[: rng.integers(1, len(path) + 1)]) for _ in range(rng.integers(1, 4))]
        solutions += [path] * rng.integers(0, 2)
        corner = subject[-1] - rng.uniform(-0.05, 0.1, 2)
        videos.append((path, subject, (*corner, *(corner + 0.1)), solutions))
    return videos


def test_metrics_match_the_plain_ones(device):
    @given(seeds, st.sampled_from([0.01, 0.05]), st.sampled_from([1, 2, 100, 1000]))
    def check(seed, threshold, num_samples):
        videos, settings = random_videos(seed), {"threshold": threshold, "num_samples": num_samples}
        for video, row in zip(videos, score(videos, device, **settings), strict=True):
            assert row == pytest.approx(baseline_metrics.path_metrics(*video, **settings), abs=1e-7)

    check()


def test_padding_and_batch_change_no_bit(device):
    @given(seeds, st.integers(0, 300))
    def check(seed, padding):
        videos = random_videos(seed)
        assert score(videos, device, padding) == [score([video], device)[0] for video in videos]

    check()


@pytest.mark.parametrize(
    ("path", "solution", "expected"),
    [
        pytest.param(LINE, LINE, (1, 1, 0, 1), id="ends on the goal's edge"),
        pytest.param([(0, 0), (0.25, 0)], LINE, (0.6, 0, None, 0), id="stops halfway"),
        pytest.param([(0, 0), (0.75, 0), (0.5, 0)], LINE, (1, 1, 1, 0), id="overshoots and returns"),
        pytest.param([(0, 0), (0.75, 0)], LINE, (1, 0, None, 0), id="jumps over the goal"),
        pytest.param(LINE, [(0, 0), (0.53, 0)], (1, 1, None, 1), id="shorter than the solution"),
        pytest.param([(0, 0)], LINE, (0.1, 0, None, 0), id="never moves"),
        pytest.param(LINE, [(0, 0)], (1, 1, None, 1), id="solution never moves"),
        pytest.param([(0, 0.2), *LINE], LINE, (0, 1, 0.4, 0), id="starts elsewhere"),
    ],
)
def test_worked_cases(device, path, solution, expected):
    (row,) = score([(path, path, GOAL, [solution])], device)
    assert (row["pr"], row["sr"], row["sd"], row["em"]) == pytest.approx(expected)


def test_first_of_equal_solutions_wins_when_owners_interleave(device):
    paths = pad_paths([torch.tensor(LINE, device=device)] * 2)
    solutions = pad_paths([torch.tensor(path, device=device) for path in ([(0, 0), (0, 0.5)], LINE, LINE, LINE, LINE)])
    goals, owner = torch.tensor([GOAL] * 2, device=device), torch.tensor([1, 0, 1, 0, 1], device=device)
    assert path_metrics(paths, paths, goals, solutions, owner, threshold=0.05, num_samples=9).best.tolist() == [1, 2]


def test_refusals():
    with pytest.raises(ValueError, match="at least one solution"):
        score([(LINE, LINE, GOAL, [LINE]), (LINE, LINE, GOAL, [])])
    with pytest.raises(InputError, match="num_samples=0"):
        score([(LINE, LINE, GOAL, [LINE])], num_samples=0)
    with pytest.raises(ValueError, match="at least one point"):
        pad_paths([torch.zeros(2, 2), torch.zeros(0, 2)])
