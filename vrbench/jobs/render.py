"""job=render: draw a dataset's state files again, in other skins or sizes.

Only what is missing under `out` is drawn, unless overwrite=true. A state file there is never replaced.
"""

import filecmp
import hashlib
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from vrbench.errors import InputError, require_choice, require_range
from vrbench.games.filming import write_media
from vrbench.games.game import Game
from vrbench.games.registry import game_aliases, game_class, load_game, may_be_of
from vrbench.jobs.config import Config
from vrbench.jobs.console import progress_bar, say
from vrbench.levels.dataset import LevelFiles, find_levels
from vrbench.levels.folders import split_sample
from vrbench.records.documents import read_json
from vrbench.records.files import write_atomically, write_json
from vrbench.records.lock import only_writer
from vrbench.render.skin import Skin
from vrbench.render.skins import find_skin, write_skin
from vrbench.render.skins.folder import phrases_file
from vrbench.scoring.settings import Hardware, resolve_device
from vrbench.video.limits import MAX_FRAMES

FORMAT_VERSION = 1
RECORD_FILE = "render.json"


@dataclass
class _Folder:
    """One game and difficulty of one split under `out`. `states` are the sources, by their name there."""

    game: str
    game_folder: Path
    difficulty: str
    states: dict[str, Path]

    def under(self, skin: Skin) -> Path:
        return self.game_folder / skin.name / self.difficulty


def run(config: Config) -> None:
    out = config.path("out")
    if config.frames is not None:
        require_range("frames", config.frames, 2, MAX_FRAMES)
    device, cores = resolve_device(config.device), Hardware(workers=config.workers).cores
    folders = _plan(_levels(config), out)
    skins = {game: _skins(game, config) for game in {folder.game for folder in folders}}
    with only_writer(out):
        outcomes = _render_all(folders, skins, config, device, cores)
    _report(outcomes, folders, out)


def _render_all(
    folders: Sequence[_Folder], skins: dict[str, list[Skin]], config: Config, device: torch.device, cores: int
) -> list[str | InputError]:
    size_xy = config.size_xy
    settings = {"format_version": FORMAT_VERSION, "resolution": size_xy and list(size_xy), "frames": config.frames}
    targets = [(folder, skin) for folder in folders for skin in skins[folder.game]]
    if config.video and not config.overwrite:
        for folder, skin in targets:
            _require_same_settings(folder.under(skin), settings)
    for folder, skin in targets:
        _describe(folder, skin, settings, config)

    def render(task: tuple[_Folder, str]) -> list[str | InputError]:
        return _render_level(*task, skins[task[0].game], config, device)

    tasks = [(folder, name) for folder in folders for name in folder.states]
    pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
    try:
        with progress_bar() as progress:
            done = progress.track(pool.map(render, tasks), len(tasks), description="Rendering")
            return [outcome for level in done for outcome in level]
    finally:
        pool.shutdown(cancel_futures=True)


def _levels(config: Config) -> list[LevelFiles]:
    dataset, aliases = config.path("dataset"), game_aliases()
    levels = find_levels(dataset, split=config.split)
    if config.split is None and any(level.split == "eval" for level in levels):
        with suppress(InputError):  # There may be no train split.
            levels = list(dict.fromkeys([*find_levels(dataset, split="train"), *levels]))
    for name in config.names("game"):
        require_choice("game", name, aliases)
    games, difficulties = {aliases[name] for name in config.names("game")}, config.names("difficulty")
    levels = [level for level in levels if not games or may_be_of(level, games)]
    levels = [level for level in levels if not difficulties or level.difficulty in difficulties]
    if not levels:
        raise InputError(f"{dataset}: no levels of that game and difficulty")
    return levels


def _plan(levels: Sequence[LevelFiles], out: Path) -> list[_Folder]:
    groups: defaultdict[tuple[str, Path, str], list[LevelFiles]] = defaultdict(list)
    aliases = game_aliases()
    for level in levels:
        name = level.game_folder if aliases.get(level.game_folder) == level.game else level.game
        groups[level.game, out / (level.split or "") / name, level.difficulty].append(level)
    return [_Folder(*key, _name_apart(group)) for key, group in groups.items()]


def _name_apart(levels: Sequence[LevelFiles]) -> dict[str, Path]:
    """Published skins each number their own levels from 1. A level whose name is taken gets the next free number."""
    number = max(split_sample(level.name)[1] or 0 for level in levels)
    named: dict[str, tuple[str, Path]] = {}
    first_folders: dict[bytes | Path, Path] = {}
    for level in levels:
        if first_folders.setdefault(_content(level.state), level.folder) != level.folder:
            continue  # The same level in another skin.
        name = level.name
        if name.casefold() in named:
            number += 1
            name = f"{level.difficulty}_{number:04}"
        named[name.casefold()] = name, level.state
    return dict(named.values())


def _content(state: Path) -> bytes | Path:
    try:
        with state.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:  # It is reported when the level is loaded.
        return state


def _skins(game: str, config: Config) -> list[Skin]:
    """Empty for a game that isn't installed, whose levels are each reported when they are loaded."""
    if game not in game_aliases():
        return []
    spec, skins = game_class(game).skin_spec, []
    for name in config.names("skin") or ["plain"]:
        own = config.path("skins_root") / spec.game / name if config.skins_root else None
        skins.append(find_skin(spec, str(own.absolute()) if own and own.is_dir() else name))
    if len({skin.name.casefold() for skin in skins}) < len(skins):
        raise InputError(f"skin={config.skin}: two of these have one name, and would share a folder")
    return skins


def _require_same_settings(folder: Path, settings: dict[str, Any]) -> None:
    path = folder / RECORD_FILE
    if not (path.exists() and any(folder.glob("videos/*.mp4"))):
        return
    record = read_json(path, dict[str, Any])
    for key, value in settings.items():
        if record.get(key) != value:
            raise InputError(
                f"{path}: {key} was {record.get(key)}, and is now {value}; choose another out=, or pass overwrite=true"
            )


def _describe(folder: _Folder, skin: Skin, settings: dict[str, Any], config: Config) -> None:
    target = folder.under(skin)
    if skin.phrases and (config.overwrite or not phrases_file(target.parent)):
        write_skin(game_class(folder.game).skin_spec, Skin(skin.name, phrases=skin.phrases), target.parent)
    if config.video or not (target / RECORD_FILE).exists():
        sources = {name: os.path.relpath(state, config.path("dataset")) for name, state in folder.states.items()}
        write_json(target / RECORD_FILE, settings | {"sources": sources})


def _render_level(
    folder: _Folder, name: str, skins: Sequence[Skin], config: Config, device: torch.device
) -> list[str | InputError]:
    source = folder.states[name]
    try:
        game = load_game(source)
    except InputError as error:
        return [error]
    outcomes: list[str | InputError] = []
    for skin in skins:
        try:
            if game.level.game != folder.game:
                raise InputError(f"game_type: {game.level.game} is in a folder of {folder.game} levels")
            outcomes.append(_render(game, source, skin, folder.under(skin), name, config, device))
        except InputError as error:
            outcomes.append(InputError(f"{source}: {error}"))
    return outcomes


def _render(
    game: Game[Any], source: Path, skin: Skin, target: Path, name: str, config: Config, device: torch.device
) -> str:
    state, numbered = target / "states" / f"{name}.json", target / "videos" / f"{name}_0.mp4"
    if state.exists() and not filecmp.cmp(source, state, shallow=False):
        raise InputError(f"{state} is another level; choose another out=")
    if config.video and config.overwrite and numbered.exists():
        raise InputError(f"{numbered} would be read in place of the new video; choose another out=")
    filmed = numbered.exists() or (target / "videos" / f"{name}.mp4").exists()
    video = config.video and (config.overwrite or not filmed)
    image = config.images and (config.overwrite or not (target / "images" / f"{name}.png").exists())
    if video and not game.solution.solvable:
        raise InputError("the level has no solution to film")
    if not state.exists():
        with write_atomically(state) as partial:
            shutil.copyfile(source, partial)
    elif not (video or image):
        return "kept"
    write_media(
        game, skin, target, name, size_xy=config.size_xy, frames=config.frames, video=video, image=image, device=device
    )
    return "drawn"


def _report(outcomes: Sequence[str | InputError], folders: Sequence[_Folder], out: Path) -> None:
    errors = list(dict.fromkeys(str(outcome) for outcome in outcomes if isinstance(outcome, InputError)))
    counts = Counter(outcomes)
    for error in errors:
        say(error)
    if renamed := sum(name != state.stem for folder in folders for name, state in folder.states.items()):
        say(f"{renamed} levels shared a name with another and were renumbered; {RECORD_FILE} lists the sources.")
    if counts["kept"]:
        say(f"{counts['kept']} were already there and are kept; overwrite=true draws them again.")
    say(f"{counts['drawn']} drawn, {len(errors)} failed. Levels: {out}")
    if errors and not (counts["drawn"] or counts["kept"]):
        raise InputError("no level could be drawn")
