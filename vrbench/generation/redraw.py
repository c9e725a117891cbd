"""Draw existing state files again. Only what is missing is drawn, unless `overwrite`. No state file is replaced."""

import filecmp
import os
import shutil
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from vrbench.errors import InputError
from vrbench.games.datasets.prompts import LINE_FILE, check_template, write_prompt
from vrbench.games.game import Game
from vrbench.games.line_answers import require_line_game
from vrbench.games.registry import game_class, load_game
from vrbench.generation.dataset import Hurried
from vrbench.generation.media import draw_level, lacking_lines, on_threads
from vrbench.generation.plan import Media
from vrbench.generation.redraw_plan import Group
from vrbench.levels.dataset import line_files
from vrbench.levels.padding import read_padding, write_padding
from vrbench.records.files import clear_drafts, write_atomically
from vrbench.records.store import Format
from vrbench.render.look import NATURAL
from vrbench.render.skin import Skin
from vrbench.render.skins.folder import phrases_file, write_phrases

RENDERED = Format(optional=True)
RECORD_FILE = "render.json"

Outcome = Literal["drawn", "kept"] | InputError


class _NotDrawn(InputError):
    """The level is sound, and other settings may draw it."""


@dataclass(frozen=True)
class Redraw:
    """`skins` are by game. The record names each source by its path under `dataset`.

    If a level fails in the run that draws a folder's first videos, other settings replace those videos without
    `overwrite`, so that the failure's advice can be followed.
    """

    dataset: Path
    skins: Mapping[str, Sequence[Skin]]
    media: Media
    overwrite: bool = False
    hurried: Hurried = lambda *_: None

    def run(self, groups: Sequence[Group], workers: int) -> Generator[list[Outcome], None, None]:
        """For each level, an outcome in each skin. Every folder is checked before any is written."""
        targets = [(group, skin) for group in groups for skin in self.skins[group.game]]
        replaces_videos = self.media.video and self.overwrite
        for group, _ in targets if self.media.prompt is not None else ():
            check_template(self.media.prompt or "", group.game)
        for group, _ in targets if self.media.line else ():
            require_line_game(game_class(group.game))
        unbound = [target for target in targets if self.media.video and _binds_nothing(target[0].folder(target[1]))]
        if self.media.video and not self.overwrite:
            for group, skin in targets:
                if (group, skin) not in unbound:
                    self._require_same_settings(group.folder(skin))
        for group, skin in unbound:
            self._remove_other_videos(group.folder(skin))
        for group, skin in targets:
            clear_drafts(group.folder(skin))
            if self.media.video:
                write_padding(group.folder(skin), self.media.look.padded_to)
            write_prompt(group.folder(skin), group.game, skin, self.media.prompt, line=self.media.line)
            if self.overwrite and (group.folder(skin) / LINE_FILE).exists():  # The skin may call for another ink.
                write_prompt(group.folder(skin), group.game, skin, None, line=True)
            skin_folder = group.folder(skin).parent
            if skin.phrases and (self.overwrite or not phrases_file(skin_folder)):
                write_phrases(game_class(group.game).skin_spec, skin, skin_folder)
            if self.media.video or not (group.folder(skin) / RECORD_FILE).exists():
                self._write_record(group, skin, overwriting=replaces_videos)
        levels = [(group, name) for group in groups for name in group.sources]
        refused = False
        with closing(on_threads(lambda level: self._draw_in_each_skin(*level), levels, workers)) as drawing:
            for outcomes in drawing:
                refused |= any(isinstance(outcome, _NotDrawn) for outcome in outcomes)
                yield outcomes
        for group, skin in targets if replaces_videos or (refused and self.media.video) else ():
            self._write_record(group, skin, overwriting=False, refused=refused and (group, skin) in unbound)

    @property
    def _settings(self) -> dict[str, Any]:
        look = self.media.look
        sizes = {"resolution": look.size_xy and list(look.size_xy), "frames": look.frames}
        return sizes | look.later_settings()

    def _remove_other_videos(self, folder: Path) -> None:
        record = _read_record(folder)
        if record.get("refused") and not record.items() >= self._settings.items():
            for video in list(folder.glob("videos/*.mp4")):
                if video.stem in record.get("sources", ()):
                    video.unlink()
                    line_files(folder, video.stem)[1].unlink(missing_ok=True)

    def _require_same_settings(self, folder: Path) -> None:
        path = folder / RECORD_FILE
        if not (record := _read_record(folder)):
            if read_padding(folder) != self.media.look.padded_to:
                raise InputError(f"{folder}: its videos have another fit; choose another out=, or pass overwrite=true")
            return
        if record.get("overwriting"):
            raise InputError(f"{folder}: a run stopped with only some videos replaced; pass overwrite=true again")
        for key, value in self._settings.items():
            if (earlier := record.get(key)) != value:
                raise InputError(
                    f"{path}: {key} was {earlier}, and is now {value}; choose another out=, or pass overwrite=true"
                )

    def _write_record(self, group: Group, skin: Skin, *, overwriting: bool, refused: bool = False) -> None:
        sources = {name: os.path.relpath(source, self.dataset) for name, source in group.sources.items()}
        progress = {"overwriting": overwriting, "refused": refused, "sources": sources}
        RENDERED.write(group.folder(skin) / RECORD_FILE, self._settings | progress)

    def _draw_in_each_skin(self, group: Group, name: str) -> list[Outcome]:
        source = group.sources[name]
        try:
            game = load_game(source)
        except InputError as error:
            return [error]
        if game.level.game != group.game:
            return [InputError(f"{source}: game_type: {game.level.game} is in a folder of {group.game} levels")]
        outcomes: list[Outcome] = []
        for skin in self.skins[group.game]:
            try:
                outcomes.append(self._draw(game, source, skin, group.folder(skin), name))
            except InputError as error:
                outcomes.append(type(error)(f"{source}: {error}"))
        return outcomes

    def _draw(self, game: Game[Any], source: Path, skin: Skin, folder: Path, name: str) -> Outcome:
        media, state, numbered = self.media, folder / "states" / f"{name}.json", folder / "videos" / f"{name}_0.mp4"
        if state.exists() and not filecmp.cmp(source, state, shallow=False):
            raise InputError(f"{state} is another level; choose another out=")
        if media.video and self.overwrite and numbered.exists():
            raise InputError(f"{numbered} would be read in place of the new video; choose another out=")
        filmed = numbered.exists() or (folder / "videos" / f"{name}.mp4").exists()
        video = media.video and (self.overwrite or not filmed)
        image = media.images and (self.overwrite or not (folder / "images" / f"{name}.png").exists())
        if video and not game.solution.solvable:
            raise InputError("the level has no solution to film")
        # A line's image or video that is there follows its twin, whether or not this run asks for lines.
        stale = [path for path, anew in zip(line_files(folder, name), (image, video), strict=True) if anew]
        if self.overwrite and any(path.exists() for path in stale):
            media = replace(media, line=True)
            for path in stale:
                path.unlink(missing_ok=True)
        if not state.exists():
            with write_atomically(state) as partial:
                shutil.copyfile(source, partial)
        elif not (video or image or any(lacking_lines(folder, name, media))):
            return "kept"
        try:
            if needed := draw_level(game, skin, folder, name, media, video, image):
                self.hurried(folder / "videos" / f"{name}.mp4", needed)
        except InputError as error:
            raise _NotDrawn(error) from error
        return "drawn"


def _read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD_FILE
    return NATURAL.later_settings() | RENDERED.read(path) if path.exists() else {}


def _binds_nothing(folder: Path) -> bool:
    return not any(folder.glob("videos/*.mp4")) or bool(_read_record(folder).get("refused"))
