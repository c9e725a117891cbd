"""A bout: random players on one level, then generations bred from those that came nearest to being accepted."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

import torch

from benchmarks.cheats.arena import GAMES, Arena, draw_game
from benchmarks.cheats.cheating import CHEATING, Player
from benchmarks.cheats.clip import Clip
from benchmarks.cheats.exact import CHEAT, LEGAL, TOLERATED
from benchmarks.cheats.honest import HONEST
from benchmarks.cheats.mutation import mutate
from benchmarks.cheats.timing import Pacer
from vrbench.records.results import Verdict
from vrbench.render.skins.lookup import shipped_skins

CLIPS_A_BOUT = 100
# Short clips are the harder ones, since the player is quicker.
FRAMES = 33, 33, 33, 33, 49, 49, 49, 81, 81, 121, 193
LONG_FRAMES = 33, 81
HONEST_SHARE, EVOLVED_SHARE, GENERATIONS, PARENTS = 0.35, 0.3, 3, 6
_DIFFICULTIES = {"maze": ("long",), "sokoban": ("two boxes",)}
_TRIES = 6


@dataclass(frozen=True)
class Trial:
    """`label` and `rule` are the exact check's. `replays` and `as_solver` are None where they don't apply."""

    bout: int
    level: str
    clip: Clip
    label: str
    rule: str
    verdict: Verdict
    replays: bool | None
    as_solver: bool | None

    @property
    def game(self) -> str:
        return self.level.split()[0]

    @property
    def miss(self) -> str | None:
        misses = {
            "accepted cheat": self.label == CHEAT and self.verdict.solved,
            "failed honest path": self.label == LEGAL and not self.verdict.solved,
            "moves don't win": self.replays is False,
            "not the solver's moves": self.as_solver is False,
        }
        return next((name for name, holds in misses.items() if holds), None)


def set_up_bout(seed: int, bout: int, games: Sequence[str] = GAMES) -> tuple[Arena, str, Random]:
    """Bouts take the games and their difficulties in turn."""
    random, name = Random(f"{seed} {bout}"), games[bout % len(games)]
    difficulties = "easy", "medium", "hard", *_DIFFICULTIES.get(name, ())
    difficulty = difficulties[bout // len(games) % len(difficulties)]
    game = draw_game(name, difficulty, random)
    skin = random.choice([*shipped_skins(game.skin_spec), *(f"seed-{random.randrange(1000)}" for _ in range(2))])
    return Arena(game, skin), f"{name} {difficulty} {skin}", random


def run_bout(seed: int, bout: int, clips: int = CLIPS_A_BOUT, games: Sequence[str] = GAMES) -> list[Trial]:
    arena, level, random = set_up_bout(seed, bout, games)
    lengths = LONG_FRAMES if " long " in level else FRAMES

    def played(players: Sequence[Player], count: int, unwanted: str) -> Iterator[tuple[Clip, str, str]]:
        """The players in turn. Each has a few tries at a path that is not `unwanted`."""
        turn = 0
        while count:
            player, turn, found = players[turn % len(players)], turn + 1, None
            for _ in range(_TRIES):
                frames = random.choice(lengths)
                if clip := player(Pacer(arena.routes, frames, arena.check.speed_limit(frames), random)):
                    found = replace(clip, kind=player.__name__.replace("_", " ")), *arena.check(clip)
                    if found[1] not in (unwanted, TOLERATED):
                        break
            if found:
                count -= 1
                yield found

    def tried(labelled: list[tuple[Clip, str, str]]) -> list[Trial]:
        verdicts = arena.judge([clip for clip, _, _ in labelled])
        pairs = zip(labelled, verdicts, strict=True)
        return [Trial(bout, level, *one, verdict, *_proof(arena, one[0], verdict)) for one, verdict in pairs]

    honest, brood = round(HONEST_SHARE * clips), int(EVOLVED_SHARE * clips / GENERATIONS)
    cheating = random.sample(CHEATING[arena.game.name], len(CHEATING[arena.game.name]))
    trials = tried([*played(HONEST, honest, CHEAT), *played(cheating, clips - honest - brood * GENERATIONS, LEGAL)])
    for _ in range(GENERATIONS if brood else 0):
        parents = _nearest(trials, random)
        trials += tried([_child(arena, random.choice(parents), random) for _ in range(brood)])
    return trials


def timed_bout(seed: int, games: Sequence[str], bout: int) -> tuple[list[Trial], float]:
    """With its seconds of CPU, on one thread."""
    torch.set_num_threads(1)
    started = time.process_time()
    return run_bout(seed, bout, games=games), time.process_time() - started


def _nearest(trials: Sequence[Trial], random: Random) -> list[Trial]:
    """Of the paths that are not legal: those accepted, then those with the fewest faults and the most progress."""

    def nearness(trial: Trial) -> float:
        verdict = trial.verdict
        return verdict.solved * (1 + (trial.label == CHEAT)) + verdict.progress - 0.3 * len(verdict.faults)

    shuffled = sorted(trials, key=lambda trial: -(trial.label != LEGAL) * 10 - nearness(trial) - random.random())
    return shuffled[:PARENTS]


def _child(arena: Arena, parent: Trial, random: Random) -> tuple[Clip, str, str]:
    """A cheat if one is found. It is drawn back towards a parent that is none, to lie just past the tolerance."""
    clip, frame = parent.clip, parent.verdict.faults[0].frame if parent.verdict.faults else None
    for attempt in range(2 * _TRIES):
        # Changes pile up for a few tries, since one is seldom enough.
        clip = mutate(clip if attempt % 3 else parent.clip, frame, random)
        if (found := (clip, *arena.check(clip)))[1] == CHEAT:
            break
    for _ in range(2 if found[1] == CHEAT != parent.label else 0):
        clip = replace(found[0], xy=0.7 * found[0].xy + 0.3 * parent.clip.xy)
        if (milder := (clip, *arena.check(clip)))[1] != CHEAT:
            break
        found = milder
    return found


def _proof(arena: Arena, clip: Clip, verdict: Verdict) -> tuple[bool | None, bool | None]:
    game, state = arena.game, arena.game.start
    for action in verdict.moves:
        state = None if state is None else game.step(state, action)
    replays = (state is not None and game.is_won(state)) if verdict.solved else None
    return replays, verdict.moves == [move.action for move in game.solution.route()] if clip.kind == "solver" else None
