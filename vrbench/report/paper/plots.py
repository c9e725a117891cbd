"""The figures of success against route length, and of where on the board models fail."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from vrbench.levels.dataset import LevelFiles
from vrbench.records.names import natural_order
from vrbench.report.paper import style
from vrbench.report.paper.places import GRID, FailurePlace
from vrbench.report.paper.table import MEASURES
from vrbench.report.studies import Row
from vrbench.report.study_plots import Looks, curves
from vrbench.video.pictures import Pixels

LEGEND_LINE_IN, LETTER_IN = 0.15, 0.06
# Failures of one kind within this share of the board are drawn as one mark.
SAME_SPOT = 0.03


def plot_lengths(rows: Sequence[Row], stem: Path) -> None:
    games = sorted({row["game"] for row in rows})
    looks = style.looks(sorted({row["model"] for row in rows}, key=natural_order))
    measure = " or ".join(dict.fromkeys(MEASURES.get(row["measure"]) or str(row["measure"]) for row in rows))
    layout = _Layout(len(games), 3, style.labels(looks, 34))
    with style.figure_at(stem, layout.width_in, layout.height_in(1.75)) as figure:
        for at, (axes, game) in enumerate(zip(layout.panels(figure), games, strict=True)):
            own = [row for row in rows if row["game"] == game]
            curves(axes, own, "moves", "Moves in an optimal solution", looks)
            axes.set(title=style.label(game, 24), ylim=(-0.04, 1.04), ylabel="" if at % layout.across else measure)
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(axis="y")
        layout.legend(figure, looks)


def plot_games(places: Sequence[FailurePlace], stem: Path) -> None:
    """Each game's failures, counted in a grid laid over the board."""
    by_game = defaultdict(list)
    for place in places:
        by_game[place.level.game].append((place.y, place.x))
    layout = _Layout(len(by_game), 3, {})
    with style.figure_at(stem, layout.width_in, layout.height_in(0.84 * layout.panel_in + 0.1)) as figure:
        for axes, (game, points) in zip(layout.panels(figure), sorted(by_game.items()), strict=True):
            y, x = np.transpose(points)
            counts, edges, _ = np.histogram2d(y, x, GRID, [(0, 1), (0, 1)])
            mesh = axes.pcolormesh(edges, edges, counts, cmap="Oranges", vmin=0)
            title = f"{style.label(game, 16)}, {len(points):,} failure{'s' * (len(points) > 1)}"
            axes.set(title=title, aspect=1, ylim=(1, 0), xticks=[], yticks=[])
            bar = axes.inset_axes((1.04, 0, 0.05, 1))
            figure.colorbar(mesh, bar, ticks=MaxNLocator(4, integer=True), label="Failures")


def plot_levels(levels: Mapping[LevelFiles, tuple[Pixels, Sequence[FailurePlace]]], stem: Path) -> None:
    """Each level's failures on its picture. A mark's area grows with the failures that it stands for."""
    kinds = Counter(place.kind for _, places in levels.values() for place in places)
    names = Counter((level.game, level.name) for level in levels)
    looks = style.looks(kind for kind, _ in kinds.most_common())
    layout = _Layout(len(levels), 4, {kind: style.fault_name(kind) for kind in looks})
    with style.figure_at(stem, layout.width_in, layout.height_in(layout.panel_in + 0.22)) as figure:
        for axes, (level, (pixels, places)) in zip(layout.panels(figure), levels.items(), strict=True):
            axes.imshow((0.55 * pixels + 0.45 * 255).astype(np.uint8), extent=(0, 1, 1, 0))
            spots = defaultdict(list)
            for place in places:
                spots[place.kind, round(place.x / SAME_SPOT), round(place.y / SAME_SPOT)].append((place.x, place.y))
            unit = min(30, 300 / max(map(len, spots.values())))
            for (kind, *_), points in sorted(spots.items(), key=lambda spot: -len(spot[1])):
                # The dark edge tells a mark from the level's own discs and squares.
                edge: dict[str, Any] = {"edgecolors": style.INK, "linewidths": 0.6, "clip_on": False}
                x, y = np.mean(points, 0)
                axes.scatter(x, y, max(unit * len(points), 8), **edge, **looks[kind])
            skin = f"skin {style.label(level.skin, 10)}, " * (names[level.game, level.name] > 1)
            title = f"{style.label(f'{level.game} {level.name}', 26)}\n{skin}{len(places):,} failures"
            axes.set(title=title, aspect=pixels.shape[0] / pixels.shape[1], xlim=(0, 1), ylim=(1, 0))
            axes.set_axis_off()
        layout.legend(figure, {kind: look | {"markeredgecolor": style.INK} for kind, look in looks.items()})


class _Layout:
    """Panels in even rows, above a legend of `names`. One panel takes a column of the page, and more take both."""

    def __init__(self, count: int, most_across: int, names: Mapping[str, str]) -> None:
        self._count, self._names, self._down = count, names, -(-count // most_across)
        self.across = -(-count // self._down)
        self.width_in = style.COLUMN_IN if count == 1 else style.TEXT_IN
        self.panel_in = min(self.width_in / self.across, 2.6)
        entry_in = 0.35 + LETTER_IN * max(map(len, names.values()), default=0)
        self._legend_down = -(-len(names) // max(int(self.width_in // entry_in), 1))

    def height_in(self, row_in: float) -> float:
        return self._down * row_in + LEGEND_LINE_IN * self._legend_down + 0.1

    def panels(self, figure: Figure) -> list[Axes]:
        return [figure.add_subplot(self._down, self.across, at + 1) for at in range(self._count)]

    def legend(self, figure: Figure, looks: Looks) -> None:
        across = -(-len(looks) // self._legend_down)
        handles = [Line2D([], [], linestyle="", **look) for look in looks.values()]
        figure.legend(handles, [self._names[key] for key in looks], loc="outside lower center", ncols=across)
