from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from vrbench.report.statistics import best_of_k, mean_interval, paired, pass_at_k, unpaired

TRIALS = 1500
DESIGNS = {
    "10 single": [1] * 10,
    "6 even": [5] * 6,
    "8 uneven": [1, 1, 2, 3, 5, 8, 13, 21],
    "100 even": [5] * 100,
    "100 uneven": [1, 2, 4, 20] * 25,
}
SCORES = st.lists(st.floats(0, 1), min_size=1, max_size=7)


def coverage(sizes, interval):
    """By true rate. Levels differ widely in how hard they are, so a level's samples are far from independent."""
    random, clusters, shares = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes), []
    for rate in (0.1, 0.3, 0.5):
        hits = 0
        for _ in range(TRIALS):
            chances = random.beta(rate, 1 - rate, len(sizes))[clusters]
            found, truth = interval(random.random((2, len(clusters))), chances, clusters, rate)
            hits += found[1] <= truth <= found[2]
        shares.append(hits / TRIALS)
    return shares


def of_mean(draws, chances, clusters, rate):
    return mean_interval(draws[0] < chances, clusters), rate


def of_difference(draws, chances, clusters, rate):
    return paired(draws[0] < chances, clusters, draws[1] < chances / 2, clusters), rate / 2


@pytest.mark.slow
@pytest.mark.parametrize("interval", [of_mean, of_difference])
@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_cover_about_95_percent(design, interval):
    shares = coverage(DESIGNS[design], interval)
    print(design, interval.__name__, shares)
    assert min(shares) >= 0.92
    # With few levels, a difference's interval errs on the wide side.
    if interval is of_mean or len(DESIGNS[design]) == 100:
        assert np.mean(shares) <= 0.975


def test_ignoring_clusters_would_not():
    def naive(draws, chances, clusters, rate):
        return of_mean(draws, chances, np.arange(len(clusters)), rate)

    assert max(coverage(DESIGNS["100 uneven"], naive)) < 0.8


@pytest.mark.parametrize("wins", [0, 3, 10])
def test_single_samples_give_wilsons_interval_and_copies_add_nothing(wins):
    values, wilson = np.arange(10) < wins, binomtest(wins, 10).proportion_ci(method="wilson")
    for copies in (1, 5):
        assert mean_interval(values.repeat(copies), np.arange(10).repeat(copies))[1:3] == pytest.approx(wilson)


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1), st.integers(0, 4)), min_size=1, max_size=20))
def test_intervals_hold_the_mean_stay_in_range_and_never_collapse(rows):
    a, b, clusters = zip(*rows, strict=True)
    found, change = mean_interval(a, clusters), paired(a, clusters, b, clusters)
    assert 0 <= found.low <= found.mean <= found.high <= 1 and found.low < found.high
    assert -1 <= change.low <= change.mean <= change.high <= 1 and change.low < change.high
    assert (change.p_value < 0.05) == (change.low > 0 or change.high < 0)
    mean, low, high = unpaired(found, mean_interval(b, clusters))
    assert -1 - 1e-9 <= low <= mean <= high <= 1 + 1e-9


def test_only_shared_levels_are_paired():
    found = paired([1, 1, 0, 0], ["x", "x", "y", "z"], [0, 0, 1], ["y", "x", "w"])
    assert (found.mean, found.clusters) == (0.5, 2)
    assert paired([1], ["x"], [0], ["y"]) == (0, -1, 1, 1, 0)


@given(SCORES)
def test_pass_at_k_and_best_of_k_match_brute_force(scores):
    wins = [score > 0.5 for score in scores]
    for k in range(1, len(scores) + 1):
        assert best_of_k(scores, k) == pytest.approx(np.mean([max(some) for some in combinations(scores, k)]))
        assert pass_at_k(len(wins), sum(wins), k) == pytest.approx(np.mean([any(c) for c in combinations(wins, k)]))
