"""The table of some entrants on the levels that they all have, as plain JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from statistics import fmean
from typing import Any

import numpy as np

from vrbench.errors import InputError, require_choice
from vrbench.records.names import natural_order
from vrbench.report.footing.entrants import Entrant, entrants, is_wanted
from vrbench.report.leaderboard import RANKED_DECIMALS, difference
from vrbench.report.outcomes import Outcomes
from vrbench.report.run_levels import RunLevels
from vrbench.report.runs import Run
from vrbench.report.statistics import group_means

Row = dict[str, Any]

METHOD = (
    "Every answer is read as moves and replayed by the game's rules; a video or a line must also break no other rule. "
    "A missing or unreadable video or line, and an unreadable plan, count as unsolved. "
    "Efficiency is an optimal route's cost over that of the winning moves, on the levels that the model solved."
)


def chosen_table(table: Outcomes, runs: Sequence[Run], levels: RunLevels, options: Mapping[str, Any]) -> Row | None:
    """As a job's `options.models` and `options.base` ask. None where the leaderboard says it all."""
    for key in options:
        require_choice("options", key, ("models", "base"))
    if not (options or is_wanted(table, runs)):
        return None
    listed, barred = entrants(table, runs, levels)
    if (asked := options.get("models")) is not None:
        names = list(map(str, asked if isinstance(asked, list) else str(asked).split(",")))
        for name in names:
            require_choice("options.models", name, sorted(set(table.model)))
        listed = [each for each in listed if each.name in names]
        barred = {name: why for name, why in barred.items() if name in names}
    found = shared_table(listed, barred)
    if (base := options.get("base")) is not None:
        if (base := str(base)) in found["left_out"]:
            raise InputError(f"options.base={base}: it is not in the table: {found['left_out'][base]}")
        require_choice("options.base", base, [row["model"] for row in found["models"]])
        found["base"] = base
    return found


def shared_table(listed: Sequence[Entrant], barred: Mapping[str, str]) -> Row:
    """`models` best first, their `pairs` both ways round, `notes`, and why models were `left_out`."""
    kept = sharing(listed)
    apart = {each.name: "it has none of the levels that the others share" for each in listed if each not in kept}
    if len(kept) < 2:
        apart = dict.fromkeys((each.name for each in listed), "no other model that can enter has any of its levels")
        kept = []
    shared, left_out = shared_items(kept), {**barred, **apart}
    masks = {each.name: np.isin(each.rows.item, list(shared)) for each in kept}
    rows = {each.name: each.rows.take(masks[each.name]) for each in kept}
    models = [_model_row(each, rows[each.name], each.efficiency[masks[each.name]]) for each in kept]
    models.sort(key=lambda row: (-round(row["mean"], RANKED_DECIMALS), natural_order(row["model"])))
    notes = [*_notes(kept, shared, models), *(f"{name} is left out: {why}." for name, why in left_out.items())]
    return {
        "levels": len(shared),
        "games": sorted(models[0]["games"]) if models else [],
        "models": models,
        "base": models[0]["model"] if models else None,
        "pairs": [{"a": a, "b": b, **difference(rows[a], rows[b])._asdict()} for a, b in permutations(rows, 2)],
        "left_out": left_out,
        "notes": notes,
    }


def sharing(listed: Sequence[Entrant]) -> list[Entrant]:
    """The most models that have a level in common, so that one from another dataset doesn't empty the table."""
    holders = defaultdict(list)
    for each in listed:
        for item in sorted(each.items):
            holders[item].append(each)
    groups = Counter(map(tuple, holders.values()))
    return list(max(groups, key=lambda group: (len(group), groups[group]), default=()))


def shared_items(listed: Sequence[Entrant]) -> frozenset[int]:
    return frozenset.intersection(*(each.items for each in listed)) if listed else frozenset()


def against_base(found: Mapping[str, Any]) -> dict[str, Row]:
    """By model, its score less the base's."""
    return {pair["a"]: pair for pair in found["pairs"] if pair["b"] == found["base"]}


def flat_rows(found: Row | None) -> list[Row]:
    """For export. A model that was left out has only its reason."""
    if found is None:
        return []
    leads, rows = against_base(found), []
    for model in found["models"]:
        lead = leads.get(model["model"], {})
        rows.append(
            {key: value for key, value in model.items() if key != "games"}
            | {f"solved_{game}": cell["mean"] for game, cell in model["games"].items()}
            | {"base": found["base"], "difference": lead.get("mean")}
            | {f"difference_{key}": lead.get(key) for key in ("low", "high", "p_value")}
        )
    return rows + [{"model": name, "left_out": why} for name, why in found["left_out"].items()]


def _model_row(entrant: Entrant, rows: Outcomes, efficiency: np.ndarray) -> Row:
    statuses, known = Counter(rows.status), ~np.isnan(efficiency)
    by_level = group_means(efficiency[known], rows.item[known])
    reviews = [] if entrant.kind == "vlm" else [result.review for result in rows.record if result.review]
    games = {game: {**its.estimate()._asdict(), "levels": len(set(its.item))} for (game,), its in rows.by("game")}
    return {
        "model": entrant.name,
        "kind": entrant.kind,
        **rows.estimate()._asdict(),
        "levels": len(set(rows.item)),
        "games": games,
        "efficiency": fmean(by_level) if len(by_level) else None,
        "efficiency_levels": len(by_level),
        "without_efficiency": int(np.sum((rows.success == 1) & ~known)),
        "missing": statuses["missing"],
        "unreadable": statuses["error"] + statuses["unparsed"],
        "reviewed": len(reviews),
        "overruled": sum(review.overruled for review in reviews),
    }


def _notes(kept: Sequence[Entrant], shared: frozenset[int], models: Sequence[Row]) -> Iterator[str]:
    every = frozenset[int]().union(*(each.items | each.unanswered for each in kept))
    if lost := len(every) - len(shared):
        causes = defaultdict(list)
        for each in kept:
            if count := len(each.unanswered):
                causes[f"{count:,} unanswered by"].append(each.name)
            if count := len(every - each.items - each.unanswered):
                causes[f"{count:,} not given to"].append(each.name)
        told = "; ".join(f"{cause} {', '.join(names)}" for cause, names in causes.items())
        yield f"Left out, of {len(every):,} levels: {lost:,} ({told})."
    if unknown := [each for each in kept if each.by_name & shared]:
        count = len(shared & frozenset[int]().union(*(each.by_name for each in unknown)))
        yield (
            f"Matched by name alone: {count:,} of the levels, for {', '.join(each.name for each in unknown)}. "
            "The run stored no digest of them, and its dataset was not found."
        )
    if gaps := [f"{row['missing']:,} of {row['model']}" for row in models if row["missing"]]:
        yield f"Missing answers, which count as unsolved: {', '.join(gaps)}."
    if lacking := sum(row["without_efficiency"] for row in models):
        yield (
            f"Efficiency leaves out {lacking:,} of the solved answers: the level was not found, has changed or is "
            "too large to solve, or a person overruled the referee."
        )
    if reviewed := sum(row["reviewed"] for row in models):
        overruled = sum(row["overruled"] for row in models)
        yield f"A person reviewed {reviewed:,} of these verdicts, and corrected {overruled:,}."
