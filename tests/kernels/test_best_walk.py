from random import Random

import numpy as np
import pytest

from tests.support.boards import trapfield
from tests.support.levels import typed_sokoban
from vrbench.games.registry import play
from vrbench.kernels.best_walk import cpu, plain
from vrbench.kernels.best_walk.inputs import Points, Sightings, Tolerances
from vrbench.referee.graph import MoveGraph

LEEWAY = Tolerances(0.92, 0.77, 0.42, 0.42, 0.65, 0.26, 0.1, 0.3, 1.45)
GAMES = {
    "trapfield": lambda: play(trapfield("P..", ".x.", "x.G")),
    "sokoban": lambda: typed_sokoban("#######", "# @$ .#", "#######"),
    "two boxes": lambda: typed_sokoban("#######", "# @$ .#", "###*###"),
}


def wandering(game, random):
    """Noisy sightings of random moves, with gaps, and now and then a leap."""
    states = [game.start]
    for _ in range(8):
        states.append(random.choice(list(game.moves(states[-1]))).state)
    xy = game.motion(states, 30) / game.level.cell_size
    xy += np.random.default_rng(random.getrandbits(32)).normal(0, 0.06, xy.shape)
    xy[random.randrange(10, 30) :, 0] += random.choice((0, 1.3))
    xy[random.randrange(1, 30), random.randrange(xy.shape[1])] = np.nan
    xy[15:, 1:] = xy[15:, :0:-1].copy()
    sways = np.array([random.random() < 0.8 for _ in xy], np.float32)
    allowance, pace, finish = (np.full(30, length, np.float32) for length in (0.81, 0.43, 0.4))
    return Sightings(xy.astype(np.float32), allowance, pace, sways, finish)


@pytest.mark.parametrize("name", GAMES)
def test_kernel_equals_twin_on_a_graph_that_it_grows_itself(name):
    game, outcomes = GAMES[name](), set()
    whole = MoveGraph(game, lambda state: 0)
    whole.explore_nearest(10**6)
    points = Points(*(part[: whole.size] for part in whole.points[:5]), *whole.points[5:])
    for seed in range(12):
        seen, graph = wandering(game, Random(seed)), MoveGraph(game, lambda state: 0)
        walks = cpu.best_walks(graph.points, graph.explore, seen, LEEWAY)
        places, arrival = plain.best_places(points, seen, LEEWAY)
        assert (walks.broken, walks.winning and walks.winning.frames[-1]) == (len(places), arrival)
        ours = walks.whole.points[np.searchsorted(walks.whole.frames, np.arange(walks.broken), "right") - 1]
        np.testing.assert_allclose(graph.points.xy[ours], points.xy[places.numpy()], atol=1e-5)
        outcomes |= {("broken", walks.broken < 30), ("won", arrival is not None)}
    assert len(outcomes) == 4
