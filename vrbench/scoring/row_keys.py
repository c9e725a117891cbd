"""A digest of all that decides a video's result. A stored row holds for as long as its key does.

Files are read in full: sizes and dates can lie.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from vrbench import __version__
from vrbench.errors import InputError
from vrbench.levels.dataset import LevelFiles
from vrbench.levels.state_file import state_digest
from vrbench.records.corrections import latest, read_corrections, write_corrections
from vrbench.records.files import file_sha256
from vrbench.records.run_folder import read_summary
from vrbench.scoring.pairing import Pairing
from vrbench.scoring.settings import ScoreSettings
from vrbench.video.container import require_file
from vrbench.video.frame_folder import frame_files

_QUEUED = 1024
_Source = TypeVar("_Source")
_Digest = TypeVar("_Digest")

# Raise it with any change, between releases, that can alter a result.
SCORER_VERSION = 5
# Every scorer that went out, with its version of vrbench, so that a rerun knows their rows. A test holds today's here.
RELEASED_SCORERS = ((5, "0.2.0"), (5, "0.1.0"), (2, "0.1.0"), (1, "0.1.0"))


class LevelContent(NamedTuple):
    labels: tuple[str | None, ...]
    state: str
    image: str | None
    solutions: list[tuple[str, str]]


class Content(NamedTuple):
    """Of an answer and its level. A folder of frames has a digest for each."""

    pairing: Pairing
    video: str | list[str]
    level: LevelContent
    state: str

    @property
    def tie(self) -> str:
        """What a person's correction is tied to. No setting or release changes it."""
        return f"{digest(self.video)[:12]}-{self.state}"


Contents = dict[str, Content | None]


def read_contents(pairings: Sequence[Pairing], threads: int) -> Contents:
    """By video name; None if a file is unpaired or unreadable."""
    paired = [(each, each.video, each.level) for each in pairings if each.video and each.level]
    videos = _read_each(_video_content, (video for _, video, _ in paired), threads)
    levels = _read_each(_level_content, (level for _, _, level in paired), threads)
    states = _read_each(state_digest, (level.state for level in levels), threads)
    contents: Contents = {each.name: None for each in pairings if each.name}
    for each, video, level in paired:
        if each.name and video in videos and level in levels and level.state in states:
            contents[each.name] = Content(each, videos[video], levels[level], states[level.state])
    return contents


def video_digest(video: Path) -> str | None:
    """The first part of a tie. None if the video can't be read."""
    content = _readable(_video_content, video)
    return None if content is None else digest(content)[:12]


def digest(values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def _read_each(read: Callable[[_Source], _Digest], sources: Iterable[_Source], threads: int) -> dict[_Source, _Digest]:
    distinct, found = list(dict.fromkeys(sources)), dict[_Source, _Digest]()
    with ThreadPoolExecutor(threads, "vrbench-hash") as pool:
        for start in range(0, len(distinct), _QUEUED):
            queued = distinct[start : start + _QUEUED]
            digests = pool.map(lambda source: _readable(read, source), queued)
            found |= {source: its for source, its in zip(queued, digests, strict=True) if its is not None}
    return found


def _readable(read: Callable[[_Source], _Digest], source: _Source) -> _Digest | None:
    try:
        return read(source)
    except (OSError, InputError):  # Scoring reports it.
        return None


def _level_content(files: LevelFiles) -> LevelContent:
    labels = files.split, files.game, files.skin, files.difficulty, files.name
    solutions = [(video.name, file_sha256(video)) for video in files.solutions]
    return LevelContent(labels, file_sha256(files.state), file_sha256(files.image) if files.image else None, solutions)


def _video_content(video: Path) -> str | list[str]:
    files = frame_files(video) if video.is_dir() else [video]
    for file in files:
        require_file(file)
    return list(map(file_sha256, files)) if video.is_dir() else file_sha256(video)


def keys_of(
    contents: Contents, settings: ScoreSettings, version: tuple[int, str] | None = None
) -> dict[str, str | None]:
    """By video name; None if a file is unpaired or unreadable."""
    # Rows of moving answers were stored before there were others, and keep their keys.
    deciding = {name: value for name, value in asdict(settings).items() if (name, value) != ("answer", "motion")}
    scorer = *(version or (SCORER_VERSION, __version__)), deciding

    def key(content: Content) -> str:
        pairing, video, level, _ = content
        return digest((scorer, pairing.name, pairing.model, pairing.sample, (video, level)))[:32]

    return {name: key(content) if content else None for name, content in contents.items()}


def possible_keys(contents: Contents, config: Mapping[str, Any]) -> list[dict[str, str | None]]:
    """The keys that today's scorer, and each released one, would give under the `config` of a run's summary."""
    names = [field.name for field in fields(ScoreSettings) if config.get(field.name) is not None]
    settings = ScoreSettings(**{name: config[name] for name in names})
    return [keys_of(contents, settings, version) for version in (None, *RELEASED_SCORERS)]


def tie_corrections(out: Path, contents: Contents) -> None:
    """Before a run is scored again, give a content to each correction that has only its row's key.

    If today's files give that key under the earlier run's settings, they are the files that were reviewed.
    """
    corrections = read_corrections(out)
    if not (loose := {each.video: contents.get(each.video) for each in corrections if not each.content}):
        return
    try:
        keys = possible_keys(loose, read_summary(out).get("config", {}))
    except InputError:
        return
    for place, each in enumerate(corrections):
        content = None if each.content else loose[each.video]
        if content and each.key and any((its[each.video] or "").startswith(each.key) for its in keys):
            corrections[place] = each.model_copy(update={"content": content.tie})
    write_corrections(out, latest(corrections))
