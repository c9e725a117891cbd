"""The data of the review page: what has been decided, and each video's content, to which a new decision is tied."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from vrbench.records.corrections import MAX_NOTE_CHARACTERS, latest, read_corrections
from vrbench.records.results import VideoResult
from vrbench.referee.words import DOUBTS, FAULTS, LINE_FAULTS, REPORTED_ONLY
from vrbench.report.outcomes import Outcomes
from vrbench.report.reviewed import agreement, lapsed
from vrbench.report.runs import Run
from vrbench.report.site.site_data import SiteData

KEY_DIGITS = 8
SHARD_ROWS = 4096
LISTED_LAPSED = 200


def write_review_data(runs: Sequence[Run], table: Outcomes, data: SiteData) -> list[str]:
    """Returns the ids of the panels that have data."""
    videos = [run for run in runs if run.kind == "videos"]
    judged = [result for run in videos for result in run.results if result.solved is not None and result.key]
    gone = [f"{video}: {cause}" for run in videos for video, cause in lapsed(run.folder, run.results).items()]
    if not (judged or gone):
        return []
    by_model = {name: agreement(rows.record) for (name,), rows in table.take(table.kind == "video").by("model")}
    stored = latest(correction for run in videos for correction in read_corrections(run.folder))
    review = {
        "agreement": agreement(judged),
        "by_model": [{"model": name, **found} for name, found in by_model.items() if found["reviewed"]],
        "unsure": sum(bool(result.unsure) for result in judged),
        # By these the page knows which of the decisions that it holds have been applied.
        "stored": [[each.video, each.content, each.key, each.at.isoformat()] for each in stored],
        "lapsed": {"lines": gone[:LISTED_LAPSED], "count": len(gone)},
        "faults": {"motion": [kind for kind in FAULTS if kind not in REPORTED_ONLY], "line": list(LINE_FAULTS)},
        "doubts": DOUBTS,
        "note_length": MAX_NOTE_CHARACTERS,
        "arguments": _arguments(runs, data.out),
        "key_digits": KEY_DIGITS,
        "shards": _write_contents(judged, data),
    }
    data.write("review", review)
    return ["review"]


def _write_contents(results: Sequence[VideoResult], data: SiteData) -> int:
    """By the start of the row's key. Returns the number of shards."""
    count = len(results) // SHARD_ROWS + 1
    shards = defaultdict[int, dict[str, str | None]](dict)
    for result in results:
        start = str(result.key)[:KEY_DIGITS]
        shard = shards[int(start, 16) % count]
        # Where two keys begin alike, the page falls back on the key.
        shard[start] = result.content if shard.get(start, result.content) == result.content else None
    for number in range(count):
        data.write(f"contents/{number}", {start: content for start, content in shards[number].items() if content})
    return count


def _arguments(runs: Sequence[Run], site: Path) -> str:
    """Those of job=review, for a shell. Folders go by their names alone, since the site may be published."""
    if len(runs) == 1 and site == runs[0].folder / "report":
        return shlex.quote(f"out={runs[0].name}")
    names = (f'"{run.name}"' if "," in run.name else run.name for run in runs)
    return shlex.join([f"runs=[{','.join(names)}]", f"out={site.name}"])
