"""Write the metadata.csv files that DiffSynth-Studio trains from: one row for each solution video, or drawn line."""

import csv
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vrbench.errors import InputError, require_choice
from vrbench.games.datasets.prompts import level_prompt
from vrbench.games.datasets.selection import game_folder_name, select_levels
from vrbench.levels.dataset import LevelFiles, find_levels, line_files
from vrbench.levels.folders import absolute
from vrbench.records.files import write_atomically

COLUMNS = ("video", "prompt", "input_image")
VIDEO_TABLE, LINE_VIDEO_TABLE, IMAGE_TABLE = "metadata.csv", "line_videos.csv", "line_images.csv"
IMAGE_COLUMNS = ("image", "prompt", "edit_image")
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
    line: bool = False,
) -> Export:
    """An empty filter takes everything. Nothing is written until every prompt has been found.

    With `input_image="frame0"`, each video's decoded first frame is saved under `out`, and is its row's picture.
    With `line`, the targets are the drawn routes, in one table for their images and one for their videos.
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
        rows = []
        for table, target in _targets(level, line):
            if input_image == "frame0" and table != IMAGE_TABLE:
                place = absolute(out) / FRAMES_FOLDER / _under(level.folder, root)
                frames[target] = place / ("line_images" if line else "images") / f"{target.stem}.png"
            if image := frames.get(target, level.image):
                rows.append((table, target, image))
        if not rows:
            skipped += 1
            continue
        if level.folder not in prompts:
            prompts[level.folder] = _as_text(level_prompt(level, skins_root, prompt, line=line), "'")
        name = merged_name if merge else f"{game_folder_name(level)}_{level.skin}_{level.difficulty}"
        for table, target, image in rows:
            row = _path_cell(target, root), prompts[level.folder], _path_cell(image, root)
            tables[out / (level.split or "") / name / table].append(row)
    if not tables:
        lacking = "drawn line; job=render answer=line" if line else "solution video; job=render"
        raise InputError(f"{dataset}: no chosen level has both a picture and a {lacking} makes them")
    if frames:
        _save_first_frames(frames)
    for path, cells in tables.items():
        with write_atomically(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([IMAGE_COLUMNS if path.name == IMAGE_TABLE else COLUMNS, *cells])
    return Export({path: len(table) for path, table in tables.items()}, skipped)


def _targets(level: LevelFiles, line: bool) -> list[tuple[str, Path]]:
    """Each with the name of its table."""
    if not line:
        return [(VIDEO_TABLE, video) for video in level.solutions]
    both = zip((IMAGE_TABLE, LINE_VIDEO_TABLE), line_files(level.folder, level.name), strict=True)
    return [(table, path) for table, path in both if path.is_file()]


def _under(folder: Path, root: Path) -> Path:
    """`root` may be the folder's own states/."""
    return folder.relative_to(root) if folder.is_relative_to(root) else Path()


def _save_first_frames(pictures: dict[Path, Path]) -> None:
    """By video. They are saved afresh each time, since a video may have been drawn again."""
    from vrbench.games.filming import write_png  # Only this needs torch.
    from vrbench.video.reader import first_frame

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
