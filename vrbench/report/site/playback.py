"""What a browser needs to show a scored video: its frames' times, and a still in case it can't be played."""

import os
from collections import Counter
from collections.abc import Hashable
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from PIL import Image

from vrbench.errors import InputError
from vrbench.levels.folders import PICTURE_SUFFIXES, is_still
from vrbench.records.results import VideoResult
from vrbench.report.site.site_data import SiteData
from vrbench.video.container import open_video, reporting
from vrbench.video.webp import is_webp

STILL_PX = 640
STEADY_FRAMES = 0.25  # How far a frame may lie from its place at the mean rate.
ENOUGH_ORDINARY = 50
# What browsers agree on: 8-bit 4:2:0 H.264 in MP4.
_H264_PROFILES = ("Baseline", "Constrained Baseline", "Main", "High")


class Playback:
    """For the videos of one folder. With `lines`, a still is of the frame that was judged.

    Reading a file's times takes milliseconds, which is too long for 100,000. So once `ENOUGH_ORDINARY` videos of one
    model, suffix, size, length and rate have all needed nothing, the rest of that kind are not opened.
    """

    def __init__(self, folder: str, data: SiteData, *, lines: bool = False) -> None:
        self._lines = lines
        self._folder, self._folder_url, self._data = folder, data.link(folder), data
        self._ordinary, self._unusual = Counter[Hashable](), set[Hashable]()

    def fields(self, result: VideoResult, still_name: str) -> dict[str, Any]:
        """Those that apply of `url`, `frame_seconds`, `still` and `form`; or for a still answer, `image`.

        A video whose row is an error is never opened: it may be one that crashes decoders.
        """
        path = f"{self._folder}/{result.video}"
        if result.status != "ok" or not result.video or not os.access(path, os.F_OK):
            return {}
        link = {"url": f"{self._folder_url}/{quote(os.fsencode(result.video))}"}
        if is_still(Path(path)) and Path(path).suffix.lower() in PICTURE_SUFFIXES:
            return {"image": link["url"]}
        kind = result.model, Path(result.video).suffix, result.width, result.height, result.frames, result.fps
        if kind not in self._unusual and self._ordinary[kind] >= ENOUGH_ORDINARY:
            return link
        try:
            found = self._examine(Path(path), result.fps, still_name)
        except InputError:  # It has changed since it was scored, and the page says what the browser makes of it.
            return link
        if found:
            self._unusual.add(kind)
        self._ordinary[kind] += not found
        return {name: value for name, value in (link | found).items() if value is not None}

    def _examine(self, path: Path, fps: float | None, still_name: str) -> dict[str, Any]:
        if self._lines and is_still(path):
            return {"url": None, "image": self._still(path, still_name)}
        if path.is_dir():
            return {"url": None, "form": "a folder of frames", "still": self._still(path, still_name)}
        if is_webp(path):
            return {"url": None, "form": "an animated WebP", "still": self._still(path, still_name)}
        # No decoder is allowed, or FFmpeg would decode frames only to learn their format.
        with open_video(path, codec_whitelist="none") as (container, stream), reporting(path, "it is damaged"):
            codec, profile, form = stream.codec_context.codec.canonical_name, stream.profile, container.format.name
            packets = (packet for packet in container.demux(stream) if not packet.is_discard)
            seconds = np.sort([each.pts for each in packets if each.pts is not None]) * float(stream.time_base or 0)
        if form == "gif":
            return {"url": None, "form": "a GIF", "still": self._still(path, still_name)}
        found: dict[str, Any] = {}
        if "mp4" not in form or codec != "h264" or profile not in _H264_PROFILES:
            name = " ".join(filter(None, (codec, profile and f"({profile})", "in", path.suffix.lower())))
            found |= {"form": name, "still": self._still(path, still_name)}
        if fps and (np.abs(seconds * fps - np.arange(len(seconds))) > STEADY_FRAMES).any():
            found["frame_seconds"] = seconds.round(4).tolist()
        return found

    def _still(self, path: Path, name: str) -> str:
        # These load OpenCV or torch, which most reports do without.
        if self._lines:
            from vrbench.referee.lines import last_steady_frame

            pixels = last_steady_frame(path).pixels
        else:
            from vrbench.video.pyav_reader import first_frame

            pixels = first_frame(path).permute(1, 2, 0).numpy()
        picture, file = Image.fromarray(pixels), BytesIO()
        picture.thumbnail((STILL_PX, STILL_PX))
        picture.save(file, "JPEG", quality=85)
        self._data.put(name, file.getvalue())
        return name
