import json
import pickle
from itertools import islice
from random import Random

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

from vrbench import Curriculum, InputError, Problems, Reward, find_levels
from vrbench.games.datasets.prompts import skin_prompt
from vrbench.games.filming import fewest_frames
from vrbench.games.maze import Maze, MazeParams
from vrbench.games.registry import play
from vrbench.levels.state_file import parse_level, write_level
from vrbench.render.look import Look
from vrbench.render.skins import find_skin

pytestmark = pytest.mark.filterwarnings("ignore:.*(set_vital|worker processes in total|multi-threaded)")


def small(game="maze", difficulty="easy", **settings):
    return Problems(game, difficulty, **{"resolution": 64} | settings)


def take(source, count):
    return list(islice(source, count))


def ids(source, count):
    return [each.id for each in islice(source, count)]


@pytest.mark.parametrize(
    ("game", "frames"),
    [("maze", 5), ("wallmaze", 5), ("trapfield", 5), ("sokoban", 5), ("maze3d", 9), ("pathfinder", 13)],
)
def test_the_solution_of_a_short_clip_is_judged_solved(game, frames):
    difficulty = "easy" if game == "pathfinder" else "medium"
    problems = Problems(game, difficulty, resolution=(624, 360), frames=frames, solution=True, skin="plain,seed-2")
    batch = pickle.loads(pickle.dumps(next(iter(DataLoader(problems, batch_size=2)))))
    assert batch.solution.shape == (2, frames, 3, 360, 624)
    assert torch.equal(batch.solution[:, 0], batch.picture)
    assert [verdict.solved for verdict in Reward()(batch.solution, batch.level).verdicts] == [True, True]
    for problem in batch:
        played = play(parse_level(json.dumps(problem.state).encode(), "state"))
        assert played.fingerprint() == problem.level.game.fingerprint()
        assert fewest_frames(played, Look()) <= frames
        assert len(played.solution.route()) == problem.route_length


@pytest.mark.parametrize("solution", [True, "image"])
def test_a_line_target_is_judged_solved(solution):
    problem = next(iter(small(resolution="416x240", answer="line", solution=solution, frames=5, min_length=8)))
    assert "red line" in problem.prompt
    assert problem.solution.shape == ((5, 3, 240, 416) if solution is True else (3, 240, 416))
    assert Reward(answer="line")(problem.solution[None], problem.level).verdicts[0].solved


def test_prompts():
    skin = find_skin(Maze.skin_spec, "seed-4")
    assert skin_prompt("maze", skin, "easy") == Maze.describe(skin.phrases)
    problem = next(iter(small(skin="seed-4", prompt="{difficulty} {game}: {player}")))
    assert problem.prompt == f"easy maze: {skin.phrases['player']}"


def test_ranks_and_workers_share_out_one_seeded_stream(monkeypatch):
    whole = ids(small(seed=3), 8)
    assert len(set(whole)) == 8
    assert set(whole).isdisjoint(ids(small(seed=4), 3))
    assert ids(small(seed=3, rank=0, world_size=2), 4) == whole[::2]
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    batches = ids(DataLoader(small(seed=3), batch_size=2, num_workers=2), 2)
    assert batches == [whole[1::4], whole[3::4]]


def test_a_followed_loader_resumes_at_the_next_batch():
    def batches(problems):
        return problems.follow(DataLoader(problems, batch_size=2, num_workers=2))

    first, second = small(), small()
    running = batches(first)
    take(running, 3)
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    assert ids(batches(second), 3) == ids(running, 3)


def test_nothing_repeats_in_a_later_loader_or_with_other_workers_and_ranks():
    problems, positions = small(), []
    for workers in (2, 2, 0, 1):
        positions += [each.position for each in take(DataLoader(problems, batch_size=None, num_workers=workers), 3)]
    resumed, wider = small(), small(rank=1, world_size=3)
    resumed.load_state_dict(problems.state_dict())
    wider.load_state_dict(problems.state_dict())
    assert len(set(positions)) == len(positions)
    assert next(iter(resumed)).position > max(positions)
    assert 3 * next(iter(wider)).position > max(positions)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, 2])
def test_a_stateful_loader_resumes(workers):
    problems = [small(curriculum=Curriculum(start=9, window=1)) for _ in range(2)]
    problems[0].report(9, True)
    first, second = (StatefulDataLoader(each, batch_size=2, num_workers=workers) for each in problems)
    running = iter(first)
    take(running, 3)
    second.load_state_dict(first.state_dict())
    assert ids(second, 2) == ids(running, 2)
    assert problems[1].route_limits == {"maze": 10}


def test_no_rotation_or_mirror_image_of_an_excluded_level_is_drawn(tmp_path):
    settings = {"preset": "default", "max_length": 4}
    levels = [each.level.level for each in take(small(**settings), 12)]
    for number, level in enumerate(levels):
        rows = [
            "".join(row) for row in np.rot90([list(row) for row in Maze(level).to_map()], number)[:: number % 2 or -1]
        ]
        write_level(Maze.from_map(rows), tmp_path / "maze/plain/easy/states" / f"easy_{number}.json")
    excluded = {Maze(level).fingerprint() for level in levels}
    for exclude in (tmp_path, find_levels(tmp_path), iter(levels)):
        assert excluded.isdisjoint(
            each.level.game.fingerprint() for each in take(small(exclude=exclude, **settings), 12)
        )


def test_the_curriculum_follows_each_games_success():
    problems = small("maze,trapfield", "hard", curriculum=Curriculum(window=4))
    assert problems.route_limits == {"maze": 3, "trapfield": 4}
    problems.report(torch.tensor([3]), torch.ones(1, 12, dtype=torch.bool))  # The new limit is not met, and so stays.
    assert problems.route_limits == {"maze": 4, "trapfield": 4}
    drawn = take(problems, 10)
    assert max(each.route_length for each in drawn) == 4
    problems.report(drawn, [[each.game == "trapfield"] * 4 for each in drawn])
    assert problems.route_limits == {"maze": 3, "trapfield": 5}
    resumed = small("maze,trapfield", "hard", curriculum=True)
    resumed.load_state_dict(problems.state_dict())
    assert resumed.route_limits == problems.route_limits
    with pytest.raises(InputError, match="3 outcomes for 2 problems"):
        problems.report([3, 4], [True] * 3)
    with pytest.raises(InputError, match="booleans or verdicts"):
        problems.report([3], [0.4])


@pytest.mark.slow
@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_the_curriculum_reaches_persistent_workers(start_method):
    problems = small("maze", "hard", curriculum=Curriculum(window=1))
    loader = DataLoader(problems, 2, num_workers=1, persistent_workers=True, multiprocessing_context=start_method)
    assert next(iter(loader)).route_length == [3, 3]
    problems.report(range(3, 12), [True] * 9)
    assert all(10 <= length <= 12 for length in next(iter(loader)).route_length)


def test_longer_routes_than_a_difficultys_own_can_be_asked_for():
    assert all(20 <= each.route_length <= 22 for each in take(small(min_length=20, max_length=22), 4))


def test_pictures_of_their_own_sizes_stay_a_list():
    batch = next(iter(DataLoader(small("maze", "easy,medium", resolution=None), batch_size=6)))
    assert {each.shape[1] for each in batch.picture} == {330, 390}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"game": "trapfield", "frames": 5, "hold": 2}, "easy trapfield: .* fits frames=5, hold=2.*need frames=6"),
        ({"min_length": 30, "frames": 9}, "fits frames=9, min_length=30"),
        ({"size": 5, "preset": "default", "max_length": 2}, "fits frames=81, max_length=2"),
        ({"game": "sokoban", "answer": "line"}, "can't judge sokoban"),
        ({"prompt": "{nothing}"}, "no placeholder"),
        ({"resolution": "wide"}, "resolution=wide"),
        ({"rank": 2, "world_size": 2}, "rank=2"),
        ({"exclude": "no/such/folder"}, "no/such/folder"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_once(settings, message):
    with pytest.raises(InputError, match=message):
        small(**settings)


def test_excluding_every_level_is_refused():
    random, params = Random(0), MazeParams(maze_size=5)
    levels = [Maze.draw_with_length(length, params, random) for length in range(3, 7) for _ in range(100)]
    with pytest.raises(InputError, match="fits frames=81, exclude"):
        small(preset="default", size=5, exclude=filter(None, levels))


def test_another_runs_state_is_refused():
    with pytest.raises(InputError, match="seed=1"):
        small().load_state_dict(small(seed=1).state_dict())
    with pytest.raises(InputError, match="not a state of Problems"):
        small().load_state_dict({"step": 3})


def test_a_level_from_a_worker_is_ready_and_judges_like_one_prepared_from_its_picture():
    (problem,) = next(iter(DataLoader(small("sokoban", resolution=None, frames=13, solution=True), num_workers=1)))
    own = Reward().prepare(problem.level.level, problem.picture)
    assert torch.equal(problem.level.template.packed.values, own.template.packed.values)
    with problem.level.moves() as sent, own.moves() as graph:
        assert sent.size == graph.size > 1000
    clips = [problem.solution, problem.solution[:5]]
    assert Reward()(clips, problem.level).verdicts == Reward()(clips, own).verdicts
