"""A digest of all that decides a video's result. A stored row holds for as long as its key does."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from vrbench import __version__
from vrbench.errors import VideoError
from vrbench.levels.dataset import LevelFiles
from vrbench.scoring.pairing import Pairing
from vrbench.scoring.settings import ScoreSettings
from vrbench.video.container import require_file
from vrbench.video.frame_folder import frame_files

# Raise it with any change, between releases, that can alter a result.
SCORER_VERSION = 5
# The scorers that went out under each version, whose rows a rerun judges again.
RELEASED_SCORERS = ((2, "0.1.0"), (1, "0.1.0"))
_LEVELS_KEPT = 65_536
_QUEUED = 1024


def row_keys(
    pairings: Sequence[Pairing], settings: ScoreSettings, threads: int, version: tuple[int, str] | None = None
) -> dict[str, str | None]:
    """By video name; None if a file is unpaired or unreadable. Files are read in full: sizes and dates can lie."""
    # Rows of moving answers were stored before there were others, and keep their keys.
    deciding = {name: value for name, value in asdict(settings).items() if (name, value) != ("answer", "motion")}
    scorer = *(version or (SCORER_VERSION, __version__)), deciding
    describe_level = lru_cache(_LEVELS_KEPT)(_describe_level)

    def key(pairing: Pairing) -> str | None:
        if not (pairing.video and pairing.level):
            return None
        try:
            inputs = _video_content(pairing.video), describe_level(pairing.level)
        except (OSError, VideoError):  # Scoring reports it.
            return None
        decided_by = scorer, pairing.name, pairing.model, pairing.sample, inputs
        return hashlib.sha256(json.dumps(decided_by).encode()).hexdigest()[:32]

    keys: dict[str, str | None] = {}
    with ThreadPoolExecutor(threads, "vrbench-hash") as pool:
        for start in range(0, len(pairings), _QUEUED):
            queued = pairings[start : start + _QUEUED]
            keys |= {each.name: its for each, its in zip(queued, pool.map(key, queued), strict=True) if each.name}
    return keys


def _describe_level(files: LevelFiles) -> tuple[object, ...]:
    labels = files.split, files.game, files.skin, files.difficulty, files.name
    solutions = [(video.name, _content(video)) for video in files.solutions]
    return labels, _content(files.state), files.image and _content(files.image), solutions


def _video_content(video: Path) -> str | list[str]:
    files = frame_files(video) if video.is_dir() else [video]
    for file in files:
        require_file(file)
    return list(map(_content, files)) if video.is_dir() else _content(video)


def _content(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
