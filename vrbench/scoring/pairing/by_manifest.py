"""manifest=FILE: each row names a video, and its level or the picture that it started from."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from vrbench.errors import InputError
from vrbench.levels.dataset import LevelFiles
from vrbench.levels.folders import PICTURE_SUFFIXES, VIDEO_SUFFIXES, absolute, fold
from vrbench.records.files import file_sha256
from vrbench.scoring.pairing.by_name import Match, Pairer
from vrbench.scoring.pairing.by_picture import match_pictures
from vrbench.scoring.pairing.folders import PathLabels, labels_of
from vrbench.scoring.pairing.manifest import ManifestRow, read_manifest
from vrbench.scoring.pairing.names import ParsedName
from vrbench.scoring.pairing.pairings import Pairing, listed, settled

_ADVICE = "give the level in the manifest as <game>/<skin>/<name>, or use pair=picture"
_LEVEL_SUFFIXES = (".json", *PICTURE_SUFFIXES, *VIDEO_SUFFIXES)


def pair_by_manifest(
    manifest: Path, videos: Path | None, dataset: Path, levels: Sequence[LevelFiles], left_out: Sequence[LevelFiles]
) -> tuple[list[Pairing], Path]:
    """The pairings in the manifest's order, then any videos that it leaves out; and the folder that holds them all."""
    manifest, videos = absolute(manifest), videos and absolute(videos)
    if videos and not videos.is_dir():
        raise InputError(f"videos={videos} must be a folder, in which the manifest's videos are looked for")
    bases = [*([videos] if videos else []), manifest.parent, Path.cwd()]
    rows: dict[Path, ManifestRow] = {}
    every = read_manifest(manifest)
    base = _base_of([row.video for row in every], bases, videos)
    for row in every:
        if (first := rows.setdefault(_locate(row.video, [base]), row)) != row:
            raise InputError(f"{manifest}, line {row.line}: {row.video} is described otherwise on line {first.line}")
    if not any(map(os.path.exists, rows)):
        example = next(iter(rows))
        raise InputError(f"{manifest}: none of its videos exists, such as {example}; videos=DIR says where they are")
    inside = all(video.is_relative_to(bases[0]) and video != bases[0] for video in rows)
    root = bases[0] if inside else Path(os.path.commonpath([video.parent for video in rows]))
    pairer = Pairer(root, levels, left_out)
    finder = _LevelFinder(pairer, [manifest.parent, absolute(dataset), *bases])
    pairings = []
    for (video, row), match in zip(rows.items(), finder.match_all(list(rows.values())), strict=True):
        if match.level or match.error:
            by_name = pairer.match_video(video)
            its = _settled_by_path(pairer, video, match, by_name.reading)
            error = its.error and f"{manifest.name}, line {row.line}: {its.error}"
            its = Match(its.level, by_name.reading, error)
            pairings.append(pairer.pairing(video, its, row.model or None, row.step, row.sample))
    if videos == root:
        stems = {video.with_suffix("") for video in rows}
        unlisted = Match(
            None, ParsedName(), f"is not in {manifest.name}; add a row, or pair by name or by pair=picture"
        )
        pairings += [pairer.pairing(one, unlisted) for one in pairer.videos() if one.with_suffix("") not in stems]
    return settled(pairings), root


def _base_of(texts: Sequence[str], bases: Sequence[Path], videos: Path | None) -> Path:
    """One for all the rows, and none that leads out of `videos`, or a namesake would stand in for an absent video."""
    relative = [text for text in texts if not (text.startswith("~") or Path(text).is_absolute())]
    for base in bases:
        found = filter(os.path.exists, (_locate(text, [base]) for text in relative))
        if any(videos in (None, base, *path.parents) for path in found):
            return base
    return bases[0]


def _locate(text: str, bases: Sequence[Path]) -> Path:
    """From the first base at which it exists, or else the first."""
    paths = [absolute(base / os.path.expanduser(form)) for form in (text, text.replace("\\", "/")) for base in bases]  # noqa: PTH111
    return next(filter(os.path.exists, paths), paths[0])


def _settled_by_path(pairer: Pairer, video: Path, match: Match, reading: ParsedName) -> Match:
    """Where a row fits several levels, the video's own folders and name may tell which."""
    place = pairer.place_of(video)
    fits = [level for level in match.candidates if place.holds(labels_of(level)) and reading.allows(labels_of(level))]
    return Match(fits[0], reading) if len(fits) == 1 else match


class _LevelFinder:
    """By the surest sign that a row gives: the dataset's own file, a copy of its picture, a name, or a likeness."""

    def __init__(self, pairer: Pairer, bases: Sequence[Path]) -> None:
        self._pairer, self._bases = pairer, list(dict.fromkeys(bases))
        self._levels = [*pairer.levels, *pairer.left_out]
        self._by_size: dict[int, dict[str, list[LevelFiles]]] = {}

    def match_all(self, rows: Sequence[ManifestRow]) -> list[Match]:
        keys = [(row.level, row.image, *row.labels.items()) for row in rows]
        distinct = dict(zip(keys, rows, strict=True))
        found = {key: self._match(row) for key, row in distinct.items()}
        pictures = {key: picture for key, picture in found.items() if isinstance(picture, Path)}
        by_likeness = dict(zip(pictures, match_pictures(self._pairer, [*pictures.values()], _ADVICE), strict=True))
        return [match if isinstance(match := found[key], Match) else by_likeness[key] for key in keys]

    def _match(self, row: ManifestRow) -> Match | Path:
        """A path is a picture that only its likeness can place."""
        text, stated = row.level or row.image, self._stated(row)
        path = Path(text.replace("\\", "/"))
        is_file_name = path.suffix.lower() in _LEVEL_SUFFIXES
        file = _locate(text, self._bases) if is_file_name else None
        file = file if file and os.path.isfile(file) else None  # noqa: PTH113
        if file and (same := self._by_file.get(file.resolve()) or self._copies_of(file)):
            return self._among(text, [level for level in same if stated.holds(labels_of(level))])
        in_a_dataset = file and (file.parent.parent / "states").is_dir()
        if file and not row.level and not in_a_dataset:
            return file  # Its name may be a namesake's, and its content can't mislead.
        place = self._place_of(file.parent.parent if file and in_a_dataset else path.parent)
        match = self._pairer.match(path.stem if is_file_name else path.name, place, stated)
        if match.candidates and row.level and row.image:
            return self._match(replace(row, level=""))
        if match.error:
            cause = match.error.partition("; ")[0].replace("its folders say", "it says")
            absent = ", and there is no such file" if is_file_name and not file else ""
            match.error = f"{text} {cause}{absent}; {_ADVICE}"
        return match

    def _among(self, text: str, fits: Sequence[LevelFiles]) -> Match:
        chosen = [level for level in fits if not self._pairer.is_left_out(level)]
        if len(chosen) > 1:
            return Match(None, ParsedName(), f"{text} fits several levels: {listed(chosen)}; {_ADVICE}", chosen)
        if not fits:
            return Match(None, ParsedName(), f"{text} is not of the row's split, game, skin or difficulty; {_ADVICE}")
        return Match(chosen[0] if chosen else None, ParsedName())

    def _place_of(self, folder: Path) -> PathLabels:
        """All the folders of a relative path count, and of a whole one those that follow the layout."""
        return self._pairer.folders.place_of("/" / folder, folder if folder.is_absolute() else Path("/"))

    def _stated(self, row: ManifestRow) -> PathLabels:
        split, game, skin, difficulty = (
            fold(row.labels[name]) if name in row.labels else None for name in ("split", "game", "skin", "difficulty")
        )
        return PathLabels(split, game, game and self._pairer.folders.games.get(game, game), skin, difficulty)

    @cached_property
    def _by_file(self) -> dict[Path, list[LevelFiles]]:
        by_file = defaultdict(list)
        real = {folder: folder.resolve() for folder in {level.folder for level in self._levels}}
        for level in self._levels:
            for file in filter(None, (level.state, level.image, *level.solutions)):
                by_file[real[level.folder].joinpath(*file.parts[-2:])].append(level)
        return by_file

    @cached_property
    def _picture_sizes(self) -> dict[int, list[tuple[Path, LevelFiles]]]:
        sizes = defaultdict(list)
        for level in self._levels:
            with suppress(OSError):
                if level.image:
                    sizes[level.image.stat().st_size].append((level.image, level))
        return sizes

    def _copies_of(self, file: Path) -> list[LevelFiles]:
        """The levels whose picture has the same bytes. Only those of the same size are read."""
        if (size := file.stat().st_size) not in self._picture_sizes:
            return []
        if size not in self._by_size:
            self._by_size[size] = defaultdict(list)
            for image, level in self._picture_sizes[size]:
                if digest := _digest(image):
                    self._by_size[size][digest].append(level)
        return self._by_size[size].get(_digest(file), [])


def _digest(path: Path) -> str:
    """Empty if it can't be read."""
    with suppress(OSError):
        return file_sha256(path)
    return ""
