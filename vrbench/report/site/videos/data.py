"""The data of the leaderboard and the video explorer: a small index for filtering, and shards of rows with paths."""

from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import chain, islice, pairwise, repeat
from typing import Any

import numpy as np

from vrbench.records.results import VideoResult
from vrbench.records.run_folder import PATHS_FILE
from vrbench.referee.words import doubts_in_words
from vrbench.report import leaderboard
from vrbench.report.checkpoints import level_name
from vrbench.report.outcomes import Outcomes
from vrbench.report.runs import Run
from vrbench.report.site.comparison_data import write_footing
from vrbench.report.site.site_data import SiteData
from vrbench.report.site.videos.packed_paths import PackedPaths
from vrbench.report.site.videos.sources import video_sources
from vrbench.report.tables import wrong_level_warnings

SHARD_ROWS = 48
LEAST_LEVELS_TO_RANK = 5
LISTED_UNPAIRED = 200
KEY_CHARACTERS = 12
DECIMALS = 4
_METRICS = ("progress", "efficiency", "pr", "sr", "sd", "em", "mf")
_SHOWN_FIELDS = (
    *("video", "game", "skin", "difficulty", "level", "sample", "status", "unsure"),
    *("frames", "width", "height", "fps", "reason", "moves", "move_frames"),
)
_Row = tuple[dict[str, Any], str]  # With its line of paths.jsonl.


def write_video_data(runs: Sequence[Run], table: Outcomes, data: SiteData) -> tuple[list[str], list[str]]:
    """Returns the ids of the panels that have data, and the models' names, best first."""
    board, videos = leaderboard.rank(table, runs), table.take(table.kind == "video")
    models = board["models"]
    lines, unpaired = leaderboard.unpaired_videos(runs)
    if unpaired:
        listed: dict[str, Any] = {"lines": list(map(data.private.from_message, lines[:LISTED_UNPAIRED]))}
        listed |= {"rest": len(lines[LISTED_UNPAIRED:])}
        data.write("unpaired", listed | {"count": unpaired, "scored": bool(models)})
    if not models:
        return ["unpaired"] * bool(unpaired), []
    verdicts = {name: Counter(map(_verdict, rows.record)) for (name,), rows in videos.by("model")}
    for model in models:
        ranked = model["rank"] is not None and model["clusters"] >= LEAST_LEVELS_TO_RANK
        model |= {"ranked": ranked, "verdicts": verdicts.get(model["model"])}
    models.sort(key=lambda model: (not model["ranked"], model["kind"]))
    warnings = [warning for run in runs for warning in wrong_level_warnings(run.results)]
    data.write(
        "leaderboard", board | {"warnings": warnings, "least_levels": LEAST_LEVELS_TO_RANK, "methods": _methods(runs)}
    )
    names = [model["model"] for model in models]
    if len(videos):
        _write_explorer(runs, videos, names, data)
    has_data = {
        "leaderboard": True,
        "endings": any(model["measure"] == "solved" for model in models),
        "faults": any(model["faults"] for model in models if model["verdicts"]),
        "matrix": True,
        "unpaired": unpaired,
        "videos": len(videos),
        "footing": write_footing(runs, table, data),
        "pairs": board["pairs"],
        "pass-at-k": any(len(model["pass_at"]) > 1 for model in models),
    }
    return [panel for panel, shown in has_data.items() if shown], names


def _verdict(result: VideoResult) -> str:
    if result.status != "ok":
        return result.status
    if result.solved is None:
        return "unjudged"
    return "solved" if result.solved else "cheated" if result.reached_goal else "short"


def _methods(runs: Sequence[Run]) -> list[str]:
    names: dict[str, list[str]] = {}
    for run in runs:
        if run.kind == "videos":
            method = f"Tracker: {run.summary.get('tracker')}, protocol: {run.summary.get('protocol')}"
            if run.settings.get("answer") == "line":
                method = "Answers are lines drawn on the picture"
            names.setdefault(method, []).append(run.name)
    return [f"{method} ({', '.join(its)})." if len(names) > 1 else f"{method}." for method, its in names.items()]


def _write_explorer(runs: Sequence[Run], videos: Outcomes, models: list[str], data: SiteData) -> None:
    # A video's number is its place in the runs' files, so that paths are read once and in order.
    # Missing levels that no file has a row for come last.
    place = {id(result): row for row, result in enumerate(videos.record)}
    stored = [place[id(result)] for run in runs for result in run.results if id(result) in place]
    added = sorted(set(place.values()).difference(stored))
    added_rows = [(_shown(result, data), "") for result in videos.record[added]]
    videos = videos.take(stored + added)
    results, rank = videos.record.tolist(), {name: index for index, name in enumerate(models)}
    samples = [result.sample or 0 for result in results]
    ranks = [rank[name] for name in videos.model]
    by_level = np.lexsort(np.array([samples, ranks, videos.item, videos.status != "ok"]))
    index = {
        **{name: _coded(getattr(videos, name)) for name in ("model", "game", "difficulty")},
        "verdict": _coded(map(_verdict, results)),
        "faults": _coded(tuple(fault.kind for fault in result.faults or ()) for result in results),
        "unsure": [int(bool(result.unsure)) for result in results],
        "reviewed": [int(bool(result.review)) for result in results],
        "level": videos.item.tolist(),
        "level_names": _level_names(videos),
        "sample": samples,
        "order": by_level.tolist(),
        "shard_rows": SHARD_ROWS,
    }
    data.write("video-index", data.deflated(index))
    rows = chain(*(_rows(run, runs, place, data) for run in runs if run.results), added_rows)
    for number, shard in enumerate(iter(lambda: list(islice(rows, SHARD_ROWS)), [])):
        _write_shard(f"videos/{number}", shard, data)


def _level_names(videos: Outcomes) -> list[str | None]:
    """By level code. A name depends on its level alone, so that an address outlives the coming of other runs."""
    names: list[str | None] = [None] * (int(videos.item.max()) + 1)
    for code, row in zip(*np.unique(videos.item, return_index=True), strict=True):
        names[code] = level_name(videos.record[row])
    return names


def _coded(values: Iterable[Hashable]) -> dict[str, list[Any]]:
    numbers: dict[Hashable, int] = {}
    codes = [numbers.setdefault(value, len(numbers)) for value in values]
    return {"names": list(numbers), "codes": codes}


def _rows(run: Run, runs: Sequence[Run], counted: Container[int], data: SiteData) -> Iterator[_Row]:
    """Each result whose id is `counted`."""
    sources = video_sources(run, runs, [result for result in run.results if id(result) in counted], data)
    of_run = {"step": run.settings.get("frame_step", 1), "run": run.name}
    for result, line in zip(run.results, chain(_path_lines(run), repeat("")), strict=False):
        if id(result) in counted:
            yield _shown(result, data) | of_run | next(sources), line


def _write_shard(name: str, rows: Sequence[_Row], data: SiteData) -> None:
    """By column, since like values deflate best side by side."""
    paths = PackedPaths()
    for row, line in rows:
        row["paths"] = paths.add(line, row.get("video"), max(row.get("width", 0), row.get("height", 0)) or 1)
        if frames := row.get("move_frames"):
            row["move_frames"] = [now - before for before, now in pairwise([0, *frames])]
        # Most URLs end with the video's name.
        if "url" in row and row["url"].endswith(f"/{row['video']}"):
            row["folder_url"] = row.pop("url").removesuffix(row["video"])
    names = dict.fromkeys(chain.from_iterable(row for row, _ in rows))
    columns, packed = {name: [row.get(name) for row, _ in rows] for name in names}, paths.finish()
    data.write(name, {"rows": data.deflated({"columns": columns, "large": packed["large"]}), "steps": packed["steps"]})


def _shown(result: VideoResult, data: SiteData) -> dict[str, Any]:
    row = {name: value for name in _SHOWN_FIELDS if (value := getattr(result, name)) is not None}
    row |= {name: round(value, DECIMALS) for name in _METRICS if (value := getattr(result, name)) is not None}
    row["faults"] = [vars(fault) for fault in result.faults or ()]
    if result.key:
        row["key"] = result.key[:KEY_CHARACTERS]
    if result.review:
        row["review"] = asdict(result.review)
    if result.error:
        row["error"] = data.private.from_message(result.error)
    if result.status != "ok":
        row["absent"] = "The model gave no video for this level." if result.status == "missing" else row.get("error")
    if result.unsure:
        row["doubts"] = doubts_in_words(result.doubts or ())
    if result.after_arrival:
        row["after_arrival"] = [vars(fault) for fault in result.after_arrival]
    return row


def _path_lines(run: Run) -> Iterator[str]:
    if (path := run.folder / PATHS_FILE).is_file():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            yield from filter(None, map(str.strip, file))
