"""job=report: a static site from any runs."""

from collections.abc import Sequence
from pathlib import Path

from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.report.locations import point_to
from vrbench.report.runs import load_runs
from vrbench.report.site.build import build_site
from vrbench.report.tables import printable

REPORT_FOLDER = "report"


def run(config: Config) -> None:
    out = config.path("out")
    if config.videos or config.dataset:
        videos, dataset = (config.path(key) if getattr(config, key) else None for key in ("videos", "dataset"))
        point_to(load_runs(config.runs), videos, dataset)
    _build(config.runs, out, config)


def report_on(out: Path, config: Config) -> None:
    """The last step of a run. Its results are stored by now, so no failure here fails the run."""
    if not config.report:
        return
    try:
        _build([out], out / REPORT_FOLDER, config)
    except Exception as error:
        say(f"The results are saved, but the report could not be built: {printable(str(error) or repr(error))}")


def _build(runs: Sequence[Path | str], out: Path, config: Config) -> None:
    index = build_site(
        runs,
        out,
        imports=config.imports,
        bundle_videos=config.bundle_videos,
        videos_url=config.videos_url,
        tell=lambda notice: say(printable(notice)),
    )
    say(f"Report: {index}")
