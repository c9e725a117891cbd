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
from vrbench.video.animations import is_webp
from vrbench.video.container import open_video, reporting
from vrbench.video.frame_decoder import frames_at

GONE = "This video is gone from where it was scored. If it has moved, build the report again with videos=DIR."
UNLINKED = "This disk allows no link to the videos. Build the report again with bundle_videos=true."
STILL_PX = 640
STEADY_FRAMES = 0.25  # How far a frame may lie from its place at the mean rate.
ENOUGH_ORDINARY = 50
# What browsers agree on: 8-bit 4:2:0 H.264 in MP4.
_H264_PROFILES = ("Baseline", "Constrained Baseline", "Main", "High")


class Playback:
    """For the videos of one folder, which stay where they are, or are at `url`. `lines`: the answers are drawn lines.

    Reading a file's times takes milliseconds, which is too long for 100,000. So once `ENOUGH_ORDINARY` videos of one
    model, suffix, size, length and rate have all needed nothing, the rest of that kind are not opened.
    """

    def __init__(self, folder: Path | None, url: str | None, data: SiteData, *, lines: bool = False) -> None:
        self._folder, self._url, self._data, self._lines = folder, url, data, lines
        self._ordinary, self._unusual = Counter[Hashable](), set[Hashable]()

    def fields(self, result: VideoResult, still_name: str) -> dict[str, Any]:
        """Those that apply of `url`, `frame_seconds`, `still` and `form`; or a still's `image`; or `absent`."""
        path = f"{self._folder}/{result.video}"
        is_here = self._folder is not None and os.access(path, os.F_OK)
        if not (is_here or self._data.sharing.videos_url):
            return {"absent": GONE}
        if self._url is None:
            return {"absent": UNLINKED}
        link = {"url": self._url + quote(os.fsencode(str(result.video)))}
        file = Path(path)
        if file.suffix.lower() in PICTURE_SUFFIXES and (is_still(file) if is_here else result.frames == 1):
            return {"image": link["url"]}
        kind = result.model, file.suffix, result.width, result.height, result.frames, result.fps
        if not is_here or (kind not in self._unusual and self._ordinary[kind] >= ENOUGH_ORDINARY):
            return link
        try:
            if self._lines and is_still(file):
                self._data.put(still_name, still_of(file, lines=True))
                return {"image": still_name}
            if "form" in (found := examine(file, result.fps)):
                self._data.put(still_name, still_of(file, lines=self._lines))
                found["still"] = still_name
        except InputError:  # It has changed since it was scored, and the page says what the browser makes of it.
            return link
        if found:
            self._unusual.add(kind)
        self._ordinary[kind] += not found
        return {name: value for name, value in (link | found).items() if value is not None}


def examine(path: Path, fps: float | None) -> dict[str, Any]:
    """Nothing, if every browser plays it and its rate is steady. `url` is None if none does."""
    if path.is_dir():
        return {"url": None, "form": "a folder of frames"}
    if is_webp(path):
        return {"url": None, "form": "an animated WebP"}
    # No decoder is allowed, or FFmpeg would decode frames only to learn their format.
    with open_video(path, codec_whitelist="none") as (container, stream), reporting(path, "it is damaged"):
        codec, profile, form = stream.codec_context.codec.canonical_name, stream.profile, container.format.name
        packets = (packet for packet in container.demux(stream) if not packet.is_discard)
        seconds = np.sort([each.pts for each in packets if each.pts is not None]) * float(stream.time_base or 0)
    if form == "gif":
        return {"url": None, "form": "a GIF"}
    found: dict[str, Any] = {}
    if "mp4" not in form or codec != "h264" or profile not in _H264_PROFILES:
        found["form"] = " ".join(filter(None, (codec, profile and f"({profile})", "in", path.suffix.lower())))
    if fps and (np.abs(seconds * fps - np.arange(len(seconds))) > STEADY_FRAMES).any():
        found["frame_seconds"] = seconds.round(4).tolist()
    return found


def still_of(path: Path, *, lines: bool) -> bytes:
    """A JPEG of the first frame, or with `lines` of the frame that was judged."""
    if lines:
        from vrbench.referee.lines import last_steady_frame  # It loads OpenCV, which most reports do without.

        pixels = last_steady_frame(path).pixels
    else:
        (pixels,) = frames_at(path, [0])
    picture, file = Image.fromarray(pixels), BytesIO()
    picture.thumbnail((STILL_PX, STILL_PX))
    picture.save(file, "JPEG", quality=85)
    return file.getvalue()
