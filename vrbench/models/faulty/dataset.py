"""Write a set of levels, one scripted video of each, and truth.json."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count as count_from
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from vrbench.errors import InputError, require_choice, require_range
from vrbench.games.filming import write_media
from vrbench.games.game import Game
from vrbench.games.registry import default_games, difficulties, game_class, game_names, game_params, max_dry_draws, play
from vrbench.levels.state_file import write_level
from vrbench.models.faulty.catalogue import SCENARIOS, script_video
from vrbench.records.files import write_json
from vrbench.render.skins import find_skin
from vrbench.video.encode import write_video
from vrbench.workers.cores import usable_cores

Truth = dict[str, Any]

MAX_COUNT = 100_000
SKINS_PER_SEED = 20
_LEVELS_TRIED, _LAPS_TRIED = 12, 6


def write_faulty_set(
    out: Path,
    *,
    count: int,
    seed: int = 0,
    workers: int = 0,
    scenarios: Sequence[str] = tuple(SCENARIOS),
    games: Sequence[str] = (),
) -> dict[str, Truth]:
    """Writes out/dataset, out/outputs/<scenario>/<game>/<skin>/<level>.mp4 and out/truth.json, and returns the last.

    Scenarios, games and difficulties take turns, and a turn that no level can host is skipped. Each seed has its own
    skins. The files don't depend on `workers`, where 0 uses every core. With no `games`, it takes the default ones.
    """
    require_range("count", count, 1, MAX_COUNT)
    require_range("seed", seed, 0, 2**63)
    require_range("workers", workers, 0, 1024)
    require_range("scenarios", len(scenarios), 1, MAX_COUNT)
    for scenario in scenarios:
        require_choice("scenario", scenario, SCENARIOS)
    names = list(games) or default_games()
    for name in names:
        require_choice("game", name, game_names())
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: is not an empty folder; choose another")
    truths: dict[str, Truth] = {}
    turns, tried = count_from(), 0
    with ThreadPoolExecutor(workers or usable_cores()) as pool:
        while missing := count - len(truths):
            for written in pool.map(partial(_write_turn, out, seed, scenarios, names), islice(turns, missing)):
                truths |= written
            tried += missing
            if not truths and tried >= _LAPS_TRIED * len(scenarios) * len(names):
                raise InputError(f"no level of {', '.join(names)} can host {', '.join(scenarios)}")
    write_json(out / "truth.json", truths)
    return truths


def draw_game(name: str, difficulty: str, random: Random) -> Game[Any]:
    params = game_params(name, difficulty)
    for _ in range(max_dry_draws(name)):
        if level := game_class(name).generate(params, random):
            return play(level)
    raise InputError(f"{name}: found no {difficulty} level in {max_dry_draws(name):,} draws")


def _write_turn(out: Path, seed: int, scenarios: Sequence[str], names: Sequence[str], turn: int) -> dict[str, Truth]:
    lap, place = divmod(turn, len(scenarios))
    scenario, name = scenarios[place], names[(lap + place) % len(names)]
    difficulty = difficulties(name)[(lap // len(names) + lap % len(names) + place) % len(difficulties(name))]
    random = Random(f"{seed}/{turn}")
    skin_name = f"seed-{seed * SKINS_PER_SEED + random.randrange(SKINS_PER_SEED)}"
    skin = find_skin(game_class(name).skin_spec, skin_name)
    for _ in range(_LEVELS_TRIED):
        game = draw_game(name, difficulty, random)
        if scripted := script_video(scenario, game, skin, random):
            folder, level = out / "dataset" / name / skin_name / difficulty, f"{difficulty}_{turn + 1:04d}"
            write_media(game, skin, folder, level, video=False)
            (folder / "states").mkdir(exist_ok=True)
            write_level(game.level, folder / "states" / f"{level}.json")
            video = f"{scenario}/{name}/{skin_name}/{level}.mp4"
            write_video(out / "outputs" / video, scripted.frames(), crf=scripted.quality.crf)
            return {video: scripted.truth}
    return {}
