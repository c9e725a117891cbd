"""A dataset's levels as the files that a reinforcement-learning trainer reads: one row for each level."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from vrbench.errors import InputError, require_choice
from vrbench.games.datasets.export import Export
from vrbench.games.datasets.prompts import level_prompt
from vrbench.games.datasets.selection import select_levels
from vrbench.levels.dataset import LevelFiles, find_levels, line_files
from vrbench.levels.folders import absolute
from vrbench.levels.state_file import read_level
from vrbench.records.files import write_atomically
from vrbench.training.adapters.rows import level_columns
from vrbench.training.level_ids import LevelSource, level_id

_VERL_PLACEHOLDERS = ("<image>", "<video>", "<audio>")
_VERL_ROW_GROUP = 256


class ExportRow(NamedTuple):
    """`number` is the level's place in the whole dataset, so it doesn't depend on the filters."""

    level: LevelFiles
    id: str
    number: int
    prompt: str
    picture_from: Path

    @property
    def picture_name(self) -> str:
        """Under `images/`. The subfolder spares a level's own picture, should `out` be its folder."""
        return (Path("levels") / Path(self.id).parent.parent / f"{self.level.name}.png").as_posix()


class Trainer(NamedTuple):
    files: dict[str, str]
    write: Callable[[Path, Sequence[ExportRow]], None]


def export_for_trainer(
    dataset: Path,
    trainer: str,
    *,
    out: Path | None = None,
    split: str | None = None,
    games: Sequence[str] = (),
    skins: Sequence[str] = (),
    difficulties: Sequence[str] = (),
    skins_root: Path | None = None,
    prompt: str | None = None,
    line: bool = False,
) -> Export:
    """Nothing is written until every level has been read and has a prompt. A level of no split is for training."""
    require_choice("trainer", trainer, TRAINERS)
    out, source = out or dataset / "metadata" / trainer, LevelSource(dataset)
    everything = find_levels(dataset, both_splits=True)
    if not everything[0].folder.is_relative_to(absolute(dataset)):
        raise InputError(f"dataset={dataset}: give the folder that holds states/, since the reward needs images/ too")
    numbers = {level.state: number for number, level in enumerate(everything, 1)}
    levels = select_levels(find_levels(dataset, split=split) if split else everything, games, skins, difficulties)
    tables: defaultdict[Path, list[ExportRow]] = defaultdict(list)
    prompts: dict[Path, str] = {}
    for level in levels:
        if not (picture_from := _picture_source(level, line)):
            continue
        name = level_id(level.state, dataset)
        # What the reward would refuse hours into a run is refused now.
        source.get(name)
        read_level(level.state)
        if level.folder not in prompts:
            prompts[level.folder] = level_prompt(level, skins_root, prompt, line=line)
        table = out / TRAINERS[trainer].files[level.split or split or "train"]
        tables[table].append(ExportRow(level, name, numbers[level.state], prompts[level.folder], picture_from))
    if not tables:
        raise InputError(f"{dataset}: no chosen level has a picture or a solution video; job=render makes them")
    if trainer == "verl":
        _refuse_placeholders(prompts)
    for path, rows in tables.items():
        TRAINERS[trainer].write(path, rows)
    counts = {path: len(rows) for path, rows in tables.items()}
    return Export(counts, len(levels) - sum(counts.values()))


def _picture_source(level: LevelFiles, line: bool) -> Path | None:
    """A video, whose frame 0 has the training size, or else the level's picture."""
    videos = [line_files(level.folder, level.name)[1]] if line else []
    return next((video for video in (*videos, *level.solutions) if video.is_file()), level.image)


def _png(row: ExportRow) -> bytes:
    import cv2

    from vrbench.video.pictures import read_picture
    from vrbench.video.reader import first_frame  # Only this needs torch.

    if row.picture_from == row.level.image:
        pixels = read_picture(row.picture_from)
    else:
        pixels = first_frame(row.picture_from).permute(1, 2, 0).numpy()
    return cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()


def _write_lines(path: Path, rows: Sequence[ExportRow], columns: Callable[[ExportRow], dict[str, str]]) -> None:
    with write_atomically(path) as partial, partial.open("w", encoding="ascii", newline="") as file:
        for row in rows:
            with write_atomically(path.parent / "images" / row.picture_name) as picture:
                picture.write_bytes(_png(row))
            file.write(json.dumps(columns(row) | level_columns(row.id)) + "\n")


def _write_flow_factory(path: Path, rows: Sequence[ExportRow]) -> None:
    """It looks for pictures under `images/`, and a picture is part of what it groups by."""
    _write_lines(path, rows, lambda row: {"prompt": row.prompt, "image": row.picture_name})


def _write_flow_grpo(path: Path, rows: Sequence[ExportRow]) -> None:
    """It groups by the prompt, cut to a number of tokens and decoded. Digits at the very start survive both."""
    _write_lines(
        path, rows, lambda row: {"prompt": f"Puzzle {row.number}. {row.prompt}", "image": f"images/{row.picture_name}"}
    )


def _write_verl(path: Path, rows: Sequence[ExportRow]) -> None:
    """It makes a group of each row. The pictures are inside, so they are held a row group at a time."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def table(start: int) -> pa.Table:
        return pa.Table.from_pylist(
            [
                {
                    "data_source": f"vrbench/{row.level.game}",
                    "prompt": [{"role": "user", "content": f"<image>{row.prompt}"}],
                    "negative_prompt": [{"role": "user", "content": ""}],
                    "images": [{"bytes": _png(row)}],
                    # Its own scorers read the prompt from here, so they can be used beside ours.
                    "reward_model": {"style": "rule", "ground_truth": row.prompt},
                    "extra_info": {"index": row.number, **level_columns(row.id)},
                }
                for row in rows[start : start + _VERL_ROW_GROUP]
            ]
        )

    first = table(0)
    with write_atomically(path) as partial, pq.ParquetWriter(partial, first.schema) as writer:
        writer.write_table(first)
        for start in range(_VERL_ROW_GROUP, len(rows), _VERL_ROW_GROUP):
            writer.write_table(table(start))


def _refuse_placeholders(prompts: dict[Path, str]) -> None:
    for folder, prompt in prompts.items():
        if found := next((word for word in _VERL_PLACEHOLDERS if word in prompt), None):
            raise InputError(f"{folder}: its prompt has {found}, which verl would take for the place of a file")


TRAINERS = {
    "flow_factory": Trainer({"train": "train.jsonl", "eval": "test.jsonl"}, _write_flow_factory),
    "flow_grpo": Trainer({"train": "train_metadata.jsonl", "eval": "test_metadata.jsonl"}, _write_flow_grpo),
    "verl": Trainer({"train": "train.parquet", "eval": "test.parquet"}, _write_verl),
}
