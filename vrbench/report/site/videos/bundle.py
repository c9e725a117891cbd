"""Videos copied into the site, each as steady H.264 in MP4 with exactly the frames that were judged.

A bundled MP4 keeps whatever metadata its maker wrote.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import av
import numpy as np

from vrbench.errors import InputError
from vrbench.levels.folders import PICTURE_SUFFIXES, SITE_MEDIA, is_still
from vrbench.records.results import VideoResult
from vrbench.report.site.site_data import SiteData
from vrbench.report.site.videos.playback import GONE, examine, still_of
from vrbench.video.encode import write_i420_video
from vrbench.video.frame_decoder import FrameDecoder

_MOST_THREADS = 8


def bundle(results: Sequence[VideoResult], folder: Path | None, data: SiteData) -> dict[str | None, dict[str, Any]]:
    """By video, its `url`, `image` or `absent`.

    A copy is named after what was scored, so a rebuild keeps it, even where the original is gone.
    """
    names = {result.video: _name(result, folder) for result in results}
    distinct = {names[result.video]: result for result in results}
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        fields = dict(
            zip(distinct, pool.map(lambda name: _add(name, distinct[name], folder, data), distinct), strict=True)
        )
    finally:
        pool.shutdown(cancel_futures=True)
    return {video: fields[name] for video, name in names.items()}


def _name(result: VideoResult, folder: Path | None) -> str:
    stamp: object = (result.content or "").partition("-")[0] or result.key
    if not stamp:
        stamp = result.video
        with suppress(OSError):
            status = Path(f"{folder}/{result.video}").stat()
            stamp = result.model, result.video, status.st_size, status.st_mtime_ns
    return f"{SITE_MEDIA}/{hashlib.sha256(ascii(stamp).encode()).hexdigest()[:20]}"


def _add(stem: str, result: VideoResult, folder: Path | None, data: SiteData) -> dict[str, Any]:
    for suffix in (".mp4", *PICTURE_SUFFIXES):
        if data.keep(stem + suffix):
            return {"url" if suffix == ".mp4" else "image": stem + suffix}
    if not (folder and os.access(path := folder / str(result.video), os.R_OK)):
        return {"absent": GONE}
    try:
        if is_still(path) and path.suffix.lower() in PICTURE_SUFFIXES:
            return {"image": data.copy(stem + path.suffix.lower(), path)}
        if is_still(path):
            data.put(f"{stem}.jpg", still_of(path, lines=True))
            return {"image": f"{stem}.jpg"}
        if not examine(path, result.fps):
            return {"url": data.copy(f"{stem}.mp4", path)}
        with closing(FrameDecoder(path)) as decoder, data.draft(f"{stem}.mp4") as draft:
            write_i420_video(draft, _frames(decoder), fps=result.fps or decoder.fps)
    except (InputError, av.FFmpegError) as error:
        if isinstance(error, OSError):  # A full disk is no fault of the video's.
            raise
        return {"absent": f"This video could not be bundled: {data.private.from_message(str(error))}"}
    return {"url": f"{stem}.mp4"}


def _frames(decoder: FrameDecoder) -> Iterator[np.ndarray]:
    """H.264 has no odd 4:2:0 sizes, so an odd edge is repeated."""
    with suppress(StopIteration):
        while True:
            rgb = decoder.next_rgb()
            even = np.pad(rgb, ((0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)), "edge")
            yield av.VideoFrame.from_ndarray(even, "rgb24").reformat(format="yuv420p", threads=1).to_ndarray()
