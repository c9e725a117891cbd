"""Named colours, and how different two colours look."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageColor

_HEX = {
    "red": "#e5383b", "orange": "#f9842c", "yellow": "#ffd93d", "golden": "#f7b928", "lime": "#a3e036",
    "green": "#3cb454", "dark green": "#27693f", "light green": "#a9d77c", "mint": "#a6ecd0", "teal": "#17a398",
    "cyan": "#3fdcf0", "pale blue": "#d3ecf8", "light blue": "#7dbbea", "steel blue": "#4a8fcf",
    "blue": "#2f74ea", "navy": "#1f2c5c",
    "dark teal": "#124248", "purple": "#9152e0", "dark purple": "#40305f", "lavender": "#cdbdf0",
    "magenta": "#e83fb8", "pink": "#ff8fb8", "pale pink": "#fcdde6", "brown": "#99623a", "dark brown": "#5c3a29",
    "tan": "#d3a56d", "beige": "#efd9a4", "cream": "#fbf1d9", "rust": "#b9583a", "white": "#f7f8fc",
    "light gray": "#c9cbd3", "gray": "#8a8f9c", "slate": "#56627c", "charcoal": "#35343f", "black": "#1d1a28",
}  # fmt: skip
NAMED = {name: np.array(ImageColor.getrgb(code), np.float32) / 255 for name, code in _HEX.items()}
WHITE, INK = NAMED["white"], NAMED["black"]

_XYZ_OVER_WHITE = np.array([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0178, 0.1095, 0.8727]])


def lighter(rgb: np.ndarray, amount: float) -> np.ndarray:
    return rgb + (1 - rgb) * amount


def darker(rgb: np.ndarray, amount: float) -> np.ndarray:
    """Toward a cool ink: shadows mixed with pure black look muddy."""
    return rgb + (INK * 0.8 - rgb) * amount


def lab(rgb: ArrayLike) -> np.ndarray:
    """CIELAB [..., 3] of sRGB [..., 3] in 0..1."""
    rgb = np.clip(rgb, 0, 1)
    xyz = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92) @ _XYZ_OVER_WHITE.T
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], -1)


def difference(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """CIE76 ΔE [...] between sRGB colours [..., 3]: 2 is just noticeable, and black to white is 100."""
    return np.linalg.norm(lab(first) - lab(second), axis=-1)


def nearest_name(rgb: ArrayLike) -> str:
    return list(NAMED)[difference(list(NAMED.values()), rgb).argmin()]


def mean_colour(image: Image.Image) -> np.ndarray:
    """RGB in 0..1 of what is visible of an RGBA picture."""
    rgba = np.asarray(image).reshape(-1, 4) / 255
    return rgba[:, 3] @ rgba[:, :3] / max(rgba[:, 3].sum(), 1e-6)


def as_bytes(rgb: np.ndarray) -> tuple[int, int, int]:
    red, green, blue = (np.clip(rgb, 0, 1) * 255).round().astype(int).tolist()
    return red, green, blue
