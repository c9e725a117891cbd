"""The path metrics PR, SR, SD and EM for a batch of videos.

A path is float64 [T,2]: x over the video's width, y over its height. Repeating its last point changes no metric,
which is how paths of different lengths share a batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from vrbench.errors import InputError

EXACT_MATCH_MIN_PR = 0.98
EXACT_MATCH_MAX_SD = 0.1

# Steps are rounded to multiples of this, so their sums are exact in float64 (up to 8,192 frame widths).
# A length then can't depend on the order of summing, which on a GPU changes with the padding and the batch.
_STEP_QUANTUM = 2.0**-40


@dataclass(frozen=True)
class PathMetrics:
    """Tensors [B], each against the video's best solution, whose index is `best`. A null `sd` is NaN."""

    pr: Tensor
    sr: Tensor
    sd: Tensor
    em: Tensor
    score: Tensor
    gt_length: Tensor
    gen_length: Tensor
    best: Tensor


def pad_paths(paths: Sequence[Tensor]) -> Tensor:
    """One or more non-empty paths [t,2] -> float64 [B,T,2], each repeating its last point."""
    counts = torch.tensor([len(path) for path in paths])
    if len(paths) == 0 or counts.min() == 0:
        raise ValueError("pad_paths needs at least one path, and at least one point in each")
    starts = counts.cumsum(0) - counts
    index = starts[:, None] + torch.arange(int(counts.max())).minimum(counts[:, None] - 1)
    points_xy = torch.cat(list(paths)).double()
    return points_xy[index.to(points_xy.device)]


def path_metrics(
    path_xy: Tensor,
    subject_xy: Tensor,
    goal_xyxy: Tensor,
    solution_xy: Tensor,
    owner: Tensor,
    *,
    threshold: float,
    num_samples: int,
) -> PathMetrics:
    """Score B videos against S solutions.

    path_xy [B,T,2] is the player; subject_xy [B,T,2] is what must reach goal_xyxy [B,4]. Solution s of
    solution_xy [S,U,2] belongs to video owner[s] (int64). Every video has one or more, and the first best one counts.
    """
    if num_samples < 1:
        raise InputError(f"num_samples={num_samples} must be at least 1")
    path_xy, solution_xy = path_xy.double(), solution_xy.double()
    path_arc, solution_arc = _arc_lengths(path_xy), _arc_lengths(solution_xy)
    gen_length, gt_length = path_arc[:, -1], solution_arc[:, -1]

    shares = torch.linspace(0, 1, num_samples, dtype=torch.float64).to(gt_length.device)
    sample_arc = gt_length[:, None] * shares
    gap_xy = _points_at(path_xy[owner], path_arc[owner], sample_arc) - _points_at(solution_xy, solution_arc, sample_arc)
    before_first_miss = (_norm(gap_xy) > threshold).cumsum(1) == 0
    # A tensor divisor: CUDA would multiply by a scalar's reciprocal, which can put 98 of 100 just under 0.98.
    pr = before_first_miss.sum(1) / torch.full_like(gt_length, num_samples)

    reached = _reaches(subject_xy.double(), goal_xyxy.double())
    excess = gen_length[owner] / gt_length - 1
    sd = excess.where(reached[owner] & (gt_length > 0) & (excess >= 0), torch.nan)
    penalty = sd.nan_to_num(0.0)
    em = reached[owner] & (pr >= EXACT_MATCH_MIN_PR) & (penalty <= EXACT_MATCH_MAX_SD)
    score = pr - penalty

    best = _first_best(score, owner, len(path_xy))
    return PathMetrics(
        pr=pr[best],
        sr=reached.double(),
        sd=sd[best],
        em=em[best].double(),
        score=score[best],
        gt_length=gt_length[best],
        gen_length=gen_length,
        best=best,
    )


def _norm(vector_xy: Tensor) -> Tensor:
    # Not hypot, whose vectorised and scalar forms may round differently, and so depend on the place in the batch.
    return (vector_xy[..., 0].square() + vector_xy[..., 1].square()).sqrt()


def _arc_lengths(path_xy: Tensor) -> Tensor:
    """[N,T,2] -> [N,T], the distance travelled up to each point."""
    steps = _norm(path_xy.diff(dim=1, prepend=path_xy[:, :1]))
    return ((steps / _STEP_QUANTUM).round() * _STEP_QUANTUM).cumsum(1)


def _points_at(path_xy: Tensor, arc: Tensor, sample_arc: Tensor) -> Tensor:
    """The points [N,K,2] at distances sample_arc [N,K] along each path, staying at its end once it runs out."""
    after = torch.searchsorted(arc, sample_arc, right=True)
    start, end = after - 1, after.clamp(max=arc.shape[1] - 1)
    start_arc = arc.gather(1, start)
    span = arc.gather(1, end) - start_arc
    share = ((sample_arc - start_arc) / span).where(span > 0, 0.0)
    start_xy, end_xy = (path_xy.take_along_dim(index[..., None], dim=1) for index in (start, end))
    return start_xy + share[..., None] * (end_xy - start_xy)


def _reaches(subject_xy: Tensor, goal_xyxy: Tensor) -> Tensor:
    inside = (subject_xy >= goal_xyxy[:, None, :2]) & (subject_xy <= goal_xyxy[:, None, 2:])
    return inside.all(2).any(1)


def _first_best(score: Tensor, owner: Tensor, videos: int) -> Tensor:
    """For each video, the index of its first solution with the highest score."""
    none = len(score)
    highest = score.new_full((videos,), -torch.inf).scatter_reduce(0, owner, score, "amax")
    candidates = torch.arange(none, device=score.device).where(score == highest[owner], none)
    best = owner.new_full((videos,), none).scatter_reduce(0, owner, candidates, "amin")
    if (best == none).any():
        raise ValueError("every video needs at least one solution")
    return best
