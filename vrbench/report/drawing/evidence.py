"""A picture and an annotated video for each verdict, written while scoring goes on."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event, Semaphore
from typing import Self

import numpy as np
import torch
from PIL import Image

from vrbench.kernels.frames import to_rgb
from vrbench.records.files import write_atomically
from vrbench.report.drawing.annotation import BANNER_PX, INK, MARGIN_PX, Annotator, Pixels, banner
from vrbench.report.drawing.line_evidence import write_line_evidence
from vrbench.scoring.pipeline.tasks import Track
from vrbench.scoring.scorer import Scored
from vrbench.video.encode import write_video
from vrbench.video.reader import read_clip
from vrbench.video.resized import ResizedReader

WIDTH_PX, MAX_HEIGHT_PX = 560, 1000
RUN_FRAMES = 8


class EvidenceWriter:
    """Use it in a `with` block, whose end waits for the files. `failures` then maps a video's name to the cause."""

    def __init__(self, folder: Path, workers: int) -> None:
        self.failures: dict[str, str] = {}
        self._folder, self._threads = folder, ThreadPoolExecutor(workers, "vrbench-evidence")
        self._room, self._stop = Semaphore(4 * workers), Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            self._threads.shutdown(wait=error is None, cancel_futures=error is not None)
        finally:
            self._stop.set()
            self._threads.shutdown(cancel_futures=True)

    def add(self, scored: Scored) -> None:
        """Waits if drawing has fallen behind, so that tracks don't pile up."""
        if scored.track and scored.pairing.video and scored.result.video:
            self._room.acquire()
            self._threads.submit(self._write, scored.pairing.video, scored.result.video, scored.track)

    def _write(self, video: Path, name: str, track: Track) -> None:
        try:
            if track.line:
                write_line_evidence(video, name, track, self._folder)
            else:
                write_evidence(video, name, track, self._folder, self._stop)
        except Exception as error:  # whatever drawing raises, it must not cost a result
            self.failures[name] = str(error) or repr(error)
        finally:
            self._room.release()


def write_evidence(video: Path, name: str, track: Track, folder: Path, stop: Event) -> None:
    """<name>.mp4, and <name>.png: the whole path on the first frame, beside the first failing frame or the last."""
    assert track.verdict and track.replay
    height = min(2 * max(round(WIDTH_PX * track.facts.height / track.facts.width / 2), 1), MAX_HEIGHT_PX)
    annotator = Annotator(track.verdict, track.replay, (WIDTH_PX, height))
    strip, stills = np.asarray(banner(track.verdict, name, WIDTH_PX)), []

    def annotated() -> Iterator[torch.Tensor]:
        for index, frame in enumerate(_frames(video, height)):
            if stop.is_set():
                raise InterruptedError
            panel = annotator.panel(frame, index, index)
            if index == 0:
                stills.append(annotator.panel(frame, 0, annotator.last))
            if index == annotator.turning_point:
                stills.append(panel)
            yield torch.from_numpy(np.concatenate([strip, np.asarray(panel)])).permute(2, 0, 1)[None]

    write_video(folder / f"{name}.mp4", annotated(), fps=track.facts.fps)
    picture = Image.new("RGB", (2 * WIDTH_PX + MARGIN_PX, BANNER_PX + stills[0].height), INK)
    picture.paste(banner(track.verdict, name, picture.width))
    for column, still in enumerate(stills):
        picture.paste(still, (column * (WIDTH_PX + MARGIN_PX), BANNER_PX))
    with write_atomically(folder / f"{name}.png") as partial:
        picture.save(partial, compress_level=3)


def _frames(video: Path, height: int) -> Iterator[Pixels]:
    with closing(ResizedReader(video, WIDTH_PX, height)) as reader:
        while len(run := read_clip(reader, RUN_FRAMES)):
            for planes in to_rgb(run, reader.format).numpy():
                yield np.dstack(list(planes))
