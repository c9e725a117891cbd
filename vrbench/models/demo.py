"""Write new levels and the scripted players' videos of them."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from random import Random

from vrbench.errors import InputError
from vrbench.games.filming import film, write_media
from vrbench.games.registry import play
from vrbench.generation.drawer import Drawer
from vrbench.generation.levels import distinct_draws
from vrbench.generation.manifest import SUFFIXES
from vrbench.generation.media import on_threads
from vrbench.generation.plan import Batch
from vrbench.levels.level import Level
from vrbench.levels.state_file import write_level
from vrbench.models.scripted import PLAYERS
from vrbench.render.skin import Skin

_MARKER = ".scripted-demo"


def make_demo(out: Path, batches: Sequence[Batch], *, workers: int, device: str = "cpu") -> tuple[Path, Path]:
    """Returns the dataset's folder and the videos' folder."""
    dataset, videos = out / "dataset", out / "videos"
    with Drawer(workers) as drawer:
        levels = [
            [draw.level for fresh in distinct_draws(drawer, batch.recipe, batch.count, set()) for draw, _ in fresh]
            for batch in batches
        ]
    for batch, its_levels in zip(batches, levels, strict=True):
        named = {batch.level_name(level_id): level for level_id, level in enumerate(its_levels, 1)}
        for skin in batch.skins:
            _claim(batch, skin, dataset, videos)
            _write(batch, skin, named, dataset, videos, drawer.workers, device)
    return dataset, videos


def _player_folder(videos: Path, player: str, batch: Batch, skin: Skin) -> Path:
    return batch.folder(videos / player, skin).parent


def _claim(batch: Batch, skin: Skin, dataset: Path, videos: Path) -> None:
    """Clears an earlier demo's levels, which would be scored with the new ones, and nobody else's."""
    folder = batch.folder(dataset, skin)
    folders = [folder / kind for kind in SUFFIXES] + [_player_folder(videos, player, batch, skin) for player in PLAYERS]
    earlier = [path for each in folders for path in each.glob(f"{batch.difficulty}_[0-9]*")]
    if earlier and not (folder / _MARKER).exists():
        raise InputError(f"{earlier[0]}: the demo would overwrite this file; choose another out folder")
    for path in earlier:
        path.unlink()
    (folder / "states").mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()


def _write(
    batch: Batch, skin: Skin, levels: dict[str, Level], dataset: Path, videos: Path, workers: int, device: str
) -> None:
    folder = batch.folder(dataset, skin)

    def write_one(name: str) -> None:
        game = play(levels[name])
        write_level(game.level, folder / "states" / f"{name}.json")
        write_media(game, skin, folder, name, device=device)
        for player, perform in PLAYERS.items():
            centres_xy = perform(game, Random(f"{batch.recipe.seed}/{name}/{player}"))
            film(_player_folder(videos, player, batch, skin) / f"{name}.mp4", game, skin, centres_xy, device=device)

    deque(on_threads(write_one, list(levels), workers), maxlen=0)
