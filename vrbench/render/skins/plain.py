"""The plain skin: flat shapes in flat colours, for any game."""

from PIL import Image, ImageDraw

from vrbench.render.skin import Kind, Skin, SkinSpec

_SIDE_PX = 96
_SUPERSAMPLE = 4

_LOOKS: dict[Kind, tuple[str, tuple[int, int, int], str]] = {
    "floor": ("white", (250, 250, 250), "square"),
    "road": ("white", (250, 250, 250), "road"),
    "wall": ("dark gray", (62, 70, 86), "square"),
    "hazard": ("red", (222, 40, 48), "cross"),
    "player": ("blue", (28, 100, 236), "circle"),
    "goal": ("green", (32, 176, 80), "circle"),
    "box": ("orange", (244, 152, 28), "box"),
    "start": ("purple", (150, 80, 210), "square"),
    "outline": ("navy", (14, 36, 104), "outline"),
}
# Blocks stand on white, so they can't be white themselves.
_BLOCK_LOOKS: dict[Kind, tuple[str, tuple[int, int, int], str]] = {
    "floor": ("gray", (150, 150, 150), ""),
    "road": ("gray", (150, 150, 150), ""),
    "start": ("yellow", (244, 200, 40), ""),
}
_BLOCK_NOUNS: dict[Kind, str] = {"player": "ball", "outline": "outline"}


def block_phrase(kind: Kind, colour_name: str) -> str:
    """The words for an asset of a game that is drawn from colours alone."""
    return f"{colour_name} {_BLOCK_NOUNS.get(kind, 'cube')}"


def plain_skin(spec: SkinSpec) -> Skin:
    images, colours, phrases = {}, {}, {}
    for asset in spec.assets:
        colour_name, rgb, shape = (_LOOKS | _BLOCK_LOOKS if spec.colours_only else _LOOKS)[asset.kind]
        if spec.colours_only:
            colours[asset.name] = rgb
        else:
            images[asset.name] = _draw(asset.kind, rgb)
        if asset.phrase:
            phrase = block_phrase(asset.kind, colour_name) if spec.colours_only else f"{colour_name} {shape}"
            phrases[asset.phrase] = phrase
    return Skin("plain", images, colours, phrases)


def _draw(kind: Kind, rgb: tuple[int, int, int]) -> Image.Image:
    side = _SIDE_PX * _SUPERSAMPLE
    image = Image.new("RGBA", (side, side), (*rgb, 255 if kind in ("floor", "road", "wall") else 0))
    pen = ImageDraw.Draw(image)

    def inset(margin: float) -> tuple[float, float, float, float]:
        return side * margin, side * margin, side * (1 - margin) - 1, side * (1 - margin) - 1

    if kind in ("player", "goal"):
        pen.ellipse(inset(0.1), fill=rgb)
    elif kind == "floor":  # A faint grid lets a viewer count cells on an open field.
        pen.rectangle(inset(0), outline=(228, 230, 234), width=side // 48)
    elif kind == "hazard":
        left, top, right, bottom = inset(0.2)
        pen.line((left, top, right, bottom), fill=rgb, width=side // 6)
        pen.line((left, bottom, right, top), fill=rgb, width=side // 6)
    elif kind == "box":
        pen.rectangle(inset(0.125), fill=rgb, outline=(150, 84, 8), width=side // 16)
    elif kind in ("start", "outline"):
        pen.rectangle(inset(0.0625), fill=rgb)
    return image.reduce(_SUPERSAMPLE)
