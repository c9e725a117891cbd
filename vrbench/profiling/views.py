"""A profile as terminal tables, and as a picture."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from rich import box
from rich.console import Console
from rich.table import Column, Table

from vrbench.engine.stages import STAGES
from vrbench.profiling.profile import Profile
from vrbench.records.files import write_atomically
from vrbench.report.tables import print_list

STAGE_COLOURS = ("#c9d1dc", "#e9b44c", "#7d8ca3", "#2a7fba", "#3fae94", "#d1604f")
INK, DECODER, ALONE, REFEREED = "#232a35", "#7d8ca3", "#2a7fba", "#174a70"


def print_profile(console: Console, profile: Profile) -> None:
    speed = _table(f"Speed on {profile.caption}", "frames/s", "of ceiling", "host GB", "GPU GB")
    for decoder in profile.decoders:
        speed.add_row(f"decode only: {decoder.decoder}", *_speed(decoder.frames_per_s, profile))
    speed.add_section()
    stages = _table(
        "Seconds by stage, summed over threads", "open", "prepare", "decode", "track", "conclude", "metrics"
    )
    for rate in profile.trackers:
        memory = ("-" if size is None else f"{size / 1e9:.2f}" for size in (rate.peak.host_bytes, rate.peak.gpu_bytes))
        speed.add_row(rate.label, *_speed(rate.frames_per_s, profile), *memory)
        if rate.stage_seconds:
            stages.add_row(rate.label, *(f"{rate.stage_seconds[name]:.2f}" for name in STAGES))
    console.print(speed, stages)
    print_list(console, "Decoders that did not run", profile.unavailable)
    errors = [*profile.sample.unreadable, *(error for rate in profile.trackers for error in rate.errors)]
    print_list(console, "Videos left out", list(dict.fromkeys(errors)))


def _table(title: str, *headings: str) -> Table:
    numbers = (Column(heading, justify="right") for heading in headings)
    return Table(Column(no_wrap=True), *numbers, title=title, box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1))


def _speed(frames_per_s: float, profile: Profile) -> tuple[str, str]:
    return f"{frames_per_s:,.0f}", f"{frames_per_s / profile.ceiling:.0%}"


def draw_profile(profile: Profile, path: Path) -> None:
    figure = Figure(figsize=(13, 5.6), dpi=130, layout=ConstrainedLayoutEngine(h_pad=0.12, w_pad=0.15))
    figure.suptitle(f"vrbench on {profile.caption}", fontsize=15, fontweight="bold", color=INK)
    speed, stages = figure.subplots(1, 2)
    _draw_speed(speed, profile)
    _draw_stages(stages, profile)
    for axes in (speed, stages):
        axes.invert_yaxis()
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(length=0, colors=INK, pad=6)
        axes.grid(axis="x", color="#e8ebf0")
        axes.set_axisbelow(True)
    with write_atomically(path) as partial:
        figure.savefig(partial)


def _draw_speed(axes: Axes, profile: Profile) -> None:
    rows = [(f"decode only: {rate.decoder}", rate.frames_per_s, DECODER) for rate in profile.decoders]
    rows += [(rate.label, rate.frames_per_s, REFEREED if rate.referee else ALONE) for rate in profile.trackers]
    names, rates, colours = zip(*rows, strict=True)
    bars = axes.barh(names, rates, height=0.68, color=colours)
    labels = ["{}  ({})".format(*_speed(rate, profile)) for rate in rates]
    axes.bar_label(bars, labels, padding=6, color=INK, fontsize=9, bbox={"color": "white", "pad": 1})
    axes.axvline(profile.ceiling, color=INK, linestyle=(0, (4, 3)), linewidth=1)
    axes.set(xlim=(0, 1.28 * max(rates)), xlabel="frames per second")
    axes.set_title("Speed against the decode-only ceiling", loc="left", color=INK)


def _draw_stages(axes: Axes, profile: Profile) -> None:
    timed = [rate for rate in profile.trackers if rate.stage_seconds and rate.frames]
    starts = [0.0] * len(timed)
    for name, colour in zip(STAGES, STAGE_COLOURS, strict=True):
        widths = [1000 * rate.stage_seconds[name] / rate.frames for rate in timed]
        axes.barh([rate.label for rate in timed], widths, 0.6, starts, color=colour, label=name, edgecolor="white")
        starts = [start + width for start, width in zip(starts, widths, strict=True)]
    axes.set(xlabel="milliseconds a frame, summed over threads", xlim=(0, 1.05 * max(starts, default=1)))
    axes.set_title("Time by stage", loc="left", color=INK)
    axes.figure.legend(loc="outside lower right", ncols=len(STAGES), frameon=False, fontsize=9)
