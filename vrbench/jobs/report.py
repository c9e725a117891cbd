"""job=report: a static site from any runs."""

from pathlib import Path

from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.report.site.build import build_site
from vrbench.report.tables import printable

REPORT_FOLDER = "report"


def run(config: Config) -> None:
    say(f"Report: {build_site(config.runs, config.path('out'), imports=config.imports)}")


def report_on(out: Path, config: Config) -> None:
    """The last step of a run. Its results are stored by now, so no failure here fails the run."""
    if not config.report:
        return
    try:
        say(f"Report: {build_site([out], out / REPORT_FOLDER, imports=config.imports)}")
    except Exception as error:
        say(f"The results are saved, but the report could not be built: {printable(str(error) or repr(error))}")
