"""What the paper's figures share: widths, colours that the colour-blind tell apart, and text that stays text."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font

from vrbench.records.files import write_atomically
from vrbench.report.paper.names import shortened

COLUMN_IN, TEXT_IN = 3.25, 6.75
INK, MUTED = "#1a1a1a", "#595959"
# Okabe and Ito's palette.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
COLOURS, MARKERS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, "#000000"), "osD^vPX*"
FONT = "DejaVu Sans"
_STYLE: Any = {
    "pdf.fonttype": 42,  # Venues refuse the default, Type 3.
    "text.parse_math": False,
    "font.family": FONT,
    "font.size": 7,
    "text.color": INK,
    "axes.titlesize": 7.5,
    "axes.titlepad": 3,
    "axes.linewidth": 0.5,
    "axes.axisbelow": True,
    "grid.color": "#e5e5e5",
    "grid.linewidth": 0.5,
    "lines.linewidth": 0.9,
    "lines.markersize": 4.5,
    "lines.markeredgewidth": 0.4,
    "legend.frameon": False,
    "legend.handletextpad": 0.2,
    "legend.columnspacing": 1.2,
    **{f"{axis}tick.major.{key}": value for axis in "xy" for key, value in (("width", 0.5), ("size", 2))},
}


@contextmanager
def figure_at(stem: Path, width_in: float, height_in: float, layout: str | None = "constrained") -> Iterator[Figure]:
    """It is written as PDF and PNG when the block ends, at exactly this size. The user's matplotlibrc has no say."""
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        figure = Figure((width_in, height_in), layout=layout)  # type: ignore[arg-type]
        yield figure
        for path, metadata in zip(figure_files(stem), ({"CreationDate": None}, {}), strict=True):
            with write_atomically(path) as partial:
                figure.savefig(partial, dpi=300, metadata=metadata)


def figure_files(stem: Path) -> list[Path]:
    return [stem.with_name(stem.name + suffix) for suffix in (".pdf", ".png")]


def looks(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """A colour and a marker for each. No pair comes twice in the first 56."""
    return {
        name: {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}
        for index, name in enumerate(names)
    }


def labels(names: Iterable[str], most: int) -> dict[str, str]:
    font = get_font(findfont(FONT))
    return shortened(names, most, lambda char: bool(font.get_char_index(ord(char))))


def label(text: str, most: int) -> str:
    return labels([text], most)[text]


def fault_name(kind: str) -> str:
    return label(kind.replace("_", " "), 24)
