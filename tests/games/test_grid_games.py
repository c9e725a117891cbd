import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.levels import drawn, typed_sokoban
from vrbench.errors import InputError
from vrbench.games import registry
from vrbench.games.grid import BLOCKED, manhattan
from vrbench.games.solution import TooLargeError, distances_to_goal
from vrbench.levels.state_file import write_level

seeds = st.integers(0, 10**6)
difficulties = st.sampled_from(["easy", "medium", "hard"])


@given(st.sampled_from([5, 7, 11, 15, 31]), seeds)
def test_a_maze_is_a_walled_tree_with_a_far_goal(size, seed):
    game = drawn("maze", "easy", seed, size=size, preset="published")
    floor = game.open_cells
    assert all(0 < index < size - 1 for cell in floor for index in cell)
    assert len(floor) == 2 * (size // 2) ** 2 - 1
    assert sum(len(list(game.moves(cell))) for cell in floor) == 2 * (len(floor) - 1)
    assert all(game.solution.distance(cell) < math.inf for cell in floor)
    assert manhattan(game.start, game.goal) == max(1, max(manhattan(game.start, cell) for cell in floor) - 2)


def test_a_blocked_maze_has_no_solution():
    game = drawn("maze", "hard", 0)
    grid = game.grid.copy()
    grid[game.solution.states()[1]] = BLOCKED
    solution = registry.play(replace(game.level, grid=grid)).solution
    assert (solution.solvable, solution.route(), solution.count_routes()) == (False, [], 0)


def l_routes_win(game):
    down, right = np.subtract(game.goal, game.start)
    vertical, horizontal = ["down"] * down + ["up"] * -down, ["right"] * right + ["left"] * -right
    wins = []
    for actions in vertical + horizontal, horizontal + vertical:
        state = game.start
        for action in actions:
            state = state and game.step(state, action)
        wins.append(state == game.goal)
    return wins


@given(difficulties, seeds)
def test_an_l_solves_a_trapfield_only_in_the_published_preset(difficulty, seed):
    assert l_routes_win(drawn("trapfield", difficulty, seed)) == [False, False]
    assert l_routes_win(drawn("trapfield", difficulty, seed, preset="published"))[0]


@pytest.mark.parametrize("name", ["maze", "trapfield", "sokoban"])
def test_no_default_level_is_trivial(name):
    assert min(drawn(name, "easy", seed).solution.length for seed in range(300)) >= 3


def published_length(game):
    """Published Sokoban lengths are of the first solution found with the fewest pushes."""
    if game.name != "sokoban":
        return game.solution.length
    ways = (0, 1), (1, 0), (0, -1), (-1, 0)
    lengths, queue = {game.start: 0}, [game.start]
    for player, box in queue:
        if box in game.targets:
            return lengths[player, box]
        walks, cells = {player: 0}, [player]
        for row, col in cells:
            for cell in ((row + down, col + right) for down, right in ways):
                if cell in game.open_cells and cell != box and cell not in walks:
                    walks[cell] = walks[row, col] + 1
                    cells.append(cell)
        for down, right in ways:
            behind, ahead = (box[0] - down, box[1] - right), (box[0] + down, box[1] + right)
            if behind in walks and ahead in game.open_cells and (box, ahead) not in lengths:
                lengths[box, ahead] = lengths[player, box] + walks[behind] + 1
                queue.append((box, ahead))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "medians"), [("maze", (6.5, 18, 34)), ("trapfield", (6, 9, 15)), ("sokoban", (4, 10, 17))]
)
def test_the_published_preset_has_the_published_lengths(name, medians):
    for difficulty, published in zip(registry.difficulties(name), medians, strict=True):
        lengths = [published_length(drawn(name, difficulty, seed, preset="published")) for seed in range(300)]
        # The published medians are of 200 or 300 levels, so each may be some percentiles off the true one.
        assert np.percentile(lengths, 40) <= published <= np.percentile(lengths, 60)


@pytest.mark.slow
def test_easy_published_sokoban_has_the_published_distribution():
    games = [drawn("sokoban", "easy", seed, preset="published") for seed in range(2000)]
    lengths = np.array([published_length(game) for game in games])
    assert (lengths.min(), lengths.max()) == (1, 10)
    # The exact shares come from enumerating every 5x5 board under the published rule. Half take 3 moves or fewer,
    # so the median of a sample is 3 or, as published, 4.
    for share, exact in (
        (np.mean(lengths <= 3), 0.503),
        (np.mean(lengths <= 4), 0.721),
        (np.mean(lengths > [game.solution.length for game in games]), 0.063),
        (np.mean([game.solution.count_routes() > 1 for game in games]), 0.116),
    ):
        assert share == pytest.approx(exact, abs=3 * math.sqrt(exact * (1 - exact) / len(games)))


def test_a_step_takes_twelve_frames_and_a_pushed_box_keeps_pace():
    game = typed_sokoban("@ $.", "  *#")
    centres_xy = game.motion(game.solution.states())
    assert centres_xy.shape == (25, 3, 2)
    np.testing.assert_allclose(centres_xy[6], [[64, 32], [160, 32], [160, 96]])
    np.testing.assert_allclose(centres_xy[18], [[128, 32], [192, 32], [160, 96]])


@settings(max_examples=15)
@given(st.sampled_from([(8, 1), (6, 2), (7, 2), (6, 3)]), seeds)
def test_sokoban_distances_are_exact_in_every_reachable_state(size_boxes, seed):
    game = drawn("sokoban", "easy", seed, size=size_boxes[0], overrides={"num_boxes": size_boxes[1]})
    assert game.targets.isdisjoint(game.start[1:])
    expected = distances_to_goal(game.start, game.moves, game.is_won)
    for state in {move.state for known in expected for move in game.moves(known)} | {game.start}:
        assert game.solution.distance(state) == expected.get(state, math.inf)


@pytest.mark.parametrize(
    ("rows", "length"),
    [
        (["@$ ."], 2),
        ([".$@$."], 3),
        (["@$.."], 1),
        (["@$$.."], math.inf),
        (["$@ ."], math.inf),
        ([" @$", ".  "], math.inf),
        (["+$ ", "   "], 5),
        (["@*"], 0),
    ],
)
def test_sokoban_rules(rows, length):
    assert typed_sokoban(*rows).solution.length == length


def test_boxes_keep_their_identity_when_their_order_on_the_board_changes():
    game = typed_sokoban("@ ", "$ ", " *", ". ")
    assert game.solution.states()[-1] == ((2, 0), (3, 0), (2, 1))


def test_a_sokoban_too_large_to_solve_is_played_and_not_solved():
    game = typed_sokoban("@$$$$$$......", *[" " * 13] * 10)
    assert game.step(game.start, "down")
    assert game.quick_solution is None
    with pytest.raises(TooLargeError, match=r"entities.boxes: 6 boxes .* at most 20,000,000"):
        game.solve()


@pytest.mark.parametrize(("steps", "quick"), [(20, False), (2000, True)])
def test_a_long_search_is_given_up_by_its_steps_whatever_was_searched_before(monkeypatch, steps, quick):
    monkeypatch.setattr("vrbench.games.sokoban.search.QUICK_STEPS", steps)
    fresh, searched = (typed_sokoban("@    ", " $$  ", "     ", "   ..") for _ in range(2))
    assert searched.solution.solvable
    assert [game.quick_solution is not None for game in (fresh, searched)] == [quick, quick]
    assert fresh.solution.length == searched.solution.length


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("maze", {"size": 8}, "maze_size.*odd"),
        ("maze", {"size": 257}, "maze_size"),
        ("maze", {"overrides": {"maze_sise": 9}}, "maze_sise"),
        ("maze", {"preset": "paper"}, "preset=paper is not one of: default, published"),
        ("trapfield", {"overrides": {"trap_density": math.nan}}, "trap_density"),
        ("sokoban", {"overrides": {"num_boxes": 4}}, "num_boxes.*at most 20,000,000"),
        ("sokoban", {"size": 5, "overrides": {"num_boxes": 5}}, "num_boxes.*don't fit"),
        ("chess", {}, "game=chess is not one of: maze"),
    ],
)
def test_bad_settings_are_named(name, settings, message):
    with pytest.raises(InputError, match=message):
        registry.game_params(name, "hard", **settings)


@pytest.mark.parametrize(
    ("name", "keys", "value", "field"),
    [
        ("maze", ["game_type"], "chess", "game_type"),
        ("maze", ["grid"], None, "grid"),
        ("maze", ["grid", "data", 0, 0], 9, "grid.data"),
        ("maze", ["grid", "data", 0, 0], 3, "grid.data"),
        ("maze", ["entities", "player", "grid_pos"], {"row": 0, "col": 0}, "entities.player.grid_pos"),
        ("trapfield", ["entities", "goal", "grid_pos"], None, "entities.goal.grid_pos"),
        ("trapfield", ["render", "cell_size"], 10, "render"),
        ("sokoban", ["entities", "boxes"], [], "entities.boxes"),
        ("sokoban", ["grid", "data", 0, 0], 2, "entities.boxes"),
        ("sokoban", ["grid", "data", 0, 0], 5, "grid.data"),
    ],
)
def test_a_bad_state_names_its_file_and_field(name, keys, value, field, tmp_path):
    path = tmp_path / "state.json"
    write_level(drawn(name, "easy", 0).level, path)
    state = parent = json.loads(path.read_text())
    for key in keys[:-1]:
        parent = parent[key]
    parent[keys[-1]] = value
    path.write_text(json.dumps(state))
    with pytest.raises(InputError, match=rf"state\.json: {field}"):
        registry.load_game(path)
