"""The models whose moves were replayed, with their levels numbered by content."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from vrbench.errors import InputError
from vrbench.report.footing.efficiency import Replays
from vrbench.report.level_contents import identities, stored_digest
from vrbench.report.means import PUBLISHED_PROTOCOLS, numbered
from vrbench.report.outcomes import Outcomes
from vrbench.report.run_levels import RunLevels
from vrbench.report.runs import Run

KINDS = {"video": "Video models", "line": "Line-drawing models", "vlm": "Language models"}


@dataclass(frozen=True, eq=False)
class Entrant:
    """`rows` are its videos, missing ones too, or its answered questions. `efficiency` [rows] is NaN unless solved.

    `unanswered` are the items that it was asked and never answered, and `by_name` those of unknown content.
    """

    name: str
    kind: str
    rows: Outcomes
    efficiency: np.ndarray
    items: frozenset[int]
    unanswered: frozenset[int]
    by_name: frozenset[int]


def is_wanted(table: Outcomes, runs: Sequence[Run]) -> bool:
    """Whether the leaderboard can't rank these models together: they differ in kind, or in what they answered."""
    by_name = {run.name: run for run in runs}
    models = [rows for _, rows in table.take(table.given).by("model")]
    footings = {(_kind(rows, by_name), np.unique(rows.counted.item).tobytes()) for rows in models}
    return len(footings) > 1 or (len(models) > 1 and bool(np.isnan(table.success).any()))


def entrants(table: Outcomes, runs: Sequence[Run], levels: RunLevels) -> tuple[list[Entrant], dict[str, str]]:
    """Also, by model, why it can't enter."""
    by_name, table = {run.name: run for run in runs}, table.take(table.given)
    barred = {name: why for (name,), rows in table.by("model") if (why := _why_barred(rows, by_name))}
    table = table.take(np.array([name not in barred for name in table.model], dtype=bool))
    replays = Replays(levels)
    table, known = _by_content(table, replays)
    found = []
    for name in dict.fromkeys(table.model):
        every = table.take(own := table.model == name)
        rows, items = every.counted, frozenset(every.counted.item.tolist())
        unanswered, unknown = frozenset(every.item.tolist()) - items, frozenset(every.item[~known[own]].tolist())
        found.append(Entrant(name, _kind(rows, by_name), rows, replays.efficiency(rows), items, unanswered, unknown))
    return found, barred


def _kind(rows: Outcomes, runs: dict[str, Run]) -> str:
    return "line" if rows.kind[0] == "video" and runs[rows.run[0]].settings.get("answer") == "line" else rows.kind[0]


def _why_barred(rows: Outcomes, runs: dict[str, Run]) -> str | None:
    if rows.kind[0] == "vlm":
        if (protocol := runs[rows.run[0]].settings.get("protocol_name")) in PUBLISHED_PROTOCOLS:
            return f"protocol={protocol} replays plans by the published rules, which are not the games' own"
        return None if len(rows.counted) else "it answered nothing"
    if rows.measure[0] != "solved":
        return "the referee judged none of its videos, so no moves were replayed; score them with referee=true"
    if any(result.status == "ok" and result.moves is None for result in rows.record):
        return "its videos have no stored moves, as in a run of vrbench 0.1.0; score them again"
    return None


def _by_content(table: Outcomes, replays: Replays) -> tuple[Outcomes, np.ndarray]:
    """An item becomes a state file in one skin, whatever its name or split. Also whether each row's is known."""
    names = list(zip(table.run, map("{}/{}".format, table.cluster, table.skin), strict=True))
    digests: dict[str, dict[str, str | None]] = defaultdict(dict)
    # What the run stored is what was judged. The dataset may have changed since.
    for (run, name), record in zip(names, table.record, strict=True):
        digests[run][name] = digests[run].get(name) or stored_digest(record)
    for (run, name), row in {place: row for row, place in enumerate(names)}.items():
        if digests[run][name] is None:
            with suppress(InputError, OSError):
                digests[run][name] = replays.digest(table, row)
    same = identities(digests)
    item = numbered(zip(table.game, table.skin, map(same.get, names), strict=True))
    # One level under two names is one cluster.
    cluster = table.cluster[np.unique(item, return_index=True)[1]][item]
    known = np.array([digests[run][name] is not None for run, name in names], dtype=bool)
    return replace(table, item=item, cluster=cluster), known
