"""The data of the panels on where models fail, and on success against route length. A large run is sampled."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

from PIL import Image

from vrbench.records.names import natural_order
from vrbench.report.outcomes import Outcomes
from vrbench.report.paper.places import GRID, FailurePlace, failure_places, level_picture, telling_levels
from vrbench.report.run_levels import RunLevels
from vrbench.report.runs import Run
from vrbench.report.site.site_data import SiteData
from vrbench.report.studies import Row, known_lengths

MOST_PLACED, MOST_LEVELS_READ, MOST_LEVELS_SOLVED = 10_000, 1000, 300
PICTURED_LEVELS, PICTURE_PX = 12, 480
LEAST_LEVELS = 5
_LENGTH_KEYS = ("model", "game", "min_moves", "max_moves", "moves", "mean", "low", "high", "levels", "covered")


def write_failure_data(runs: Sequence[Run], table: Outcomes, data: SiteData) -> list[str]:
    """Returns the ids of the panels that have data. Where the dataset is gone, a panel says so."""
    levels = RunLevels(runs)
    if not (len(table.counted) and any(run.dataset for run in runs)):
        return []
    lost = [f"The dataset of {name} can't be found, so its levels are left out." for name in levels.lost]
    places, place_notes = failure_places(table, runs, levels, MOST_LEVELS_READ, MOST_PLACED)
    lengths, length_notes = list[Row](), list[str]()
    if table.counted.estimate().clusters >= LEAST_LEVELS:
        lengths, length_notes = known_lengths(table.counted, levels, MOST_LEVELS_SOLVED)
    panels = []
    if places:
        data.write("failure-places", _place_data(places, data) | {"notes": lost + place_notes})
        panels.append("failure-places")
    if len({(row["game"], row["moves"]) for row in lengths}) > len({row["game"] for row in lengths}):
        rows = [
            {key: round(v, 4) if isinstance(v := row[key], float) else v for key in _LENGTH_KEYS} for row in lengths
        ]
        data.write("route-length", {"rows": rows, "notes": lost + length_notes})
        panels.append("route-length")
    if lost and not panels:
        data.write("dataset-lost", lost)
        panels.append("dataset-lost")
    return panels


def _place_data(places: Sequence[FailurePlace], data: SiteData) -> dict[str, Any]:
    """A spot is the numbers of its model, game, kind and pictured level (or -1), then x and y."""
    pictured, numbers = list[dict[str, str]](), {}
    for level in telling_levels(places, PICTURED_LEVELS):
        if (pixels := level_picture(level)) is not None:
            picture, file, name = Image.fromarray(pixels), BytesIO(), f"levels/{len(pictured)}.jpg"
            picture.thumbnail((PICTURE_PX, PICTURE_PX))
            picture.save(file, "JPEG", quality=80)
            data.put(name, file.getvalue())
            numbers[level] = len(pictured)
            pictured.append({"game": level.game, "skin": level.skin, "name": level.name, "picture": name})
    models = {name: at for at, name in enumerate(sorted({place.model for place in places}, key=natural_order))}
    games, kinds = dict[str, int](), dict[str, int]()
    spots = [
        [
            models[place.model],
            games.setdefault(place.level.game, len(games)),
            kinds.setdefault(place.kind, len(kinds)),
            numbers.get(place.level, -1),
            round(place.x, 4),
            round(place.y, 4),
        ]
        for place in places
    ]
    names = {"models": list(models), "games": list(games), "kinds": list(kinds)}
    return names | {"levels": pictured, "spots": spots, "grid": GRID}
