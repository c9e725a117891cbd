"""Small real video files, sound and damaged, and a way to read one whole."""

from contextlib import closing
from fractions import Fraction

import av
import torch

from vrbench.kernels.frames import to_rgb
from vrbench.video.reader import read_clip


def moving_square(count=20, width=96, height=64):
    """uint8 [T, 3, H, W]: a red square that crosses a coloured gradient."""
    clip = torch.empty(count, 3, height, width, dtype=torch.uint8)
    clip[:, 0] = torch.linspace(20, 120, width)
    clip[:, 1] = torch.linspace(230, 90, height)[:, None]
    clip[:, 2] = 60
    for index, frame in enumerate(clip):
        left = 2 * index % (width - 16)
        frame[:, 8:24, left : left + 16] = torch.tensor([220, 30, 30])[:, None, None]
    return clip


def encode(
    path,
    clip,
    codec="libx264",
    pixel_format="yuv420p",
    options=None,
    convert=None,
    rotation=0,
    mirrored=False,
    first_pts=0,
):
    """Write RGB [T, 3, H, W] in any format. `convert` holds arguments of `VideoFrame.reformat`."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 24, options or {})
        stream.height, stream.width = clip.shape[2:]
        stream.pix_fmt = pixel_format
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for index, rgb in enumerate(clip.permute(0, 2, 3, 1).contiguous().numpy(), first_pts):
            frame = av.VideoFrame.from_ndarray(rgb, format="rgb24").reformat(format=pixel_format, **(convert or {}))
            frame.pts, frame.time_base = index, Fraction(1, 24)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def packet_spans(path):
    """The offset and size in the file of each video packet."""
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def read_all(reader, chunk=7):
    """Every frame, uint8 [T, frame_bytes] on the CPU. Closes the reader."""
    with closing(reader):
        clips = [read_clip(reader, chunk)]
        while len(clips[-1]) == chunk:
            clips.append(read_clip(reader, chunk))
        return torch.cat(clips).cpu()


def read_rgb(reader):
    return to_rgb(read_all(reader), reader.format)
