"""A video as a row of frames, with the route so far on each, and the frame of its first failing fault marked."""

from pathlib import Path
from textwrap import wrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from vrbench.errors import VideoError
from vrbench.levels.folders import is_still
from vrbench.records.results import Fault, VideoResult
from vrbench.referee.words import AT_THE_END
from vrbench.report.paper import style
from vrbench.report.paper.routes import StoredRoute, failure
from vrbench.video.frame_decoder import frames_at
from vrbench.video.margins import shrunk
from vrbench.video.pictures import Pixels, read_picture

FRAMES, FRAME_PX = 6, 1024
GAP_IN, LINE_IN, FOOT_IN, TALLEST_IN = 0.04, 0.13, 0.28, 2.0


def chosen_frames(last: int, marked: int | None) -> list[int]:
    """Evenly spaced. The marked frame takes the place of its nearest, but never of the first or the last."""
    frames = np.unique(np.linspace(0, last, FRAMES).round().astype(int))
    if marked is not None and marked not in frames:
        frames[1 + np.abs(frames[1:-1] - marked).argmin()] = marked
    return sorted(frames.tolist())


def write_filmstrip(video: Path, result: VideoResult, route: StoredRoute, stem: Path) -> None:
    """Raises InputError if the video can't be read, or is not the one that was scored."""
    fault, is_line = failure(result), route.line_frame is not None
    last = route.line_frame if route.line_frame is not None else (result.frames or 1) - 1
    if result.solved and result.move_frames and not result.review:  # A win ends on arriving.
        last = min(result.move_frames[-1], last)
    marked = None if fault is None else last if is_line or fault.kind in AT_THE_END else min(fault.frame, last)
    frames = chosen_frames(last, marked)
    pictures = _pictures(video, frames, result)
    if is_line:  # The answer as it came, then what was read from it.
        shown = [*range(len(frames) - 1)[: FRAMES - 2], -1, -1]
        frames, pictures = [frames[at] for at in shown], [pictures[at] for at in shown]
    count, size_xy = len(frames), (result.width or 1, result.height or 1)
    width_in = style.COLUMN_IN if count <= 2 else style.TEXT_IN
    panel_in = (width_in - GAP_IN * (count + 1)) / count
    tall_in = min(panel_in * size_xy[1] / size_xy[0], TALLEST_IN)
    heading = _heading(result, int(width_in * 17))
    height_in = 0.06 + LINE_IN * len(heading) + tall_in + FOOT_IN
    with style.figure_at(stem, width_in, height_in, layout=None) as figure:
        for line, text in enumerate(heading):
            top = 1 - (0.12 + LINE_IN * line) / height_in
            figure.text(GAP_IN / width_in, top, text, weight="normal" if line else "bold")
        for at, (frame, pixels) in enumerate(zip(frames, pictures, strict=True)):
            left_in = GAP_IN + at * (panel_in + GAP_IN)
            axes = figure.add_axes((left_in / width_in, FOOT_IN / height_in, panel_in / width_in, tall_in / height_in))
            axes.imshow(pixels, extent=(0, size_xy[0], size_xy[1], 0))
            axes.set(xticks=[], yticks=[], autoscale_on=False)
            drawn = not is_line or at == count - 1
            caption = "as read" if is_line and drawn else "the answer" if is_still(video) else f"frame {frame}"
            axes.set_xlabel(caption, labelpad=2, color=style.MUTED)
            if drawn:
                _draw_route(axes, route, frame, None if is_line or marked == last else marked)
            if drawn and fault and frame == marked:
                _mark(axes, route, fault, frame, caption)


def _pictures(video: Path, frames: list[int], result: VideoResult) -> list[Pixels]:
    pictures = []
    for pixels in [read_picture(video)] if is_still(video) else frames_at(video, frames):
        if pixels.shape[:2] == (result.height, result.width):
            pictures.append(shrunk(pixels, FRAME_PX))
    if len(pictures) != len(frames):
        raise VideoError(f"{video}: its size or length has changed since it was scored")
    return pictures


def _heading(result: VideoResult, letters: int) -> list[str]:
    won, review = result.solved, result.review
    verdict = ("Arrives" if result.sr else "Does not arrive") if won is None else "Solved" if won else "Not solved"
    if review:
        verdict += " (a person's verdict)" if review.overruled else " (confirmed by a person)"
    verdict += " (unsure)" * bool(result.unsure)
    if result.reason and not (review and review.overruled):
        verdict += f": it {result.reason}"
    name = f"{result.model}, {result.game} {result.level}" + f", sample {result.sample}" * bool(result.sample)
    lines = wrap(verdict, letters, max_lines=4, placeholder="…")
    return [style.label(name, int(0.85 * letters)), *(style.label(line, letters) for line in lines)]


def _draw_route(axes: Axes, route: StoredRoute, frame: int, turning: int | None) -> None:
    """From the fault on, it is dashed as well as of another colour."""
    until, outline = route.point_at(frame) + 1, [withStroke(linewidth=2.2, foreground="white")]
    xy = route.shown_in(route.path_xy[:until], frame)
    turn = until if turning is None else route.point_at(turning) + 1
    if route.box_xy is not None:
        axes.plot(*route.shown_in(route.box_xy[:until], frame).T, color=style.PURPLE, path_effects=outline)
    axes.plot(*xy[:turn].T, color=style.BLUE, linewidth=1.2, path_effects=outline)
    if turn < until:
        axes.plot(*xy[turn - 1 :].T, color="white", linewidth=2.2)
        axes.plot(*xy[turn - 1 :].T, color=style.VERMILION, linewidth=1.2, dashes=(2, 1))


def _mark(axes: Axes, route: StoredRoute, fault: Fault, frame: int, caption: str) -> None:
    axes.set_xlabel(f"{caption}\n{style.fault_name(fault.kind)}", labelpad=2, color=style.VERMILION)
    axes.spines[:].set(color=style.VERMILION, linewidth=2)
    if (board_xy := route.place(fault)) is None:
        return
    xy = route.in_frame(board_xy, frame)
    for colour, width in (("white", 2.6), (style.VERMILION, 1.4)):
        axes.plot(*xy, "o", markersize=11, markerfacecolor="none", markeredgecolor=colour, markeredgewidth=width)
