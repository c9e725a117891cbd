"""Digests of a video and of its level, to which a person's correction is tied. No setting or release changes them."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

from vrbench.errors import InputError, VideoError
from vrbench.records.corrections import latest, read_corrections, write_corrections
from vrbench.records.run_folder import read_summary
from vrbench.scoring.pairing import Pairing
from vrbench.scoring.row_keys import RELEASED_SCORERS, _content, _video_content, row_keys
from vrbench.scoring.settings import ScoreSettings

_QUEUED = 1024


def video_digest(video: Path) -> str | None:
    """The first part of a content. None if the video can't be read."""
    try:
        return hashlib.sha256(json.dumps(_video_content(video)).encode()).hexdigest()[:12]
    except (OSError, VideoError):
        return None


def contents(pairings: Sequence[Pairing], threads: int) -> dict[str, str]:
    """By video name, for those that are paired and readable."""

    def content(pairing: Pairing) -> str | None:
        with suppress(OSError):  # Scoring reports it.
            if pairing.video and pairing.level and (video := video_digest(pairing.video)):
                return f"{video}-{_content(pairing.level.state)[:8]}"
        return None

    found: dict[str, str] = {}
    with ThreadPoolExecutor(threads, "vrbench-hash") as pool:
        for start in range(0, len(pairings), _QUEUED):
            queued = pairings[start : start + _QUEUED]
            pairs = zip(queued, pool.map(content, queued), strict=True)
            found |= {each.name: its for each, its in pairs if each.name and its}
    return found


def tie_corrections(out: Path, pairings: Sequence[Pairing], threads: int) -> None:
    """Before a run is scored again, give a content to each correction that has only its row's key.

    If today's files give that key under the earlier run's settings, they are the files that were reviewed.
    """
    corrections = read_corrections(out)
    if not (loose := {each.video for each in corrections if not each.content}):
        return
    try:
        earlier = read_summary(out).get("config", {})
        given = {
            field.name: earlier[field.name] for field in fields(ScoreSettings) if earlier.get(field.name) is not None
        }
        settings = ScoreSettings(**given)
    except InputError:
        return
    theirs = [pairing for pairing in pairings if pairing.name in loose]
    keys = [row_keys(theirs, settings, threads, version) for version in (None, *RELEASED_SCORERS)]
    found = contents(theirs, threads)
    for place, each in enumerate(corrections):
        if each.key and not each.content and any((its.get(each.video) or "").startswith(each.key) for its in keys):
            corrections[place] = each.model_copy(update={"content": found.get(each.video)})
    write_corrections(out, latest(corrections))
