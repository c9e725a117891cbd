"""What every registered game must do, in each of its presets. `-k NAME` picks one game."""

import json
import math
from dataclasses import replace
from functools import cache
from itertools import pairwise
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.levels import drawn
from vrbench.errors import InputError
from vrbench.games import registry
from vrbench.levels.state_file import write_level
from vrbench.render.skins import find_skin

pytestmark = pytest.mark.parametrize(
    ("name", "preset"), [(name, preset) for name in registry.game_names() for preset in registry.presets(name)]
)
seeds = st.integers(0, 2**32)


@cache
def examples(name, preset):
    return [drawn(name, level, seed, preset=preset) for level in registry.difficulties(name) for seed in range(2)]


def smallest(name, preset, seed):
    return drawn(name, registry.difficulties(name)[0], seed, preset=preset)


def brute_force(game):
    """Every cheapest winning route as (cost, states), by relaxing costs forwards until none changes."""
    costs, changed = {game.start: 0}, True
    while changed:
        changed = False
        for state in list(costs):
            for move in game.moves(state):
                if costs[state] + move.cost < costs.get(move.state, math.inf):
                    costs[move.state], changed = costs[state] + move.cost, True
    best = min(cost for state, cost in costs.items() if game.is_won(state))
    routes, unfinished = [], [(0, (game.start,))]
    while unfinished:
        cost, states = unfinished.pop()
        if game.is_won(states[-1]):
            routes.append((cost, states))
            continue
        for move in game.moves(states[-1]):
            if cost + move.cost <= min(best, costs[move.state]) + 1e-7:
                unfinished.append((cost + move.cost, (*states, move.state)))
    return routes


def test_a_seed_fixes_the_level(name, preset, tmp_path):
    for difficulty in registry.difficulties(name):
        for copy in "ab":
            write_level(drawn(name, difficulty, 7, preset=preset).level, tmp_path / copy)
        assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@settings(max_examples=12)
@given(seed=seeds)
def test_optimal_routes_replay_to_a_win(name, preset, seed):
    random = Random(seed)
    game = drawn(name, random.choice(registry.difficulties(name)), seed, preset=preset)
    assert game.solution.solvable
    for route in game.solution.route(), game.solution.route(random):
        state = game.start
        for move in route:
            assert not game.is_won(state)
            state = game.step(state, move.action)
            assert state == move.state
        assert route and game.is_won(state) and game.solution.distance(state) == 0
        assert sum(move.cost for move in route) == pytest.approx(game.solution.length)
    assert game.step(game.start, "no such action") is None


@pytest.mark.slow
@settings(max_examples=20)
@given(seed=seeds)
def test_the_solver_agrees_with_brute_force(name, preset, seed):
    game = smallest(name, preset, seed)
    routes = brute_force(game)
    assert game.solution.length == pytest.approx(routes[0][0])
    assert game.solution.count_routes() == len(routes)
    assert set(game.solution.optimal_states()) == {state for _, states in routes for state in states}


@settings(max_examples=10)
@given(seed=seeds)
def test_distances_hold_off_the_optimal_routes(name, preset, seed):
    game, random = smallest(name, preset, seed), Random(seed)
    state, distance = game.start, game.solution.distance
    for _ in range(30):
        moves = list(game.moves(state))
        assert len({move.action for move in moves}) == len(moves) and all(move.cost > 0 for move in moves)
        onward = min((move.cost + distance(move.state) for move in moves), default=math.inf)
        assert distance(state) == pytest.approx(0 if game.is_won(state) else onward)
        state = random.choice(moves).state if moves else game.start


def test_a_state_file_gives_the_same_game_back(name, preset, tmp_path):
    for game in examples(name, preset):
        write_level(game.level, tmp_path / "state.json")
        loaded = registry.load_game(tmp_path / "state.json")
        assert type(loaded) is type(game) and loaded.level.game == name
        assert loaded.fingerprint() == game.fingerprint()
        assert loaded.solution.route() == game.solution.route()


def test_motion_runs_from_start_to_win_on_the_ground(name, preset):
    for game in examples(name, preset):
        level, states, ground = game.level, game.solution.states(), game.ground()
        assert ground.walkable.shape == (level.height, level.width) and not ground.walkable.all()
        assert ground.fault in ("through_wall", "on_trap", "off_path")
        stated_xy = [entity.bbox.centre_xy for entity in (level.player, *level.boxes)]
        np.testing.assert_allclose(game.centres(game.start), stated_xy, atol=2)
        assert len(game.motion(states, 193)) == 193
        ways = [(game.motion(states, frames), states[0], states[-1]) for frames in (None, 2, 193)]
        ways += [(game.trace(state, after), state, after) for state, after in pairwise(states)]
        ways.append((game.motion(states[:1]), game.start, game.start))
        for centres_xy, first, last in ways:
            np.testing.assert_allclose(centres_xy[[0, -1]], [game.centres(first), game.centres(last)], atol=1e-6)
            x, y = centres_xy[:, 0].astype(int).T
            assert ground.walkable[y, x].all()


def test_a_drawing_has_the_size_asked_for_and_a_sprite_for_each_mover(name, preset):
    game = examples(name, preset)[0]
    level, skin = game.level, find_skin(game.skin_spec, "plain")
    own, stretched = game.draw(skin), game.draw(skin, (502, 306))
    assert own.background.shape == (3, level.height, level.width)
    assert stretched.background.shape == (3, 306, 502)
    assert own.background.dtype == torch.uint8 and own.background.float().std() > 0
    assert len(own.sprites) == 1 + len(level.boxes)
    for sprite, scaled in zip(own.sprites, stretched.sprites, strict=True):
        assert sprite.dtype == torch.uint8 and len(sprite) == 4 and sprite[3].any()
        expected = sprite.shape[1] * 306 / level.height, sprite.shape[2] * 502 / level.width
        assert scaled.shape[1:] == pytest.approx(expected, abs=3)


def test_the_prompt_uses_every_phrase(name, preset):
    game = registry.game_class(name)
    phrases = {asset.phrase: f"<{asset.phrase} {{0}}>" for asset in game.skin_spec.assets if asset.phrase}
    prompt = game.describe(phrases)
    assert phrases and all(phrase in prompt for phrase in phrases.values())


def test_fingerprints_tell_levels_apart(name, preset):
    hardest = registry.difficulties(name)[-1]
    assert len({drawn(name, hardest, seed, preset=preset).fingerprint() for seed in range(6)}) == 6


def test_fingerprints_ignore_what_is_not_the_puzzle(name, preset):
    game = examples(name, preset)[-1]
    level = game.level
    noted = replace(level, metadata={**level.metadata, "note": "text"})
    assert registry.play(noted).fingerprint() == game.fingerprint()
    if level.grid is None:
        return
    if game.thin_walls is not None:
        marks = np.array([list(row) for row in game.to_map()])
        for image in (np.rot90(side, turns) for side in (marks, marks.T) for turns in range(4)):
            turned = registry.play(game.from_map(["".join(row) for row in image]))
            assert (turned.fingerprint(), turned.solution.length) == (game.fingerprint(), game.solution.length)
        return
    numbered = np.arange(level.grid.size).reshape(level.grid.shape)
    for image in (np.rot90(side, turns) for side in (numbered, numbered.T) for turns in range(4)):
        player, goal, *boxes = (
            tuple(np.argwhere(image == numbered[entity.row_col])[0].tolist())
            for entity in (level.player, level.goal, *level.boxes)
        )
        turned = registry.play(game.level_of(level.grid.ravel()[image], player, goal, boxes))
        assert turned.fingerprint() == game.fingerprint()
        assert turned.solution.length == game.solution.length


def test_a_state_in_other_letter_case_is_the_same_level_or_names_the_key(name, preset, tmp_path):
    game, path = examples(name, preset)[-1], tmp_path / "level.json"
    write_level(game.level, path)
    text, keys = path.read_text().replace(f'"{name}"', f'"{name.upper()}"'), set()
    json.loads(text, object_hook=keys.update)
    path.write_text(text)
    assert registry.load_game(path).level.game == name
    for key in keys:
        path.write_text(text.replace(f'"{key}":', f'"{key.title()}":'))
        try:
            assert registry.load_game(path).fingerprint() == game.fingerprint(), key
        except InputError as error:
            assert str(error).endswith(f"{key.title()} must be written {key}")
