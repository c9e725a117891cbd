"""What the server's decoder processes run. It imports no torch."""

import mmap
import os
import resource
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import numpy as np

from vrbench.errors import InputError
from vrbench.video import limits
from vrbench.video.frame_decoder import FrameDecoder
from vrbench.video.pictures import Pixels, open_picture, read_picture

# Beside the files: a codec's reference frames at the largest size.
WORKING_BYTES = 2 << 30


def decode_into(file: int, source: Pixels | list[bytes]) -> list[int]:
    """Put the frames of a video's bytes, or of image files, in the shared memory `file`. Gives their shape."""
    try:
        return _fill(_mapped(file), _images(source) if isinstance(source, list) else _video(source))
    except Exception as error:
        raise InputError(str(error) if isinstance(error, InputError) else f"it can't be decoded: {error!r}") from None


@cache
def _mapped(file: int) -> Pixels:
    """It also limits this process's own memory, of which shared memory is no part."""
    memory = np.frombuffer(mmap.mmap(file, 0), np.uint8)
    with suppress(ValueError):  # The limit is lower already.
        resource.setrlimit(resource.RLIMIT_DATA, (most := WORKING_BYTES + len(memory), most))
    return memory


def _fill(memory: Pixels, frames: Iterable[Pixels]) -> list[int]:
    count, shape = 0, None
    for count, frame in enumerate(frames, start=1):
        if frame.shape != (shape := shape or frame.shape):
            raise InputError(f"its size changes at frame {count - 1}")
        if count * frame.size > len(memory):
            raise InputError(f"decoded, it is over the limit of {len(memory):,} bytes, a quarter of memory_gb")
        limits.check_length(Path("the video"), count)
        memory[(count - 1) * frame.size : count * frame.size] = frame.ravel()
    return [count, *(shape or ())]


def _images(files: Iterable[bytes]) -> Iterator[Pixels]:
    for index, file in enumerate(files):
        with open_picture(file, name=f"frame {index}") as image:
            limits.check_size(Path(f"frame {index}"), *image.size)
        yield read_picture(file, name=f"frame {index}")


def _video(content: Pixels) -> Iterator[Pixels]:
    with os.fdopen(os.memfd_create("video"), "wb") as file:
        file.write(content.data)
        file.flush()
        path = Path(f"/proc/self/fd/{file.fileno()}")
        try:
            with closing(FrameDecoder(path)) as decoder, suppress(StopIteration):
                while True:
                    yield decoder.next_rgb()
        except InputError as error:
            raise InputError(str(error).replace(str(path), "the video")) from error
