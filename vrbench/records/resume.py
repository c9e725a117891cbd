"""Continue the run in a folder.

A result and its paths are matched by their key, never by their place, so the two files may be left in any state:
torn, out of step, or one rewritten and the other not. Only where each line lies is held in memory.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from vrbench.errors import InputError
from vrbench.records.run_folder import (
    PATHS,
    PATHS_FILE,
    RESULTS,
    RESULTS_FILE,
    SOURCES,
    SOURCES_FILE,
    SUMMARY_FILE,
    parse_result,
    read_summary,
)
from vrbench.records.store import Format, NotJson, each_line, rewriting

Keys = Mapping[str, str | None]
_LINE_START = b'{"format_version"'


class _Stored(NamedTuple):
    """`offsets` are those of the row's lines, in results.jsonl and paths.jsonl."""

    video: str | None
    key: str | None
    ok: bool
    offsets: tuple[int, int]


class Resumption:
    """Making one writes nothing. It raises InputError if the run would destroy another's results, unless `overwrite`.

    `keys` has the key of each of the run's videos, by name: None where the video can't be scored.
    `sources` says where the videos and levels come from. `reusable` names the videos whose stored row holds.
    `earlier_keys` are those that earlier releases gave. They are read only to tell a moved folder from another.
    """

    def __init__(
        self,
        out: Path,
        keys: Keys,
        sources: dict[str, Any],
        *,
        overwrite: bool = False,
        earlier_keys: Iterable[Keys] = (),
    ) -> None:
        self._out, self._sources = out, sources
        try:
            stored = [] if overwrite else self._read_rows_of_this_run(chain([keys], earlier_keys))
        except InputError as error:
            raise InputError(f"{error}; choose another out, or pass overwrite=true to replace its results") from error
        by_video = {row.video: row for row in stored if row.video and (row.video not in keys or _holds(row, keys))}
        self._kept = list(by_video.values())
        self.reusable = {video for video in by_video if video in keys}

    def begin(self) -> None:
        """Leave only whole rows that won't be scored again. New rows are then appended."""
        self._rewrite([row.offsets for row in self._kept])
        SOURCES.write(self._out / SOURCES_FILE, self._sources)

    def finish(self, videos: Sequence[str | None], written: Sequence[int]) -> None:
        """Put the rows in the order of `videos`, which drops those of videos that are gone.

        `written` has the place in `videos` of each row that was appended.
        """
        if not self._kept and list(written) == sorted(written):
            return
        results, paths = ([offset for offset, _ in each_line(self._out / name)] for name in (RESULTS_FILE, PATHS_FILE))
        offsets = list(zip(results, paths, strict=True))
        earlier = {row.video: place for row, place in zip(self._kept, offsets, strict=False)}
        appended = dict(zip(written, offsets[len(self._kept) :], strict=True))
        self._rewrite([earlier[video] if video in self.reusable else appended[at] for at, video in enumerate(videos)])

    def _read_rows_of_this_run(self, keys_by_release: Iterable[Keys]) -> list[_Stored]:
        if (self._out / SUMMARY_FILE).exists():
            read_summary(self._out)  # A newer or foreign one is refused.
        stored, path = list(_whole_rows(self._out)), self._out / SOURCES_FILE
        earlier, now = _chosen(SOURCES.read(path) if path.exists() else {}), _chosen(self._sources)
        # A folder that has only moved loses nothing, since keys hold no absolute path.
        lost = [row for row in stored if row.ok and earlier != now]
        for keys in keys_by_release:
            if not (lost := [row for row in lost if not _holds(row, keys)]):
                return stored
        changed = [f"{name}={value}" for name, value in earlier.items() if now.get(name) != value]
        changed += [f"a run without {name}=" for name in now if earlier and name not in earlier]
        raise InputError(
            f"{self._out}: this run would drop {len(lost)} results of {' '.join(changed) or 'an unknown dataset'}"
        )

    def _rewrite(self, offsets: Collection[tuple[int, int]]) -> None:
        """Both files are whole on disk before either is replaced, so a full disk changes nothing."""
        results, paths = (at for at, _ in offsets), (at for _, at in offsets)
        with rewriting(self._out / RESULTS_FILE, results), rewriting(self._out / PATHS_FILE, paths):
            (self._out / SUMMARY_FILE).unlink(missing_ok=True)


def _chosen(sources: dict[str, Any]) -> dict[str, Any]:
    """What the user chose. Landmarks change as videos come and go."""
    return {name: value for name, value in sources.items() if name not in ("landmarks", SOURCES.key)}


def _holds(row: _Stored, keys: Keys) -> bool:
    return row.ok and row.key is not None and keys.get(row.video or "") == row.key


def _whole_rows(out: Path) -> Iterator[_Stored]:
    paths = {
        (str(record.get("video")), str(record.get("key"))): at for at, record, _ in _records(out / PATHS_FILE, PATHS)
    }
    for offset, record, place in _records(out / RESULTS_FILE, RESULTS):
        result = parse_result(record, place)
        if (paths_offset := paths.get((str(result.video), str(result.key)))) is not None:
            yield _Stored(result.video, result.key, result.status == "ok", (offset, paths_offset))


def _records(path: Path, form: Format) -> Iterator[tuple[int, dict[str, Any], str]]:
    """Lines that a kill or a power cut has torn are passed over. Anything else that isn't ours is refused."""
    for number, (offset, line) in enumerate(each_line(path), start=1):
        place = f"{path}, line {number}"
        try:
            yield offset, form.parse(line, place), place
        except NotJson:
            if not _LINE_START.startswith(line.strip(b"\0 \t\r\n")[: len(_LINE_START)]):
                raise
