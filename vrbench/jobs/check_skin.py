"""`job=check_skin`: list what is wrong with skins, and exit with status 1 if anything is."""

import sys
from pathlib import Path

from vrbench.errors import InputError
from vrbench.games.registry import game_class
from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.render.skin import SkinSpec
from vrbench.render.skins import check_skin, find_skin, shipped_skins


def run(config: Config) -> None:
    spec = skin_spec(config)
    if not config.names("skin"):
        raise InputError("job=check_skin needs skin=DIR")
    problems = []
    for name in config.names("skin"):
        folder = Path(name).expanduser()
        is_folder = folder.is_dir() and name not in shipped_skins(spec)
        problems += check_skin(spec, folder if is_folder else find_skin(spec, name))
    report(problems)


def skin_spec(config: Config) -> SkinSpec:
    if len(games := config.names("game")) != 1:
        raise InputError(f"job={config.job} needs one game, such as game=maze")
    return game_class(games[0]).skin_spec


def report(problems: list[str]) -> None:
    say("\n".join(problems) or "The skin check found no problems.")
    if problems:
        sys.exit(1)
