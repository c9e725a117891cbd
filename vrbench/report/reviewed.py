"""A run's results with a person's corrections, and how often that person agreed with the referee."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from vrbench.records.corrections import Correction, latest, read_corrections
from vrbench.records.results import Fault, Review, Verdict, VideoResult
from vrbench.records.run_folder import read_results
from vrbench.referee.words import AT_THE_END, REPORTED_ONLY

ABSENT = "no such video in the results"
_NO_ARRIVAL = (*AT_THE_END, "no_line")


def reviewed_results(out: Path) -> list[VideoResult]:
    """The one place where corrections are applied."""
    results, by_video = read_results(out), defaultdict[str | None, list[Correction]](list)
    for correction in latest(read_corrections(out)):
        by_video[correction.video].append(correction)
    for place, result in enumerate(results):
        if result.video in by_video and result.solved is not None:
            its = [correction for correction in by_video[result.video] if correction.is_of(result)]
            if its and its[-1].solved is not None:
                results[place] = _corrected(result, its[-1])
    return results


def _corrected(result: VideoResult, correction: Correction) -> VideoResult:
    """A person gives no route, so what only a route would tell becomes None, and is left out of its mean."""
    stored: dict[str, Any] = {field.name: getattr(result, field.name) for field in fields(Verdict)}
    # A row of 0.1.0 has None for the lists and the reason.
    stored |= {name: stored[name] or [] for name in ("faults", "moves", "move_frames", "doubts", "after_arrival")}
    stored |= {"unsure": bool(result.unsure), "reason": result.reason or ""}
    referee = Verdict(**stored)
    solved = bool(correction.solved)
    overruled = solved != result.solved
    fault = correction.fault if overruled else None
    result = replace(result, unsure=False, doubts=[], review=Review(solved, overruled, fault, correction.note, referee))
    if not overruled:
        return result
    faults = [each for each in referee.faults if each.kind in REPORTED_ONLY and each.kind != fault]
    faults += [Fault(fault, correction.frame)] if fault else []
    return replace(
        result,
        solved=solved,
        reached_goal=solved or (referee.reached_goal and fault not in _NO_ARRIVAL),
        faults=sorted(faults, key=lambda each: each.frame),
        progress=1.0 if solved else None,
        efficiency=None,
        reason=f"was judged {'solved' if solved else 'failed'} by a person, who overruled the referee",
    )


def why_not_applied(correction: Correction, row: VideoResult | None) -> str | None:
    """None if it holds for `row`, the one with its video's name."""
    if row is None:
        return ABSENT
    if row.solved is None:
        return "the referee has not judged it" if row.status == "ok" else "it could not be scored"
    if correction.is_of(row):
        return None
    if not (correction.content and row.content):
        return "it has been scored again since it was reviewed, and may have changed"
    return "the video or its level has changed since it was reviewed"


def lapsed(out: Path, results: Sequence[VideoResult]) -> dict[str, str]:
    """By video, why its stored decision no longer holds. It would again if the video came back."""
    rows, found = {result.video: result for result in results}, {}
    for video, correction in {each.video: each for each in latest(read_corrections(out))}.items():
        row = rows.get(video)
        if correction.solved is not None and not (row and row.review) and (cause := why_not_applied(correction, row)):
            found[video] = cause
    return found


def agreement(results: Iterable[VideoResult]) -> dict[str, Any]:
    """Videos `reviewed`, `agreed` and `overruled`; then the same where the referee was `unsure`, and `sure`."""
    reviews = [result.review for result in results if result.review]

    def counts(some: Sequence[Review]) -> dict[str, Any]:
        agreed = sum(not review.overruled for review in some)
        share = agreed / len(some) if some else None
        return {"reviewed": len(some), "agreed": agreed, "overruled": len(some) - agreed, "agreement": share}

    unsure, sure = ([review for review in reviews if review.referee.unsure is side] for side in (True, False))
    return counts(reviews) | {"unsure": counts(unsure), "sure": counts(sure)}


def agreement_in_words(found: Mapping[str, Any]) -> str:
    seen = [side for side in ("unsure", "sure") if found[side]["reviewed"]]
    sides = [f"{found[side]['agreed']} of {found[side]['reviewed']} where it was {side}" for side in seen]
    return f"{found['agreed']} of {found['reviewed']} ({found['agreement']:.0%}): {', '.join(sides)}"
