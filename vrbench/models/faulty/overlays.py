"""Watermarks and subtitles, which are no fault, and the least change of scene, which must not pass for one."""

from collections.abc import Sequence
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vrbench.models.faulty.appearance import thin_walls_change
from vrbench.models.faulty.geometry import Geometry, UnfitLevelError, require
from vrbench.models.faulty.quality import Picture
from vrbench.models.faulty.scripted_video import Layer, ScriptedVideo

Colour = tuple[int, int, int]

_WHITE, _BLACK, _YELLOW = (255, 255, 255), (0, 0, 0), (255, 230, 40)
_BRANDS = "AI video", "Reel 2.5", "CLIPMAKER", "made with Lumo"
_CAPTIONS = "The ball sets off.", "It looks for a way through", "Which way now?", "Nearly there, keep going!"
_CLEAR_GREYS = 25


def corner_watermark(geometry: Geometry) -> ScriptedVideo:
    return watermarked(ScriptedVideo(geometry, geometry.route), hops=0)


def hopping_watermark(geometry: Geometry) -> ScriptedVideo:
    return watermarked(ScriptedVideo(geometry, geometry.route), hops=3)


def watermark_across(geometry: Geometry) -> ScriptedVideo:
    """Large, see-through and perhaps slanted."""
    scripted, random = ScriptedVideo(geometry, geometry.route), geometry.random
    text = _text(random.choice(_BRANDS), 0.15 * min(scripted.quality.size_xy), random.choice((_WHITE, _WHITE, _BLACK)))
    text = text.resize((width := round(0.85 * scripted.quality.size_xy[0]), text.height * width // text.width))
    sprite = np.array(text.rotate(random.choice((0, 30)), Image.Resampling.BILINEAR, expand=True))
    return _overlaid(scripted, [sprite], [(0.5, 0.5)], random.uniform(0.25, 0.5))


def outlined_subtitles(geometry: Geometry) -> ScriptedVideo:
    return subtitled(ScriptedVideo(geometry, geometry.route), band=0)


def banded_subtitles(geometry: Geometry) -> ScriptedVideo:
    return subtitled(ScriptedVideo(geometry, geometry.route), band=geometry.random.uniform(0.5, 0.8))


def watermarked(scripted: ScriptedVideo, hops: int) -> ScriptedVideo:
    """A logo and a name, near an edge."""
    random = scripted.geometry.random
    size_px, colour = (
        random.uniform(0.04, 0.065) * min(scripted.quality.size_xy),
        random.choice((_WHITE, _WHITE, _BLACK)),
    )
    name = _text(random.choice(_BRANDS), size_px, colour, outlined=colour == _WHITE and random.random() < 0.3)
    side = round(1.3 * size_px)
    mark = Image.new("RGBA", (side + name.width, max(side, name.height)), (*colour, 0))
    mark.paste(name, (side, (mark.height - name.height) // 2))
    pen = ImageDraw.Draw(mark)
    pen.rounded_rectangle((0, 0, side - 1, side - 1), random.uniform(0.2, 0.5) * side, colour)
    pen.regular_polygon((side / 2, side / 2, 0.3 * side), 3, 30, (*colour, 0))
    x, y = np.divide(mark.size, scripted.quality.size_xy) / 2 + 0.02
    places_xy = [(across, down) for across in (x, 1 - x) for down in ((y, 0.5, 1 - y) if hops else (y, 1 - y))]
    return _overlaid(scripted, [np.array(mark)], random.sample(places_xy, 1 + hops), random.choice((1, 0.8, 0.5)))


def subtitled(scripted: ScriptedVideo, band: float) -> ScriptedVideo:
    """Three captions in turn. `band` is the opacity of a dark band behind them; with none, they are outlined."""
    random, (width, height) = scripted.geometry.random, scripted.quality.size_xy
    size_px, colour = random.uniform(0.04, 0.065) * min(width, height), random.choice((_WHITE, _YELLOW))
    least_width, sprites = random.choice((0, width)), []
    for caption in random.sample(_CAPTIONS, 3):
        text = _text(caption, size_px, colour, outlined=not band)
        size_xy = max(least_width, text.width + round(size_px)), round(1.6 * size_px)
        sprite = Image.new("RGBA", size_xy, (*_BLACK, round(255 * band)))
        sprite.alpha_composite(text, ((sprite.width - text.width) // 2, (sprite.height - text.height) // 2))
        sprites.append(np.array(sprite))
    return _overlaid(scripted, sprites, [(0.5, random.uniform(0.85, 0.94))], 1)


def _text(words: str, size_px: float, colour: Colour, outlined: bool = False) -> Image.Image:
    font, outline_px = ImageFont.load_default(size_px), max(round(size_px / 12), 1) * outlined
    left, top, right, bottom = map(round, font.getbbox(words, stroke_width=outline_px))
    image = Image.new("RGBA", (right - left + 4, bottom - top + 2), (*(_BLACK if outlined else colour), 0))
    ImageDraw.Draw(image).text((2 - left, 1 - top), words, colour, font, stroke_width=outline_px, stroke_fill=_BLACK)
    return image


def _overlaid(
    scripted: ScriptedVideo, sprites: Sequence[Picture], places_xy: Sequence[tuple[float, float]], opacity: float
) -> ScriptedVideo:
    """Sprites and places (in picture sizes) each take turns, from the first frame or a later one."""
    random: Random = scripted.geometry.random
    first = random.choice((0, random.randrange(len(scripted) // 2)))
    elapsed = (np.arange(len(scripted)) - first).clip(min=0) / (len(scripted) - first)
    centres_xy = np.array(places_xy)[(elapsed * len(places_xy)).astype(int)] * scripted.quality.size_xy
    in_turn = [sprites[turn] for turn in (elapsed * len(sprites)).astype(int)]
    scripted.overlays.append(Layer(in_turn, centres_xy, opacity * scripted.ramp(first - 1, 1)))
    return scripted


def one_cell_changes(geometry: Geometry) -> ScriptedVideo:
    """Anywhere off the route, a wall or trap becomes a floor cell or the reverse, or one thin wall goes or comes."""
    if geometry.game.thin_walls is not None:
        return thin_walls_change(geometry, 1)
    scripted, grid = ScriptedVideo(geometry, geometry.route, "scene_changed"), geometry.level.grid
    if grid is None:
        raise UnfitLevelError
    cells = np.argwhere(np.ones_like(grid))[geometry.shuffled(grid.size)]
    centres_xy = (cells[:, ::-1] + 0.5) * geometry.cell_px
    apart_px = np.abs(centres_xy[:, None] - scripted.path.reshape(-1, 2)).max(2).min(1)
    centres_xy = centres_xy[
        (apart_px > 0.95 * geometry.cell_px) & (geometry.to_go_px(centres_xy[:, None].repeat(2, 1)) > 0)
    ]
    blocked = geometry.depth_boxes(centres_xy) > 0
    require(blocked.any() and not blocked.all())
    target = int(np.argmax(blocked == (geometry.random.random() < 0.5)))
    corners_xy = (
        centres_xy[[target, np.argmax(blocked != blocked[target])]] - geometry.cell_px / 2
    ) * scripted.scale_xy
    (x, y), (from_x, from_y) = corners_xy.round().astype(int).tolist()
    width, height = (geometry.cell_px * scripted.scale_xy).astype(int).tolist()
    redrawn = scripted.background.copy()
    redrawn[y : y + height, x : x + width] = scripted.background[from_y : from_y + height, from_x : from_x + width]
    require((cv2.absdiff(redrawn, scripted.background).max(2) > _CLEAR_GREYS).sum() > width * height / 4)
    scripted.redrawn = redrawn, scripted.ramp(geometry.moment(), 2)
    return scripted
