"""The one reader of users' pictures: upright 8-bit pixels, whatever the mode, depth and EXIF rotation."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from vrbench.errors import InputError
from vrbench.video.limits import MAX_PICTURE_SIDE_PX

# Pillow picks a format by content, and some of its others start programs.
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF")

Pixels = NDArray[np.uint8]


def read_picture(source: Path | bytes, mode: Literal["RGB", "RGBA"] = "RGB", *, name: object = None) -> Pixels:
    """[H, W, 3 or 4]. RGB drops the alpha, as video models' loaders do. Errors call the picture `name`, or its path."""
    with open_picture(source, name=name) as image:
        ImageOps.exif_transpose(image, in_place=True)
        eight_bit = _high_bytes(image) if image.mode.startswith("I") else image
        # A palette's transparency can only be dropped by way of RGBA.
        whole = eight_bit.convert("RGBA") if "transparency" in eight_bit.info else eight_bit
        return np.array(whole if whole.mode == mode else whole.convert(mode))


def read_image(source: Path | bytes, mode: Literal["RGB", "RGBA"] = "RGB", *, name: object = None) -> Image.Image:
    """The same, for Pillow."""
    return Image.fromarray(read_picture(source, mode, name=name))


def png_of(pixels: Pixels) -> bytes:
    Image.fromarray(pixels).save(content := BytesIO(), "PNG")
    return content.getvalue()


def is_ordinary(path: Path) -> bool:
    """Whether any reader would give the same pixels: an upright PNG or JPEG, in neither 16-bit grey nor CMYK."""
    with open_picture(path) as image:
        upright = image.getexif().get(ExifTags.Base.Orientation, 1) in (0, 1)
        return upright and image.format in ("PNG", "JPEG") and not image.mode.startswith(("I", "CMYK"))


@contextmanager
def open_picture(source: Path | bytes, *, name: object = None) -> Iterator[Image.Image]:
    """As stored, with only its header read and within the limit. Damage found in the block is an InputError too."""
    refusal = f"{name or (source if isinstance(source, Path) else 'an image')} can't be read as a picture"
    too_large = f"over the limit of {MAX_PICTURE_SIDE_PX} px a side"
    if isinstance(source, Path) and source.exists() and not source.is_file():  # Opening a pipe waits for ever.
        raise InputError(f"{refusal}: it is not a regular file")
    try:
        # Pillow warns of pictures that are over our limit anyway.
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(source if isinstance(source, Path) else BytesIO(source), formats=FORMATS)
        with image:
            if max(image.size) > MAX_PICTURE_SIDE_PX:
                raise InputError(f"{refusal}: {image.width}x{image.height} is {too_large}")
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{refusal}: it is {too_large}") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{refusal}: it is not a PNG, JPEG or WebP file, or its header is damaged") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"{refusal}: {getattr(error, 'strerror', None) or error}") from error


def _high_bytes(image: Image.Image) -> Image.Image:
    """Of 16-bit grey, which Pillow would clip to white."""
    levels = np.asarray(image)
    grey = Image.fromarray((levels.clip(0, 65535) >> 8).astype(np.uint8))
    if (clear := image.info.get("transparency")) is not None:
        grey.putalpha(Image.fromarray(levels != clear))
    return grey
