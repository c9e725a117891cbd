"""Write the metadata.csv files that DiffSynth-Studio trains from: one row for each solution video."""

import csv
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vrbench.errors import InputError, require_choice
from vrbench.games.prompts import level_prompt
from vrbench.games.selection import game_folder_name, select_levels
from vrbench.levels.dataset import find_levels
from vrbench.levels.folders import absolute
from vrbench.records.files import write_atomically

COLUMNS = ("video", "prompt", "input_image")
INPUT_IMAGES = ("level", "frame0")
FRAMES_FOLDER = "frame0"
_FORMULA_STARTS = ("=", "+", "-", "@")


class Export(NamedTuple):
    """`rows` counts each file's rows. `skipped` counts the levels that lack a picture or a video."""

    rows: dict[Path, int]
    skipped: int


def export_metadata(
    dataset: Path,
    *,
    out: Path | None = None,
    split: str | None = None,
    games: Sequence[str] = (),
    skins: Sequence[str] = (),
    difficulties: Sequence[str] = (),
    merge: bool = False,
    skins_root: Path | None = None,
    input_image: str = "level",
    prompt: str | None = None,
) -> Export:
    """An empty filter takes everything. Nothing is written until every prompt has been found.

    With `input_image="frame0"`, each video's decoded first frame is saved under `out`, and is its row's picture.
    """
    require_choice("input_image", input_image, INPUT_IMAGES)
    out = out or dataset / "metadata"
    frames: dict[Path, Path] = {}
    root = absolute(dataset)
    levels = select_levels(find_levels(dataset, split=split, both_splits=True), games, skins, difficulties)
    merged_name = "_".join([*sorted(games), *sorted(skins), *sorted(difficulties)]) or "all"
    tables: defaultdict[Path, list[tuple[str, str, str]]] = defaultdict(list)
    prompts: dict[Path, str] = {}
    skipped = 0
    for level in levels:
        if input_image == "frame0":
            place = absolute(out) / FRAMES_FOLDER / _under(level.folder, root) / "images"
            images = {video: place / f"{video.stem}.png" for video in level.solutions}
            frames |= images
        else:
            images = dict.fromkeys(level.solutions, level.image) if level.image else {}
        if not images:
            skipped += 1
            continue
        if level.folder not in prompts:
            prompts[level.folder] = _as_text(level_prompt(level, skins_root, prompt), "'")
        name = merged_name if merge else f"{game_folder_name(level)}_{level.skin}_{level.difficulty}"
        table = tables[out / (level.split or "") / name / "metadata.csv"]
        text = prompts[level.folder]
        table += [(_path_cell(video, root), text, _path_cell(image, root)) for video, image in images.items()]
    if not tables:
        raise InputError(f"{dataset}: no chosen level has both a picture and a solution video; job=render makes them")
    if frames:
        _save_first_frames(frames)
    for path, table in tables.items():
        with write_atomically(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([COLUMNS, *table])
    return Export({path: len(table) for path, table in tables.items()}, skipped)


def _under(folder: Path, root: Path) -> Path:
    """`root` may be the folder's own states/."""
    return folder.relative_to(root) if folder.is_relative_to(root) else Path()


def _save_first_frames(pictures: dict[Path, Path]) -> None:
    """By video. They are saved afresh each time, since a video may have been drawn again."""
    from vrbench.games.filming import write_png  # Only this needs torch.
    from vrbench.video.pyav_reader import first_frame

    for video, path in pictures.items():
        write_png(path, first_frame(video))


def _path_cell(path: Path, root: Path) -> str:
    cell = Path(os.path.relpath(path, root)).as_posix()
    try:
        cell.encode()
    except UnicodeError as error:
        raise InputError(f"{str(path)!r}: this name is not UTF-8, which metadata.csv needs") from error
    return _as_text(cell, "./")


def _as_text(cell: str, guard: str) -> str:
    """Put `guard` before a cell that a spreadsheet would run as a formula."""
    return guard + cell if cell[:1].isspace() or cell.startswith(_FORMULA_STARTS) else cell
