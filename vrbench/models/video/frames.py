"""A model's input picture, and its frames as a video or its image as a file."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from vrbench.errors import InputError
from vrbench.video.encode import write_video
from vrbench.video.pictures import read_image
from vrbench.video.reader import PyAvReader, first_frame, read_clip

# Low enough that compression adds little to a model's own artefacts.
CRF = 16


def input_picture(path: Path, aspect: float | None, *, from_video: bool = False) -> Image.Image:
    """In RGB, centred between black bars where `aspect` (width over height) asks for them. It is never resampled."""
    picture = Image.fromarray(first_frame(path).permute(1, 2, 0).numpy()) if from_video else read_image(path)
    if aspect is None:
        return picture
    width, height = picture.size
    padded = Image.new("RGB", (max(width, round(height * aspect)), max(height, round(width / aspect))))
    padded.paste(picture, ((padded.width - width) // 2, (padded.height - height) // 2))
    return padded


def write_frames(path: Path, frames: Iterable[Any], fps: float) -> None:
    """Each frame is a PIL image, or an RGB array or tensor: [H, W, 3] or [3, H, W], uint8 or floats from 0 to 1."""
    write_video(path, (_rgb(frame)[None] for frame in frames), fps=fps, crf=CRF)


def write_image(path: Path, image: Any) -> None:
    """In any of the forms of a frame."""
    Image.fromarray(_rgb(image).permute(1, 2, 0).cpu().numpy()).save(path)


def check_image(path: Path) -> None:
    """Saves it again as the PNG that its name says, whatever format a program wrote."""
    if not path.exists():
        raise InputError(f"{path} was not written")
    read_image(path).save(path)


def check_video(path: Path) -> None:
    """Decodes it to the end, since a file that is cut short may well open."""
    with closing(PyAvReader(path)) as reader:
        while len(read_clip(reader, 8)):
            pass


def _rgb(frame: Any) -> Tensor:
    """uint8 [3, H, W]."""
    if isinstance(frame, Image.Image):
        frame = frame.convert("RGB")
    pixels = frame.detach() if isinstance(frame, Tensor) else torch.from_numpy(np.array(frame))
    if pixels.ndim != 3 or 3 not in (pixels.shape[0], pixels.shape[2]):
        raise InputError(f"a frame must be [H, W, 3] or [3, H, W], not {list(pixels.shape)}")
    if pixels.is_floating_point():
        # The slack allows for a decoder's overshoot, and none for NaN or another scale.
        if not ((pixels > -0.25) & (pixels < 1.25)).all():
            raise InputError(f"float frames must be from 0 to 1, not {pixels.min():g} to {pixels.max():g}")
        pixels = (pixels.float().clamp(0, 1) * 255).round().to(torch.uint8)
    if pixels.dtype != torch.uint8:
        raise InputError(f"frames must be uint8 or float, not {pixels.dtype}")
    return pixels.permute(2, 0, 1) if pixels.shape[2] == 3 else pixels
