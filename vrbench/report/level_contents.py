"""Telling a level from its namesake in another dataset, by a digest of its state file."""

from collections.abc import Mapping

from vrbench.records.answers import Mark
from vrbench.records.results import VideoResult

# By run, then by the level's name. None where the content is not known.
Digests = Mapping[str, Mapping[str, str | None]]


def stored_digest(record: VideoResult | Mark) -> str | None:
    """Missing videos have none, nor has anything that 0.1.0 stored."""
    if isinstance(record, Mark):
        return record.detail.get("state")
    return (record.content or "").partition("-")[2] or None


def identities(digests: Digests) -> dict[tuple[str, str], str]:
    """By run and name, a text that is equal where namesakes are one level: the digest, if any run knows it.

    Runs that differ on one level have different datasets, so neither stands in for what the other doesn't know.
    """
    # Each dataset is the levels of the runs that never disagree.
    datasets: list[dict[str, str]] = []
    dataset_of = {}
    for run, levels in digests.items():
        known = {name: digest for name, digest in levels.items() if digest}
        agreeing = (at for at, its in enumerate(datasets) if all(its.get(name, d) == d for name, d in known.items()))
        if (place := next(agreeing, len(datasets))) == len(datasets):
            datasets.append({})
        datasets[place] |= known
        dataset_of[run] = place
    return {
        (run, name): datasets[dataset_of[run]].get(name) or f"{name} in dataset {dataset_of[run]}"
        for run, levels in digests.items()
        for name in levels
    }
