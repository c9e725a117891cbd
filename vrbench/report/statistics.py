"""95% intervals for scores from 0 to 1 that come in clusters, paired differences, pass@K and best-of-K."""

from math import comb, sqrt
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Z = 1.959963984540054  # the normal distribution's 97.5th percentile
# A few clusters can agree by chance, so the spread is estimated as if this many more had differed as far as can be.
PRIOR_CLUSTERS = 2.0


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    count: int  # type: ignore[assignment]
    clusters: int


class Difference(NamedTuple):
    mean: float
    low: float
    high: float
    p_value: float
    clusters: int


def mean_interval(values: ArrayLike, clusters: ArrayLike, units: ArrayLike | None = None) -> Estimate:
    """Wilson's interval at the effective sample size, for `values` [N] in [0, 1] with cluster labels [N].

    Values with one label in `units` [N] are of one cluster, and together weigh as much as any other unit.
    """
    scores = np.asarray(values, float)
    count, binary = len(scores), not np.any(scores % 1)
    if not count:
        raise ValueError("a mean needs at least one value")
    if units is not None:
        scores, clusters = unit_scores(scores, clusters, units)
    _, means, sizes = _cluster_means(scores, clusters)
    mean, weights = fmean(scores), sizes / len(scores)
    # The effective size if all of a cluster's values were one and the same (Kish), which is the least it can be.
    size = 1 / float(weights @ weights)
    if len(sizes) > 1 and 0 < mean < 1:
        variance = float(np.sum((weights * (means - mean)) ** 2 / (1 - weights)))
        share_of_worst = min(variance * (size - 1) / (mean * (1 - mean)), 1)
        # Near 0 or 1, only the few clusters that differ from the rest tell of the spread.
        telling = (size - 1) * 4 * mean * (1 - mean)
        size *= (telling + PRIOR_CLUSTERS) / (telling * share_of_worst + PRIOR_CLUSTERS)
        if binary:
            size = min(size, count)
    centre = (size * mean + Z**2 / 2) / (size + Z**2)
    half = Z * sqrt(size * mean * (1 - mean) + Z**2 / 4) / (size + Z**2)
    return Estimate(mean, min(max(centre - half, 0.0), mean), max(min(centre + half, 1.0), mean), count, len(sizes))


def paired(a: ArrayLike, a_clusters: ArrayLike, b: ArrayLike, b_clusters: ArrayLike) -> Difference:
    """a − b over the clusters that both have, each with the same weight. With none, 0 within [-1, 1]."""
    a_labels, a_means, _ = _cluster_means(a, a_clusters)
    b_labels, b_means, _ = _cluster_means(b, b_clusters)
    _, in_a, in_b = np.intersect1d(a_labels, b_labels, assume_unique=True, return_indices=True)
    differences, shared = a_means[in_a] - b_means[in_b], len(in_a)
    if not shared:
        return Difference(0.0, -1.0, 1.0, 1.0, 0)
    from scipy.special import stdtr, stdtrit

    # Agresti and Min's adjustment: half a win, half a loss and one tie keep it honest where few clusters differ.
    mean, size = float(differences.mean()), shared + 2
    centre = float(differences.sum()) / size
    error = sqrt(((float(differences @ differences) + 1) / size - centre**2) / size)
    half = float(stdtrit(size - 1, 0.975)) * error
    low, high = max(min(centre - half, mean), -1.0), min(max(centre + half, mean), 1.0)
    return Difference(mean, low, high, float(2 * stdtr(size - 1, -abs(centre) / error)), shared)


def unpaired(a: Estimate, b: Estimate) -> tuple[float, float, float]:
    """a − b with its interval, for means over different levels (Newcombe's method)."""
    mean = a.mean - b.mean
    below, above = np.hypot(a.mean - a.low, b.high - b.mean), np.hypot(a.high - a.mean, b.mean - b.low)
    return mean, mean - float(below), mean + float(above)


def pass_at_k(samples: ArrayLike, successes: ArrayLike, k: int) -> NDArray[np.float64]:
    """For each level, the chance that `k` of its `samples`, drawn without replacement, include a success."""
    total, failures = np.asarray(samples, float), np.subtract(samples, successes, dtype=float)
    if k < 1 or (total < k).any():
        raise ValueError(f"k={k} must be from 1 to the fewest samples of a level")
    drawn = np.arange(k)
    return np.asarray(1 - np.prod((failures[..., None] - drawn).clip(0) / (total[..., None] - drawn), axis=-1))


def best_of_k(scores: ArrayLike, k: int) -> NDArray[np.float64]:
    """The highest of `k` scores, averaged over every choice of `k` from `scores` [..., samples]: [...]."""
    ranked = np.sort(np.asarray(scores, float), axis=-1)
    samples = ranked.shape[-1]
    if not 1 <= k <= samples:
        raise ValueError(f"k={k} must be from 1 to the {samples} samples")
    choices = comb(samples, k)
    best = ranked @ np.array([comb(worse, k - 1) / choices for worse in range(samples)])
    return np.asarray(np.clip(best, ranked[..., 0], ranked[..., -1]))


def group_means(values: ArrayLike, groups: ArrayLike) -> np.ndarray:
    """In the order of the groups' labels."""
    return _cluster_means(values, groups)[1]


def unit_scores(values: ArrayLike, clusters: ArrayLike, units: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's mean and cluster."""
    return group_means(values, units), np.asarray(clusters)[np.unique(np.asarray(units), return_index=True)[1]]


def _cluster_means(values: ArrayLike, clusters: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    labels, index, sizes = np.unique(np.asarray(clusters), return_inverse=True, return_counts=True)
    return labels, np.bincount(index, np.asarray(values, float), len(labels)) / sizes, sizes
