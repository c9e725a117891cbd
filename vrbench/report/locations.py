"""Where a run's videos and dataset are now.

A folder is looked for where it was, and then under the run's folder and those above it, by each ending of its old path.
Names prove nothing, since every model's videos are called alike: a folder is taken only on the evidence of its files.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path

from vrbench.errors import InputError
from vrbench.levels.dataset import LevelFiles, find_levels
from vrbench.levels.folders import is_still
from vrbench.records.files import fingerprint, spread
from vrbench.records.results import VideoResult
from vrbench.records.store import Format
from vrbench.report.runs import Run

MOVED_FILE = "moved.json"
MOVED = Format()
_KINDS = ("videos", "dataset")


def videos_folder(run: Run, near: Sequence[Path] = ()) -> Path | None:
    """The folder that each result's `video` is under. `near` are other places to look in and above."""
    return _find(run, "videos", tuple(near))


def dataset_folder(run: Run, near: Sequence[Path] = ()) -> Path | None:
    return _find(run, "dataset", tuple(near))


def question_file(path: Path, runs: Sequence[Run]) -> Path | None:
    """A question's frame. One that a run keeps in its own folder has moved with it."""
    if os.access(path, os.F_OK):
        return path if path.is_file() else None
    for run in runs:
        dataset = _recorded(run, "dataset") if run.kind == "questions" else None
        if (
            dataset
            and path.is_relative_to(dataset)
            and (moved := run.folder / path.relative_to(dataset.parent)).is_file()
        ):
            return moved
    return None


def point_to(runs: Sequence[Run], videos: Path | None, dataset: Path | None) -> None:
    """Notes the folders in each run whose files they hold, so that later jobs find them too."""
    given = {kind: folder.resolve() for kind, folder in zip(_KINDS, (videos, dataset), strict=True) if folder}
    found: dict[Run, dict[str, str]] = {run: {} for run in runs if run.kind == "videos"}
    for kind, folder in given.items():
        if not folder.is_dir():
            raise InputError(f"{kind}={folder}: no such folder")
        for run, its in found.items():
            inside = [folder, *_endings(_recorded(run, kind), [folder]), folder / run.name]
            if place := next((each for each in inside if _is_it(run, kind, each, given, vouched=True)), None):
                its[kind] = str(place)
        if not any(kind in its for its in found.values()):
            scored = "the videos that were scored" if kind == "videos" else "the levels that were scored on"
            raise InputError(f"{kind}={folder}: it does not hold {scored}; files there are absent or differ")
    for run, its in found.items():
        if its:
            MOVED.write(run.folder / MOVED_FILE, _noted(run) | its)
    _find.cache_clear()


@lru_cache(8)
def _find(run: Run, kind: str, near: tuple[Path, ...]) -> Path | None:
    if not (recorded := _recorded(run, kind)) or run.kind != "videos":
        return recorded if recorded and _is_folder(recorded) else None
    known, marks = _known_places(run, kind), _landmarks(run, kind)
    if not marks and (place := next((each for each in known if _has_any(run, kind, each)), None)):
        return place
    along = _moved_along(run, kind)
    for place in _candidates(run, kind, near):
        if _is_it(run, kind, place, {}, vouched=place == along, near=near):
            return place
    # The few files that would tell may be the ones that were deleted.
    untold = (each for each in known if not any(fingerprint(each / name) for name in marks))
    return next((each for each in untold if _has_any(run, kind, each)), None)


def _is_folder(path: Path) -> bool:
    """Path.is_dir raises where a folder above is another user's."""
    return os.access(f"{path}/", os.F_OK)


def _recorded(run: Run, kind: str) -> Path | None:
    return Path(folder).expanduser() if (folder := run.sources.get(kind)) else None


def _noted(run: Run) -> dict[str, str]:
    return MOVED.read(run.folder / MOVED_FILE) if (run.folder / MOVED_FILE).is_file() else {}


def _landmarks(run: Run, kind: str) -> dict[str, str]:
    return run.sources.get("landmarks", {}).get(kind, {})


def _known_places(run: Run, kind: str) -> list[Path]:
    return [Path(place) for place in (_noted(run).get(kind), _recorded(run, kind)) if place]


def _moved_along(run: Run, kind: str) -> Path | None:
    """Where the folder is if it kept its place relative to the run, going by the settings as they were typed."""
    out, folder = run.settings.get("out"), run.settings.get(kind)
    if not (out and folder) or Path(out).is_absolute() != Path(folder).is_absolute():
        return None
    return (run.folder / os.path.relpath(folder, out)).resolve()


def _endings(path: Path | None, bases: Iterable[Path]) -> list[Path]:
    parts = path.parts[bool(path.anchor) :] if path else ()
    return [base.joinpath(*parts[start:]) for base in bases for start in range(len(parts))]


def _candidates(run: Run, kind: str, near: Sequence[Path]) -> list[Path]:
    bases = [base for start in (run.folder, *near) for base in (start, *start.parents)]
    places = [*_known_places(run, kind), _moved_along(run, kind), *_endings(_recorded(run, kind), bases)]
    places += [base / kind for base in bases]
    return [place for place in dict.fromkeys(places) if place and _is_folder(place)]


def _scored(run: Run) -> list[VideoResult]:
    return [result for result in run.results if result.status == "ok" and result.video]


def _has_any(run: Run, kind: str, place: Path) -> bool:
    if not _is_folder(place):
        return False
    return kind == "dataset" or any(os.access(f"{place}/{result.video}", os.F_OK) for result in _scored(run))


def _most(agreements: Sequence[bool]) -> bool:
    """One file may have been replaced since."""
    return 2 * sum(agreements) > len(agreements)


def _is_it(
    run: Run, kind: str, place: Path, given: dict[str, Path], *, vouched: bool, near: Sequence[Path] = ()
) -> bool:
    """`vouched`: the user named the place, or it moved along with the run, so weaker evidence will do."""
    if marks := _landmarks(run, kind):
        return _most([now == then for name, then in marks.items() if (now := fingerprint(place / name))])
    if not _has_any(run, kind, place):
        return False
    # A run of 0.1.0 has no landmarks. Its rows' keys are of a video and its level, so they tell only of both folders.
    other = _KINDS[kind == "videos"]
    trusted = [given[other]] if other in given else [*_known_places(run, other), _moved_along(run, other)]
    refuted = False
    for partner in dict.fromkeys([*filter(None, trusted), *_candidates(run, other, near)]):
        agreements = _keys_hold(run, **{kind: place, other: partner})
        if _most(agreements):
            return True
        refuted |= bool(agreements) and partner in trusted
    if not vouched or refuted:
        return False
    if kind == "dataset":
        return bool(_levels(run, place))
    present = [result for result in _scored(run) if os.access(f"{place}/{result.video}", os.F_OK)]
    return _most([_looks_like(place / str(result.video), result) for result in spread(present)])


def _levels(run: Run, dataset: Path) -> list[tuple[VideoResult, LevelFiles]]:
    """The scored rows whose levels are there."""
    try:
        levels = find_levels(dataset, split=run.sources.get("split"))
    except InputError:
        return []
    named = {(level.game, level.skin, level.difficulty, level.name): level for level in levels}
    labelled = (((row.game, row.skin, row.difficulty, row.level), row) for row in _scored(run))
    return [(row, named[labels]) for labels, row in labelled if labels in named]


def _keys_hold(run: Run, videos: Path, dataset: Path) -> list[bool]:
    from vrbench.scoring.pairing import Pairing
    from vrbench.scoring.row_keys import possible_keys, read_contents  # Few reports get this far.

    if not _is_folder(videos):
        return []
    rows = spread([each for each in _levels(run, dataset) if each[0].key and (videos / str(each[0].video)).exists()])
    pairings = [Pairing(videos / str(row.video), row.video, row.model, level, row.sample, None) for row, level in rows]
    keys = possible_keys(read_contents(pairings, 1), run.settings)
    return [any(each.get(str(row.video)) == row.key for each in keys) for row, _ in rows]


def _looks_like(video: Path, result: VideoResult) -> bool:
    from vrbench.video.frame_decoder import FrameDecoder

    if is_still(video):
        return True
    with suppress(InputError), closing(FrameDecoder(video)) as decoder:
        size = decoder.format.width, decoder.format.height
        return size == (result.width, result.height) and abs(decoder.fps - (result.fps or decoder.fps)) < 0.01
    return False
