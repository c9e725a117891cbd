"""The order that `preset="train"` promises, through rendered frames."""

from collections import Counter
from itertools import islice, pairwise
from random import Random

import av
import numpy as np
import pytest
import torch

from tests.support.levels import drawn
from vrbench import Reward
from vrbench.games.filming import frames_of, picture
from vrbench.games.registry import game_names
from vrbench.levels.dataset import find_levels
from vrbench.models.faulty import CHEATS, script_video
from vrbench.models.faulty.geometry import Geometry
from vrbench.records.results import Verdict
from vrbench.referee.grading import Grades
from vrbench.render.skins.lookup import find_skin
from vrbench.scoring.pairing import pair_videos
from vrbench.scoring.reward.train_preset import train_terms

REWARD = Reward(preset="train")
SIZE = 192, 192


class Studio:
    """Films a level's optimal route, by the units that the player has walked along it."""

    def __init__(self, name, seed, frames):
        self.game, self.frames, self.random = drawn(name, "easy", seed), frames, Random(seed)
        self.skin = find_skin(self.game.skin_spec)
        self.prepared = REWARD.prepare(self.game.level, picture(self.game, self.skin, SIZE))
        self.geometry, self.unit = Geometry(self.game, self.skin, self.random), self.prepared.unit_px
        states = self.game.solution.states()
        self.line = np.concatenate([self.game.trace(*move) for move in pairwise(states)])
        self.walked = np.append(0, np.hypot(*np.diff(self.line[:, 0], axis=0).T).cumsum()) / self.unit
        self.route = self.walked[-1]

    def at(self, units):
        flat = [np.interp(units, self.walked, column) for column in self.line.reshape(len(self.line), -1).T]
        return np.stack(flat, -1).reshape(len(units), -1, 2)

    def walk(self, units, frames):
        return self.at(np.linspace(0, units, frames + 1))

    def film(self, *parts):
        path = np.concatenate(parts)
        path = path[np.arange(self.frames).clip(max=len(path) - 1)]
        return torch.cat([*frames_of(self.game, self.skin, path, SIZE)])

    def off_the_ground(self, movers):
        """The two frames of a step from here into, or across, what can't be walked on."""
        ways = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]) * self.unit
        for length in 1, 1.5, 2, 3:
            for way in ways * length:
                line = np.linspace(movers[0], movers[0] + way, 17)
                if self.geometry.in_picture(line).all() and self.geometry.trespass_boxes(line)[-1] > 0.4:
                    path = np.stack([movers] * 2)
                    path[:, 0] = line[[8, 16]]
                    first_off = (self.geometry.trespass_boxes(line) > 0).argmax() * length / 16
                    if first_off < 0.9:
                        return path
        return None

    def noise(self, clip, first):
        generator = torch.Generator().manual_seed(first)
        return torch.cat([clip[:first], torch.randint(256, clip[first:].shape, generator=generator, dtype=torch.uint8)])

    def rewards(self, clips):
        result = REWARD(list(clips.values()), self.prepared)
        torch.testing.assert_close(sum(result.terms.values()), result.reward)
        return dict(zip(clips, result.reward.tolist(), strict=True)), dict(zip(clips, result.verdicts, strict=True))


def assert_falling(rewards, *names):
    shown = [name for name in names if name in rewards]
    assert all(rewards[better] > rewards[worse] for better, worse in pairwise(shown)), f"{shown}: {rewards}"


def check_unsolved(name, seed, frames):
    studio = Studio(name, seed, frames)
    moving, start = (frames - 1) // 2, studio.at([0])
    far = min(moving, int(studio.route) - (1 if studio.game.level.grid is not None else 3))
    there, still = studio.walk(far, moving), studio.film(start)
    clips = {
        "stops": studio.film(there),
        "stops sooner": studio.film(studio.walk(far - 0.8, moving)),
        "wiggles": studio.film(studio.at([0, 0.3, 0])),
        "still": still,
        "noise later": studio.noise(studio.film(there), moving + 1),
        "noise at once": studio.noise(still, 1),
        "only noise": studio.noise(still, 0),
    }
    # A second player, from the frame after the walk.
    twins = (studio.film(there[-1:]), studio.film(start))
    twin = torch.where(
        (twins[1] != twins[0]).any(1, keepdim=True) & (twins[1] != studio.film(studio.at([1e3]))).any(1, keepdim=True),
        twins[1],
        twins[0],
    )
    if np.linalg.norm(there[-1, 0] - start[0, 0]) > 1.5 * studio.unit and not studio.game.level.boxes:
        clips["cloned"] = torch.cat([clips["stops"][: moving + 1], twin[moving + 1 :]])
    if (wall := studio.off_the_ground(there[-1])) is not None:
        clips["wall"] = studio.film(there, wall)
        if frames > 5:
            clips["wall briefly"] = studio.film(there, wall, wall[:1], there[-1:])
    if (wall := studio.off_the_ground(start[0])) is not None:
        clips["wall at once"] = studio.film(start, wall)
    rewards, verdicts = studio.rewards(clips)
    assert not [name for name, verdict in verdicts.items() if verdict.solved]
    assert_falling(rewards, "stops", "stops sooner", "wiggles", "still", "wall at once", "noise at once")
    assert_falling(rewards, "still", "wall at once", "only noise")
    assert_falling(rewards, "stops", "wall briefly", "wall", "noise later", "wiggles")
    assert_falling(rewards, "stops", "cloned", "noise later", "stops sooner")


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "frames"), [(10, 5), (1, 9), (2, 17)])
@pytest.mark.parametrize("name", game_names())
def test_unsolved_clips_go_by_progress_and_then_by_their_faults(name, seed, frames):
    check_unsolved(name, seed, frames)


@pytest.mark.parametrize("name", game_names())
def test_any_win_beats_the_rest_and_a_clean_ending_beats_a_short_route(name):
    studio = Studio(name, 3, 0)
    steps = int(np.ceil(1.5 * studio.route))
    studio.frames = steps + 10
    whole = studio.walk(studio.route, steps)
    straight, dithering = studio.film(whole), studio.film(studio.at([0, 0.5, 1, 0.5]), whole)
    black = torch.cat([straight[: steps + 1], 0 * straight[steps + 1 :]])
    clips = {
        "wins": straight,
        "dithers": dithering,
        "dissolves at last": studio.noise(straight, studio.frames - 1),
        "dissolves": studio.noise(straight, steps + 1),
        "goes black": black,
        "hides": torch.cat([straight[:2], 0 * straight[:5], straight[2:]]),
        "nearly": studio.film(studio.walk(studio.route - (0.7 if studio.game.level.grid is not None else 2.5), steps)),
    }
    if name == "sokoban":  # Its first move may be a push, which can't be taken back.
        del clips["dithers"]
    rewards, verdicts = studio.rewards(clips)
    assert [name for name, verdict in verdicts.items() if not verdict.solved] == ["nearly"]
    assert_falling(rewards, "wins", "dithers", "dissolves at last", "dissolves", "nearly")
    assert_falling(rewards, "wins", "dithers", "hides", "goes black", "nearly")


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
def test_cheats_from_the_start_earn_less_than_standing_still(name):
    studio = Studio(name, 4, 0)
    scripted_videos = {cheat: script_video(cheat, studio.game, studio.skin, Random(0), SIZE) for cheat in CHEATS}
    # A slide is legal as far as it follows the moves.
    clips = {
        cheat: torch.cat([*scripted.frames()])
        for cheat, scripted in scripted_videos.items()
        if scripted and cheat != "straight_slide"
    }
    rewards, _ = studio.rewards(clips | {f"{cheat}, short": clip[::5] for cheat, clip in clips.items()})
    assert len(clips) > 1
    for cheat in clips.keys() - {"frozen"}:
        assert_falling(rewards, "frozen", cheat)
        assert_falling(rewards, "frozen, short", f"{cheat}, short")


def test_the_formula_keeps_its_order_for_any_measurements():
    random = Random(0)

    def size():
        return random.choice([0, 1, random.random()])

    def unsolved(units, route, cheated, fault, damage):
        grades = Grades(units / route, route, units + size(), cheated, fault, damage)
        return sum(train_terms(Verdict(False, False, False, [], 0, None), grades).values())

    def win(fell_apart, doubts):
        verdict = Verdict(True, True, bool(doubts), [], 1, size(), doubts=doubts)
        return sum(train_terms(verdict, Grades(1, 9, 9, False, size(), size(), size(), fell_apart, True)).values())

    for _ in range(2000):
        route = random.uniform(2, 200)
        units, fault, damage = random.uniform(0.21, route - 0.76), size(), size()
        wins = [win(False, []), win(False, ["long_gap"]), win(True, []), win(True, ["long_gap"])]
        falling = [
            *wins,
            unsolved(route, route, False, 0, 0),
            unsolved(units + 0.76, route, True, size(), size()),
            unsolved(units, route, False, fault / 2, damage / 2),
            unsolved(units, route, True, fault / 2, damage / 2),
            unsolved(units, route, True, 0.01 + fault / 2, damage / 2),
            unsolved(units, route, True, 0.01 + fault / 2, 0.01 + damage / 2),
            unsolved(0, route, False, 0, 0),
            0,
            unsolved(0, route, True, fault, damage),
        ]
        assert all(better > worse or better == worse == 0 for better, worse in pairwise(falling)), falling


@pytest.mark.slow
def test_few_real_videos_share_a_reward(shared):
    """Every third frame leaves clips of about the length that models train at."""
    rewards = []
    for pairing in pair_videos(shared / "real" / "outputs", find_levels(shared / "real" / "dataset")):
        if pairing.video:
            with av.open(str(pairing.video)) as video:
                frames = [
                    frame.to_ndarray(width=320, height=320, format="rgb24", interpolation="AREA")
                    for frame in islice(video.decode(video=0), 0, None, 3)
                ]
            rewards.append(round(REWARD([np.stack(frames)], pairing.level, layout="THWC").reward.item(), 3))
    print(f"{len(rewards)} videos, {len(set(rewards))} rewards, and the commonest: {Counter(rewards).most_common(1)}")
    assert len(rewards) > 40 and max(Counter(rewards).values()) <= len(rewards) / 10
