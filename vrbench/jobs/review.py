"""job=review: the corrections that a report saved, into their runs, their summaries and the report."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from vrbench.errors import InputError
from vrbench.jobs import report
from vrbench.jobs.config import Config
from vrbench.jobs.console import counted, say
from vrbench.jobs.report import REPORT_FOLDER, report_on
from vrbench.records.corrections import Correction, latest, read_corrections, read_saved, write_corrections
from vrbench.records.results import VideoResult
from vrbench.records.run_folder import SUMMARY_FILE, read_results, write_summary
from vrbench.records.store import only_writer
from vrbench.report.locations import videos_folder
from vrbench.report.reviewed import ABSENT, lapsed, reviewed_results, why_not_applied
from vrbench.report.runs import Run, load_runs
from vrbench.report.site.questions.kept_imports import kept_imports
from vrbench.report.tables import print_agreement, print_lapsed, print_list, printable, summarise
from vrbench.scoring.row_keys import video_digest

# A video that is in several runs takes the first of these that it has in any.
_OUTCOMES = "applied", "withdrawn", "already applied", "older than the stored decision"
_OPTIONAL_FIGURES = "review", "without_solution", "lapsed_corrections"


def run(config: Config) -> None:
    file = config.path("file")
    saved = latest(read_saved(file))
    if not (config.runs or config.out):
        raise InputError("job=review needs the runs that were reviewed: runs=[DIR,DIR], or out=DIR for one")
    folders = config.runs or [str(config.path("out"))]
    runs = [each for each in load_runs(folders) if each.kind == "videos"]
    if not runs:
        raise InputError(f"{', '.join(folders)}: only runs of videos can be reviewed")
    with ExitStack() as locks:
        for each in runs:
            locks.enter_context(only_writer(each.folder))
        # Everything is read before anything is written, so a damaged run leaves the others as they were.
        merges = [_merge(each, saved) for each in runs]
        outcomes = [_best([found[place] for _, found in merges]) for place in range(len(saved))]
        counts = Counter(outcome if outcome in _OUTCOMES else "not applied" for outcome in outcomes)
        say(printable(f"{file}: {counted(len(saved), 'decision')}"))
        say(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
        refused = [f"{one.video}: {why}" for one, why in zip(saved, outcomes, strict=True) if why not in _OUTCOMES]
        print_list(Console(), "Not applied", refused)
        if saved and len(refused) == len(saved):
            raise InputError(f"{file}: none of its decisions could be applied to {', '.join(folders)}")
        for each, (merged, _) in zip(runs, merges, strict=True):
            if merged:
                write_corrections(each.folder, merged)
                _summarise_again(each)
                if (each.folder / REPORT_FOLDER).is_dir() or not (config.runs and config.out):
                    report_on(each.folder, _with_imports(config, each.folder / REPORT_FOLDER))
        _rebuild_site(config, runs)


def _merge(run: Run, saved: Sequence[Correction]) -> tuple[list[Correction], list[str]]:
    """The run's corrections with those of `saved` that are its own, and what became of each of `saved`."""
    # A folder whose videos have changed is not known again, but an earlier report still plays them.
    stored, folder = read_corrections(run.folder), videos_folder(run) or run.sources.get("videos")
    rows = {result.video: result for result in read_results(run.folder)}
    earlier, taken, outcomes = defaultdict[str, list[Correction]](list), [], []
    for correction in latest(stored):
        earlier[correction.video].append(correction)
    for correction in saved:
        row = rows.get(correction.video)
        if cause := why_not_applied(correction, row):
            outcomes.append(cause)
            continue
        assert row
        correction = correction.model_copy(update={"content": row.content, "key": None} if row.content else {})
        last = next((each for each in reversed(earlier[correction.video]) if each.is_of(row)), None)
        if last and (last == correction or last.at > correction.at):
            outcomes.append("already applied" if last == correction else "older than the stored decision")
        elif correction.solved is not None and folder and _has_changed(Path(folder), row):
            outcomes.append("the video has changed since it was scored; score it again, then review it")
        else:
            taken.append(correction)
            outcomes.append("withdrawn" if correction.solved is None else "applied")
    return latest([*stored, *taken]), outcomes


def _has_changed(folder: Path, row: VideoResult) -> bool:
    """A report plays the file that is there now, so the person may have seen another video than the referee did."""
    now = row.content and video_digest(folder / str(row.video))
    return bool(now and not str(row.content).startswith(now))


def _best(outcomes: Sequence[str]) -> str:
    """Of the causes of a refusal, that a run has no such video tells least."""
    return min(outcomes, key=lambda one: (_OUTCOMES.index(one) if one in _OUTCOMES else len(_OUTCOMES), one == ABSENT))


def _summarise_again(run: Run) -> None:
    results = reviewed_results(run.folder)
    summary = {name: value for name, value in run.summary.items() if name not in _OPTIONAL_FIGURES}
    zeroed, protocol = summary.get("unscored_as_zero", True), summary.get("protocol")
    summary |= summarise(results, unscored_as_zero=zeroed, protocol=protocol)
    if gone := lapsed(run.folder, results):
        summary["lapsed_corrections"] = gone
    write_summary(run.folder, summary)
    say(printable(f"Summary: {run.folder / SUMMARY_FILE}"))
    print_agreement(Console(), results)
    print_lapsed(Console(), gone)


def _rebuild_site(config: Config, runs: Sequence[Run]) -> None:
    """The site of several runs. An `out` that is one of the runs has its report inside."""
    if config.runs and config.out and config.report and config.path("out").resolve() not in [r.folder for r in runs]:
        report.run(_with_imports(config, config.path("out")))


def _with_imports(config: Config, site: Path) -> Config:
    return config if config.imports else replace(config, imports=kept_imports(site))
