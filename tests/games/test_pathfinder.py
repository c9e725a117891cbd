import math
from dataclasses import replace
from itertools import combinations, pairwise
from random import Random

import av
import numpy as np
import pytest
from PIL import Image
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from vrbench.errors import InputError
from vrbench.games.filming import picture
from vrbench.games.pathfinder.game import Pathfinder
from vrbench.games.pathfinder.roads import curve
from vrbench.games.registry import game_params, load_game
from vrbench.levels.level import Box, Entity, Level
from vrbench.levels.state_file import write_level
from vrbench.render.skin import Skin

DIFFICULTIES = ("easy", "medium", "hard")
SAMPLES = [("1", "easy"), ("2", "medium"), ("3", "hard")]
FLAT = Skin(
    "flat", {name: Image.new("RGBA", (7, 7), c) for name, c in {"road": "white", "start": "lime", "end": "red"}.items()}
)


def generated(difficulty, seed, **options):
    return Pathfinder(Pathfinder.generate(game_params("pathfinder", difficulty, **options), Random(seed)))


def level_of(roads, start, end, width=20, side=400):
    def entity(point):
        x, y = map(int, point)
        return Entity(Box(x - width // 2, y - width // 2, width, width), (x, y))

    metadata = {"segments": roads, "start_point": start, "end_point": end, "road_width": width}
    return Level("pathfinder", entity(start), entity(end), width, side, side, metadata=metadata)


def actions(game):
    return [move.action for move in game.solution.route()]


def test_the_route_is_shortest_by_drawn_length_not_by_roads_or_chords():
    start, middle, end = [50, 200], [200, 230], [350, 200]
    game = Pathfinder(level_of([[start, [200, -100], end], [middle, start], [middle, end]], start, end))
    assert actions(game) == ["A", "goal"]
    assert game.solution.length == pytest.approx(2 * math.dist(start, middle))
    assert game.step(game.step(game.start, "A"), "start") == game.start
    assert game.step(game.start, "B") is None


def test_parallel_roads_are_all_ground_but_the_shortest_is_travelled():
    start, end = [50, 200], [350, 200]
    roads = [[start, [50, 20], [350, 20], end], [end, [200, 260], start], [start, [0, 380], [150, 380], start]]
    game = Pathfinder(level_of(roads, start, end))
    (move,) = game.moves(game.start)
    trace = game.trace(game.start, move.state)[:, 0]
    assert trace[[0, len(trace) // 2, -1]].tolist() == [start, [200, 230], end]
    assert np.linalg.norm(np.diff(trace, axis=0), axis=1).sum() == pytest.approx(move.cost)
    assert game.ground().walkable[[65, 230, 150], 200].tolist() == [True, True, False]


def test_labels_run_left_to_right_and_a_node_under_an_icon_comes_last():
    points = [[10, 50], [12, 50], *([20 + 10 * index, 50] for index in range(29))]
    game = Pathfinder(level_of([list(pair) for pair in pairwise(points)], points[0], points[-1]))
    assert actions(game) == ["AC", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ", "AA", "AB", "goal"]


def test_a_goal_on_another_island_is_unsolvable():
    game = Pathfinder(level_of([[[20, 20], [90, 20]], [[20, 90], [90, 90]]], [20, 20], [90, 90]))
    assert not game.solution.solvable
    assert game.motion(game.solution.states(), 3).tolist() == [[[20, 20]]] * 3


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("segments", []),
        ("segments", [[[20, 20]]]),
        ("segments", [[[20, 20], [math.nan, 0], [90, 20]]]),
        ("segments", [[[20, 20], *[[60000, 0], [-60000, 0]] * 20, [90, 20]]]),
        ("start_point", [21, 20]),
        ("start_point", [90, 20]),
        ("end_point", None),
        ("road_width", 0),
    ],
)
def test_a_bad_state_file_is_refused_by_file_and_field(tmp_path, field, value):
    level = level_of([[[20, 20], [90, 20]]], [20, 20], [90, 20])
    write_level(replace(level, metadata=level.metadata | {field: value}), tmp_path / "bad.json")
    with pytest.raises(InputError, match=rf"bad\.json: .*metadata\.{field}"):
        load_game(tmp_path / "bad.json")


@pytest.mark.parametrize("difficulty", DIFFICULTIES)
def test_the_stored_route_is_the_shortest_and_follows_the_stored_roads(difficulty):
    for seed in range(20):
        game = generated(difficulty, seed)
        stored, node_at = game.level.metadata, game.road_map.node_at
        lengths = np.zeros((len(node_at), len(node_at)))
        for road in stored["segments"]:
            length = np.linalg.norm(np.diff(curve(road, 400), axis=0), axis=1).sum()
            lengths[node_at[tuple(road[0])], node_at[tuple(road[-1])]] = length
        assert game.solution.length == pytest.approx(dijkstra(lengths, False, game.start)[game.goal], rel=1e-4)
        assert stored["solution_path"] == game.nodes_xy[game.solution.states()].tolist()
        for index, ends in zip(stored["solution_segments"], pairwise(stored["solution_path"]), strict=True):
            assert sorted(stored["segments"][index][::2]) == sorted(ends)


@pytest.mark.parametrize("size", [256, 1024, 1400])
@pytest.mark.parametrize("difficulty", DIFFICULTIES)
def test_default_roads_are_long_enough_to_see_and_touch_only_at_junctions(difficulty, size):
    for seed in range(6):
        game = generated(difficulty, seed, size=size)
        assert game.level.width == game.level.height == size
        assert pdist(game.nodes_xy).min() >= 1.5 * game.road_width
        roads = [(KDTree(curve(road, 64)), {road[0], road[-1]}) for road in game.road_map.roads]
        for (line, ends), (other_line, other_ends) in combinations(roads, 2):
            assert ends & other_ends or not line.count_neighbors(other_line, 1.1 * game.road_width)


@pytest.mark.parametrize(("difficulty", "nodes", "least_route"), [("easy", 8, 4), ("medium", 21, 6), ("hard", 41, 7)])
def test_the_published_preset_has_the_published_node_counts(difficulty, nodes, least_route):
    games = [generated(difficulty, seed, preset="published") for seed in range(60)]
    assert np.median([len(game.nodes_xy) for game in games]) == pytest.approx(nodes, abs=1)
    assert min(len(game.level.metadata["solution_path"]) for game in games) == least_route


@pytest.mark.parametrize("matrix", [[[0, -1], [1, 0]], [[-1, 0], [0, 1]], [[0, 1], [1, 0]], [[-1, 0], [0, -1]]])
def test_the_fingerprint_ignores_turns_mirrors_and_the_order_of_roads(matrix):
    def moved(point):
        return (np.dot(matrix, np.subtract(point, 512)) + 512).tolist()

    games = [generated("medium", seed) for seed in range(10)]
    assert len({game.fingerprint() for game in games}) == len(games)
    for game in games:
        roads = [list(map(moved, road[::-1])) for road in game.road_map.roads[::-1]]
        start, end = map(moved, game.nodes_xy[[game.start, game.goal]])
        assert Pathfinder(level_of(roads, start, end, side=1024)).fingerprint() == game.fingerprint()
        assert Pathfinder(level_of(roads, end, start, side=1024)).fingerprint() != game.fingerprint()


@pytest.mark.parametrize("size_xy", [(400, 400), (200, 120), (900, 500)])
def test_roads_are_drawn_where_pixels_are_near_a_curve(size_xy):
    road = [[5, 5], [700, 50], [-200, 300], [395, 390]]
    scene = Pathfinder(level_of([road], road[0], road[-1])).draw(FLAT, size_xy)
    pixels_xy = (np.indices(size_xy).T + 0.5) * 400 / size_xy
    distance = KDTree(curve(road, 2000)).query(pixels_xy, distance_upper_bound=20)[0]
    red = scene.background[0].numpy()
    assert (red[distance < 8] == 255).all()
    assert not red[distance > 12].any()
    assert ((red > 0) & (red < 255)).any()


@pytest.mark.parametrize(("skin", "difficulty"), SAMPLES)
def test_published_levels_are_drawn_and_timed_as_published(shared, skin, difficulty):
    folder, name = shared / "sample/dataset/pathfinder" / skin / difficulty, f"{difficulty}_0001"
    game = load_game(folder / f"states/{name}.json")
    images = {key: Image.open(shared / f"sample/skins/pathfinder/{skin}/{key}.png") for key in FLAT.images}
    ours = picture(game, Skin(skin, images)).permute(1, 2, 0).numpy().astype(int)
    theirs = np.array(Image.open(folder / f"images/{name}.png").convert("RGB"), dtype=int)
    assert np.abs(ours - theirs).mean() < 1.5
    half = game.road_width // 3
    for x, y in (game.level.player.pixel_xy, game.level.goal.pixel_xy):
        near = np.lib.stride_tricks.sliding_window_view(theirs, (2 * half, 2 * half, 3))
        near = near[y - half - 5 : y - half + 6, x - half - 5 : x - half + 6, 0]
        misfit = np.abs(near - ours[y - half : y + half, x - half : x + half]).sum((2, 3, 4))
        assert math.dist(np.unravel_index(misfit.argmin(), misfit.shape), (5, 5)) <= 2
    # A published video takes the quickest of the routes with fewest roads, which need not be the shortest.
    routes = [[game.start]]
    while not (winners := [route for route in routes if game.is_won(route[-1])]):
        routes = [[*route, move.state] for route in routes for move in game.moves(route[-1]) if move.state not in route]
    with av.open(folder / f"videos/{name}.mp4") as video:
        assert min(len(game.motion(route)) for route in winners) == video.streams.video[0].frames


def test_fitted_roads_are_solved_along_their_ground(shared):
    games = [load_game(path) for path in shared.glob("real/dataset/pathfinder/*/*/states/*.json")]
    assert games
    for game in games:
        states = game.solution.states()
        assert game.nodes_xy[states].tolist() == game.level.metadata["solution_path"]
        x, y = game.motion(states)[:, 0].astype(int).T
        assert game.ground().walkable[y, x].all()
