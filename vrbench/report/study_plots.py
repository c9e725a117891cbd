"""The figures of the studies."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from vrbench.records.files import write_atomically
from vrbench.records.names import name_order, natural_order
from vrbench.report.studies import BEST_OF_K, PASS_AT_K, Row
from vrbench.report.tables import printable

INK, MUTED, GRID = "#1b1f2a", "#667085", "#e6e8ee"
COLOURS = ("#2563eb", "#e8590c", "#0c9a6f", "#b0399a", "#c79500", "#0e9fc0", "#6d4bd8", "#c92a3a", "#5b6472")
MARKERS = "osD^vph"
PANELS_ACROSS = 3
_STYLE: Any = {
    "text.parse_math": False,  # or a name with dollar signs would be read as a formula
    "svg.hashsalt": "vrbench",
    "font.size": 10,
    "lines.linewidth": 1.8,
    "lines.markersize": 8,
    "axes.labelpad": 8,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": GRID,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titlepad": 10,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": GRID,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"{axis}tick.major.pad": 6 for axis in "xy"},
    **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
}
Looks = dict[str, dict[str, Any]]


def plot_study(study: str, rows: Sequence[Row], stem: Path, title: str, note: str) -> list[Path]:
    """Writes `stem` as PNG and SVG."""
    looks: Looks = {
        model: {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}
        for index, model in enumerate(sorted({row["model"] for row in rows}, key=natural_order))
    }
    paths = [stem.with_suffix(suffix) for suffix in (".png", ".svg")]
    with mpl.rc_context(_STYLE):
        figure = Figure(layout="constrained")
        {"scaling": _scaling, "length": _length}.get(study, _conditions)(figure, rows, looks)
        handles = [Line2D([], [], linestyle="", **look) for look in looks.values()]
        labels, across = [fill(printable(model), 32) for model in looks], int(figure.get_figwidth() // 2.6)
        figure.legend(handles, labels, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=across, frameon=False)
        for text, above_in, style in ((title, 0.4, {"size": 15, "weight": "bold"}), (note, 0.14, {"color": MUTED})):
            figure.text(0.005, 1 + above_in / figure.get_figheight(), text, fontdict=style)
        for path in paths:
            with write_atomically(path) as partial:
                figure.savefig(partial, dpi=160, bbox_inches="tight", pad_inches=0.3, metadata={"Date": None})
    return paths


def _panels(figure: Figure, titles: Sequence[str], width_in: float = 5.2) -> list[Axes]:
    across = min(len(titles), PANELS_ACROSS)
    down = -(-len(titles) // across)
    figure.set_size_inches(max(width_in * across, 8), 3.9 * down)
    figure.set_layout_engine("constrained", wspace=0.08, hspace=0.08)
    panels = [figure.add_subplot(down, across, place) for place in range(1, len(titles) + 1)]
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=printable(title), ylim=(-0.04, 1.04))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return panels


def _columns(rows: Sequence[Row], *keys: str) -> np.ndarray:
    return np.array([[row[key] for row in rows] for key in keys], dtype=float)


def _points(axes: Axes, x: Sequence[float], figures: np.ndarray, look: dict[str, Any]) -> None:
    mean, low, high = figures
    axes.vlines(
        x,
        low,
        high,
        color=look["color"],
        linewidth=mpl.rcParams["lines.linewidth"] * 5 / 3,
        alpha=0.35,
        capstyle="round",
    )
    axes.plot(x, mean, linestyle="", markeredgecolor="white", **look)


def _conditions(figure: Figure, rows: Sequence[Row], looks: Looks) -> None:
    conditions = sorted({row["condition"] for row in rows}, key=name_order)
    bases = {row["base"] for row in rows}
    base = bases.pop() if len(bases) == 1 else None
    width_in = max(5.2, len(conditions) * max(0.9, 0.17 * len(looks)))
    level, change = _panels(figure, ["Success", f"Change from {base or 'the base'}, in points"], width_in)
    for index, (model, look) in enumerate(looks.items()):
        shift = (index - (len(looks) - 1) / 2) * min(0.16, 0.75 / len(looks))
        for axes, keys in ((level, ("mean", "low", "high")), (change, ("change", "change_low", "change_high"))):
            own = [row for row in rows if row["model"] == model and keys[0] in row]
            _points(axes, [conditions.index(row["condition"]) + shift for row in own], _columns(own, *keys), look)
        at_base = [
            conditions.index(row["base"]) + shift
            for row in rows
            if row["model"] == model and row["condition"] == row["base"]
        ]
        change.plot(at_base, [0] * len(at_base), linestyle="", markersize=7, markerfacecolor="white", zorder=3, **look)
    for axes in (level, change):
        labels = [fill(printable(name), 14) + "\n(base)" * (name == base) for name in conditions]
        axes.set_xticks(range(len(conditions)), labels)
        axes.set_xlim(-0.5, len(conditions) - 0.5)
        if base:
            axes.axvspan(conditions.index(base) - 0.5, conditions.index(base) + 0.5, color="#f4f6fa", zorder=0)
    reach = 1.08 * max([0.1, *(abs(row.get(key, 0)) for row in rows for key in ("change_low", "change_high"))])
    change.set_ylim(-reach, reach)
    change.axhline(0, color=MUTED, linewidth=0.8, zorder=1)
    change.yaxis.set_major_formatter(lambda value, _: f"{value * 100:+.3g}" if abs(value) > 1e-9 else "0")


def curves(axes: Axes, rows: Sequence[Row], x_key: str, x_label: str, looks: Looks) -> None:
    """Models stand slightly apart along x, so that equal figures don't hide each other."""
    step = max(float(np.ptp([row[x_key] for row in rows])), 1) * min(0.02, 0.12 / len(looks))
    for index, (model, look) in enumerate(looks.items()):
        columns = _columns([row for row in rows if row["model"] == model], x_key, "mean", "low", "high")
        x = columns[0] + (index - (len(looks) - 1) / 2) * step
        axes.plot(x, columns[1], color=look["color"])
        _points(axes, x.tolist(), columns[1:], look)
    axes.set_xlabel(x_label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _scaling(figure: Figure, rows: Sequence[Row], looks: Looks) -> None:
    titles = {PASS_AT_K: "pass@K: any of K succeeds", BEST_OF_K: "Best-of-K: the highest PR of K"}
    titles = {metric: title for metric, title in titles.items() if any(row["metric"] == metric for row in rows)}
    for axes, metric in zip(_panels(figure, list(titles.values())), titles, strict=True):
        curves(axes, [row for row in rows if row["metric"] == metric], "k", "Samples of each level, K", looks)


def _length(figure: Figure, rows: Sequence[Row], looks: Looks) -> None:
    games = sorted({row["game"] for row in rows})
    for axes, game in zip(_panels(figure, [f"Success in {game}" for game in games], 4.4), games, strict=True):
        curves(axes, [row for row in rows if row["game"] == game], "moves", "Moves in an optimal solution", looks)
