"""What earlier runs made in a folder: `.generated/<split>/<game>/<difficulty>.{json,draws}`.

The JSON holds the settings. The other file has a line for each level, appended before any of the level's files is
written, so a file that it doesn't account for is somebody else's.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from vrbench.errors import InputError
from vrbench.generation.plan import Batch, Media
from vrbench.levels.dataset import line_files
from vrbench.levels.padding import write_padding
from vrbench.records.files import clear_drafts
from vrbench.records.store import Format, appending, each_line, repair
from vrbench.render.look import NATURAL, Look
from vrbench.render.skin import Skin

FOLDER = ".generated"
GENERATED = Format("version")
SUFFIXES = {"states": ".json", "images": ".png", "videos": ".mp4"}
_NO_SPLIT = "all"
_SKIN_KEY = "the checksum of skin "


class Entry(NamedTuple):
    draw: int
    digest: str
    repeats: int


class _Stored(BaseModel):
    settings: dict[str, Any]
    refused: bool = False


class Manifest:
    """Opening one writes nothing. It raises InputError if the batch can't go into `out`.

    The videos' settings bind the folder once it has a video, unless the run that drew the first was refused part-way.
    Other settings then replace those videos, so that the refusal's advice can be followed.
    """

    def __init__(self, out: Path, batch: Batch, media: Media) -> None:
        self.out, self.batch = out, batch
        self._path = out / FOLDER / (batch.split or _NO_SPLIT) / batch.recipe.game / f"{batch.difficulty}.json"
        self._ledger = self._path.with_suffix(".draws")
        self.entries = _read_entries(self._ledger)
        # A run that found no level binds the folder to nothing.
        stored = GENERATED.read_as(self._path, _Stored) if self.entries else _Stored(settings={})
        earlier, wanted = stored.settings, _settings(batch, media)
        if "frames" in earlier:
            earlier = earlier | {key: value for key, value in NATURAL.later_settings().items() if key not in earlier}
        # Of every skin that the record has, since a skin that this run leaves out shares its settings.
        skins = {key.removeprefix(_SKIN_KEY) for key in earlier if key.startswith(_SKIN_KEY)}
        self._earlier_folders = [batch.folder(out, Skin(name)) for name in skins]
        self._refused, self._replaces_videos = stored.refused, False
        self.videos_bind = not stored.refused and any(self._videos())
        if media.video and not self.videos_bind:
            look = _look_settings(media.look)
            self._replaces_videos = "frames" in earlier and any(earlier[key] != look[key] for key in look)
            earlier, self._refused = earlier | look, False
        self._check_layout()
        if changed := [
            f"{key} was {earlier[key]} and is now {value}"
            for key, value in wanted.items()
            if earlier.get(key, value) != value
        ]:
            raise InputError(
                f"{out}: holds {batch} levels of other settings ({'; '.join(changed)}); choose another out"
            )
        for skin in batch.skins:
            self._check_files(batch.folder(out, skin), len(self.entries) if _skin_key(skin) in earlier else 0)
        self._settings = earlier | wanted

    def save(self) -> None:
        if self._replaces_videos:
            for video in list(self._videos()):
                video.unlink()
                line_files(video.parents[1], video.stem)[1].unlink(missing_ok=True)
            for folder in self._earlier_folders:
                write_padding(folder, None)
            self._replaces_videos = False
        for folder in {*self._earlier_folders, *(self.batch.folder(self.out, skin) for skin in self.batch.skins)}:
            clear_drafts(folder)
        GENERATED.write(self._path, {"settings": self._settings, "refused": self._refused})
        self._ledger.touch()
        repair(self._ledger, _is_torn)

    def add(self, entries: Iterable[Entry]) -> None:
        with appending(self._ledger) as add:
            for entry in entries:
                add(f"{entry.draw} {entry.digest} {entry.repeats}".encode())
                self.entries.append(entry)

    def note_refusal(self) -> None:
        self._refused = not self.videos_bind
        self.save()

    def _videos(self) -> Iterator[Path]:
        names = (f"{self.batch.level_name(level_id)}.mp4" for level_id in range(1, len(self.entries) + 1))
        folders = [folder / "videos" for folder in self._earlier_folders if (folder / "videos").is_dir()]
        paths = (folder / name for name in names for folder in folders) if folders else ()
        return (path for path in paths if path.exists())

    def _check_layout(self) -> None:
        """Scoring would take levels outside any split together with the eval split's."""
        for ledger in (self.out / FOLDER).glob("*/*/*.draws"):
            if (ledger.parts[-3] == _NO_SPLIT) != (self.batch.split is None) and ledger.stat().st_size:
                was = "without" if self.batch.split else "with"
                raise InputError(f"{self.out}: holds levels made {was} eval_count or split; choose another out")

    def _check_files(self, folder: Path, owned: int) -> None:
        level_file = re.compile(rf"{re.escape(self.batch.difficulty)}_(\d+)(_\d+)?", re.IGNORECASE)
        theirs = [] if owned else list(folder.glob("results.json"))
        theirs += [
            path
            for kind in SUFFIXES
            for path in (folder / kind).glob("*")
            if (match := level_file.fullmatch(path.stem)) and int(match[1]) > owned
        ]
        if theirs:
            raise InputError(f"{min(theirs)}: was not made by these settings, and is in the way; choose another out")


def digests_in(out: Path, game: str) -> set[str]:
    """Of every split and difficulty."""
    return {entry.digest for ledger in (out / FOLDER).glob(f"*/{game}/*.draws") for entry in _read_entries(ledger)}


def _is_torn(line: bytes) -> bool:
    return not line.endswith(b"\n")


def _read_entries(ledger: Path) -> list[Entry]:
    try:
        lines = (line.removeprefix(BOM_UTF8).decode() for _, line in each_line(ledger) if not _is_torn(line))
        return [Entry(int(draw), digest, int(repeats)) for draw, digest, repeats in map(str.split, lines)]
    except ValueError as error:
        raise InputError(f"{ledger}: is damaged; each line must be a draw's number, digest and repeats") from error


def _settings(batch: Batch, media: Media) -> dict[str, Any]:
    """A later run may add keys, as with another skin or with videos, but may change none."""
    recipe = batch.recipe
    settings = {
        "seed": recipe.seed,
        "min_length": recipe.min_length,
        "max_length": recipe.max_length,
        "layout": "<game>/<skin>" if batch.game_folder else "<skin>",
        **{f"params.{key}": value for key, value in recipe.params.model_dump(mode="json").items()},
        **{_skin_key(skin): _skin_digest(skin) for skin in batch.skins},
    }
    return settings | _look_settings(media.look) if media.video else settings


def _look_settings(look: Look) -> dict[str, Any]:
    return {"resolution": look.size_xy and "{}x{}".format(*look.size_xy), "frames": look.frames} | look.later_settings()


def _skin_key(skin: Skin) -> str:
    return _SKIN_KEY + skin.name


def _skin_digest(skin: Skin) -> str:
    digest = sha256(repr(sorted(skin.colours.items())).encode())
    for name in sorted(skin.images):
        digest.update(skin.images[name].tobytes())
    return digest.hexdigest()[:12]
