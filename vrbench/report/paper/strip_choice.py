"""Which videos get a filmstrip."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from vrbench.errors import InputError
from vrbench.records.results import VideoResult
from vrbench.report.paper.routes import failure
from vrbench.report.runs import Run

Video = tuple[Run, VideoResult]

TELLING, MOST = 6, 100


def named_videos(runs: Sequence[Run], patterns: Sequence[str]) -> list[Video]:
    """A pattern is a path under a run's videos folder, or else a glob of such paths. Letter case doesn't matter."""
    videos = [(run, result, result.video.casefold()) for run in runs for result in run.results if result.video]
    chosen: dict[int, Video] = {}
    for pattern in patterns:
        wanted = pattern.removeprefix("./").casefold()
        found = [each for each in videos if each[2] == wanted] or [v for v in videos if fnmatchcase(v[2], wanted)]
        if not found:
            example = f", such as {videos[0][1].video}" if videos else ""
            raise InputError(f"filmstrips: no video of these runs is {pattern}; give its path under videos{example}")
        chosen |= {id(result): (run, result) for run, result, _ in found}
    if len(chosen) > MOST:
        raise InputError(f"filmstrips: these name {len(chosen):,} videos, and the most is {MOST}")
    return list(chosen.values())


def telling_videos(runs: Sequence[Run]) -> list[Video]:
    """A win, and one of each of the commonest first faults: a sure verdict that got far, in a game not yet shown."""
    by_ending: dict[str | None, list[Video]] = {}
    for run in runs:
        for result in run.results:
            if result.status == "ok" and ((fault := failure(result)) or result.solved is not False):
                by_ending.setdefault(fault.kind if fault else None, []).append((run, result))
    chosen: list[Video] = []
    for ending in sorted(by_ending, key=lambda kind: (kind is not None, -len(by_ending[kind])))[:TELLING]:
        games = [result.game for _, result in chosen]
        ranks = [(bool(r.unsure), games.count(r.game), -(r.progress or 0)) for _, r in by_ending[ending]]
        chosen.append(by_ending[ending][ranks.index(min(ranks))])
    return chosen
