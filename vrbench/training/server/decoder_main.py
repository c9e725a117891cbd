"""The server's decoder process, with no torch. Its arguments are a file of shared memory for the frames, and a socket.

A job is the number of image files, or 0 for one video, and then each file. The answer is JSON.
"""

import json
import mmap
import os
import resource
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from vrbench.errors import InputError
from vrbench.video import limits
from vrbench.video.frame_decoder import FrameDecoder
from vrbench.video.pictures import Pixels, open_picture, read_picture
from vrbench.workers.channel import Channel
from vrbench.workers.child import end_with_parent

# Beside the files: a codec's reference frames at the largest size.
WORKING_BYTES = 2 << 30


def _serve(channel: Channel, memory: Pixels) -> None:
    while True:
        count = int(channel.recv_bytes())
        files = [channel.recv_bytes() for _ in range(count or 1)]
        try:
            reply: object = {"shape": _fill(memory, _images(files) if count else _video(files.pop()))}
        except Exception as error:
            reply = {"error": str(error) if isinstance(error, InputError) else f"it can't be decoded: {error!r}"}
        files.clear()
        channel.send_bytes(json.dumps(reply).encode())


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


def _images(files: Iterable[bytearray]) -> Iterator[Pixels]:
    for index, file in enumerate(map(bytes, files)):
        with open_picture(file, name=f"frame {index}") as image:
            limits.check_size(Path(f"frame {index}"), *image.size)
        yield read_picture(file, name=f"frame {index}")


def _video(content: bytearray) -> Iterator[Pixels]:
    with os.fdopen(os.memfd_create("video"), "wb") as file:
        file.write(content)
        file.flush()
        path = Path(f"/proc/self/fd/{file.fileno()}")
        try:
            with closing(FrameDecoder(path)) as decoder, suppress(StopIteration):
                while True:
                    yield decoder.next_rgb()
        except InputError as error:
            raise InputError(str(error).replace(str(path), "the video")) from error


if __name__ == "__main__":
    end_with_parent()
    frames = np.frombuffer(mmap.mmap(int(sys.argv[1]), 0), np.uint8)
    with suppress(ValueError):  # The limit is lower already.
        resource.setrlimit(resource.RLIMIT_DATA, (most := WORKING_BYTES + len(frames), most))
    with suppress(EOFError, ConnectionError):  # The parent has ended.
        _serve(Channel(int(sys.argv[2])), frames)
    os._exit(0)
