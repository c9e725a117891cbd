"""The data of the panels on where models fail."""

from collections.abc import Sequence

from vrbench.report.outcomes import Outcomes
from vrbench.report.runs import Run
from vrbench.report.site.site_data import SiteData


def write_failure_data(runs: Sequence[Run], table: Outcomes, data: SiteData) -> list[str]:
    """Returns the ids of the panels that have data."""
    return []
