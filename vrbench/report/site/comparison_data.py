"""The data of the pass@K panel, and of the table that puts every kind of model on one footing."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from vrbench.report.footing.entrants import KINDS, Entrant, entrants, is_wanted
from vrbench.report.footing.table import METHOD, shared_items, shared_table, sharing
from vrbench.report.leaderboard import listed_ks, pass_curve
from vrbench.report.outcomes import Outcomes
from vrbench.report.run_levels import RunLevels
from vrbench.report.runs import Run
from vrbench.report.site.site_data import SiteData


def write_pass_curves(table: Outcomes, data: SiteData) -> None:
    """Of the models with several samples a level, at the leaderboard's values of K."""
    curves = []
    for (model,), every in table.by("model"):
        rows = every.counted
        if len(rows) and len(ks := listed_ks(rows)) > 1:
            points = [{"k": k, **found._asdict()} for k, found in zip(ks, pass_curve(rows, ks), strict=True)]
            curves.append({"model": model, "points": points})
    data.write("pass-at-k", curves)


def write_footing(runs: Sequence[Run], table: Outcomes, data: SiteData) -> bool:
    """Whether there is such a panel. A page can't work out intervals, so each choice of models is made here."""
    if not is_wanted(table, runs):
        return False
    listed, barred = entrants(table, runs, RunLevels(runs))
    views = [{"id": "all", "label": "All", **shared_table(listed, barred)}]
    views += [{"id": key, "label": label, **shared_table(some, {})} for key, label, some in _choices(listed)]
    data.write("footing", {"views": views, "method": METHOD})
    return True


def _choices(listed: Sequence[Entrant]) -> Iterator[tuple[str, str, list[Entrant]]]:
    """Fewer kinds, and then all but a model whose gaps cost the others levels."""
    kinds = [kind for kind in KINDS if any(each.kind == kind for each in listed)]
    for size in range(len(kinds) - 1, 0, -1):
        for chosen in combinations(kinds, size):
            if len(some := [each for each in listed if each.kind in chosen]) > 1:
                yield ",".join(chosen), " and ".join(map(KINDS.__getitem__, chosen)).capitalize(), some
    kept = sharing(listed)
    for one in kept if len(kept) > 2 else ():
        if shared_items(others := [each for each in kept if each is not one]) > shared_items(kept):
            yield f"without:{one.name}", f"All but {one.name}", others
