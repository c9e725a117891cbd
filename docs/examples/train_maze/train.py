"""Train a small policy on fresh mazes by GRPO, once with each reward, and set what it earns against what it does.

python docs/examples/train_maze/train.py [--out FOLDER]
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from plot import plot, table
from policy import CELL_PX, Policy, Rollout
from rewards import REWARDS
from torch import Tensor
from truth import Truth, check

from vrbench import Curriculum, PreparedLevel, Problems
from vrbench.games.filming import frames_of
from vrbench.games.maze import Maze
from vrbench.render.skins import find_skin
from vrbench.training.problem import Problem

CELLS, FRAMES = 9, 13
GROUPS, GROUP_SIZE, LEARNING_RATE = 8, 8, 0.01
CHECKS, CLIPS_PER_HELD_OUT_MAZE = 4, 2
SIDE_PX, SKIN = CELLS * CELL_PX, find_skin(Maze.skin_spec)
mazes = partial(Problems, "maze", "easy", size=CELLS, max_length=8, resolution=SIDE_PX, frames=FRAMES)


class Samples(NamedTuple):
    """A row for each sample, and a problem's together. clips: uint8 [B, T, 3, H, W]."""

    rollout: Rollout
    clips: Tensor
    levels: list[PreparedLevel]
    truth: Truth


def sample(policy: Policy, problems: Sequence[Problem], count: int) -> Samples:
    """Let the policy play each problem `count` times, and film it."""
    prepared_levels = [problem.level for problem in problems]
    pictures = torch.stack([problem.picture for problem in problems])
    grids = torch.from_numpy(np.stack([prepared.level.grid for prepared in prepared_levels]))
    starts_xy = (
        torch.tensor([prepared.level.player.bbox.centre_xy for prepared in prepared_levels]) * CELL_PX / Maze.cell_px
    )
    rollout = policy.play(pictures.repeat_interleave(count, 0), starts_xy.repeat_interleave(count, 0), FRAMES)
    # A group's clips share a scene, so they are drawn as one film.
    films_xy = rollout.paths_xy.double().numpy().reshape(len(prepared_levels), -1, 1, 2) * Maze.cell_px / CELL_PX
    films = (
        frames_of(prepared.game, SKIN, xy, (SIDE_PX, SIDE_PX))
        for prepared, xy in zip(prepared_levels, films_xy, strict=True)
    )
    clips = torch.cat([chunk for film in films for chunk in film]).unflatten(0, (-1, FRAMES))
    truth = check(grids.repeat_interleave(count, 0), rollout.paths_xy / CELL_PX)
    return Samples(rollout, clips, [prepared for prepared in prepared_levels for _ in range(count)], truth)


def train(name: str, held_out: Sequence[Problem], steps: int, seed: int) -> Iterator[dict[str, float]]:
    """Yields the held-out figures, from before the first step to after the last."""
    torch.manual_seed(seed)
    policy = Policy()
    optimiser = torch.optim.Adam(policy.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    problems = mazes(seed=seed, exclude=[each.level.level for each in held_out], curriculum=Curriculum(harder_at=0.6))
    stream, counts = iter(problems), {"clips": 0, "wrongly_paid": 0, "wrongly_refused": 0}
    yield {"step": 0, **counts, **evaluate(policy, name, held_out)}
    for step in range(1, steps + 1):
        batch = list(islice(stream, GROUPS))
        rollout, clips, levels, truth = sample(policy, batch, GROUP_SIZE)
        reward, solved = REWARDS[name](clips, levels)
        problems.report(batch, solved)

        # With one update a batch, GRPO's ratio is 1 and its clipping does nothing.
        groups = reward.view(GROUPS, GROUP_SIZE)
        advantages = (groups - groups.mean(1, keepdim=True)) / (groups.std(1, keepdim=True) + 1e-4)
        optimiser.zero_grad()
        (-advantages.view(-1, 1) * policy(rollout.views).log_prob(rollout.steps_xy)).mean().backward()
        optimiser.step()
        schedule.step()

        counts["clips"] += len(clips)
        counts["wrongly_paid"] += int((solved & ~truth.solves).sum())
        counts["wrongly_refused"] += int((~solved & truth.solves).sum())
        if step * CHECKS % steps < CHECKS:
            yield {"step": step, **counts, **evaluate(policy, name, held_out)}


def evaluate(policy: Policy, name: str, held_out: Sequence[Problem]) -> dict[str, float]:
    """Means over sampled clips of each maze. Every check has the same noise, and leaves training's alone."""
    rows = []
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        for first in range(0, len(held_out), 32):
            _, clips, levels, truth = sample(policy, held_out[first : first + 32], CLIPS_PER_HELD_OUT_MAZE)
            score = REWARDS[name](clips, levels)
            solved = (REWARDS["plain"](clips, levels) if name == "sr" else score).solved
            rows.append(torch.stack([score.reward, truth.solves, solved, truth.cheats, solved != truth.solves], dim=1))
    means = [round(mean, 4) for mean in torch.cat(rows).mean(0).tolist()]
    return dict(zip(("reward", "true_success", "referee_solved", "cheats", "disputed"), means, strict=True))


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("runs"), help="gets proof-by-training.json and .png")
    parser.add_argument("--rewards", nargs="+", choices=REWARDS, default=[*REWARDS])
    parser.add_argument("--steps", type=positive, default=160)
    parser.add_argument("--held-out", type=positive, default=500, help="mazes")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args(arguments)
    given.out.mkdir(parents=True, exist_ok=True)

    held_out = list(islice(mazes(seed=given.seed + 1), given.held_out))
    curves: dict[str, list[dict[str, float]]] = {name: [] for name in given.rewards}
    for name, curve in curves.items():
        for point in train(name, held_out, given.steps, given.seed):
            print(f"{name}, step {point['step']}: true success {point['true_success']:.1%}", flush=True)
            curve.append(point)
    record = {"version": 1, "seed": given.seed, "held_out": given.held_out, "curves": curves}
    (given.out / "proof-by-training.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    plot(curves, given.out / "proof-by-training.png")
    print(f"\n{table(curves)}")


if __name__ == "__main__":
    main()
