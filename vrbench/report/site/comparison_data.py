"""The data of the pass@K panel: each model's curve with its intervals."""

from vrbench.report.leaderboard import LISTED_K, pass_curve, usual_samples
from vrbench.report.outcomes import Outcomes
from vrbench.report.site.site_data import SiteData


def write_pass_curves(table: Outcomes, data: SiteData) -> None:
    """Of the models with several samples a level, at the leaderboard's values of K."""
    curves = []
    for (model,), every in table.by("model"):
        rows = every.counted
        if len(rows) and (most := usual_samples(rows)) > 1:
            ks = [*(k for k in LISTED_K if k < most), most]
            points = [{"k": k, **found._asdict()} for k, found in zip(ks, pass_curve(rows, ks), strict=True)]
            curves.append({"model": model, "points": points})
    data.write("pass-at-k", curves)
