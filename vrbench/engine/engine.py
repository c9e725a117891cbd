"""The loop that tracks a changing batch of videos: whichever have frames ready step together."""

from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

import torch
from torch import Tensor

from vrbench.engine.decode_threads import DecodeQueue, DecodeThreads
from vrbench.engine.observers.observer import Observer
from vrbench.engine.open_video import OpenVideo
from vrbench.engine.stages import timed
from vrbench.engine.transfers import read_back
from vrbench.engine.videos import Notes, Video
from vrbench.errors import InputError, VideoError
from vrbench.kernels.devices import is_out_of_memory, require_working
from vrbench.kernels.frames import COUNT, FrameBatch
from vrbench.video.decoders import Decoders

Work = tuple[Video, Future[Notes]]
Runs = dict[OpenVideo, Tensor]


class Engine:
    """With `readers`, decoding runs ahead, in their queues. Without, it runs here, while the frames stay in cache."""

    def __init__(
        self, observer: Observer, decoders: Decoders, device: torch.device, readers: DecodeThreads | None = None
    ) -> None:
        self._observer, self.decoders, self.device, self._readers = observer, decoders, device, readers
        self._unended: dict[OpenVideo, DecodeQueue | None] = {}
        self._reads: dict[OpenVideo, Future[Tensor]] = {}
        self._ready: SimpleQueue[OpenVideo] = SimpleQueue()
        self._rows: list[OpenVideo] = []  # in the observer's order; a video joins once its first run is read

    def __len__(self) -> int:
        return len(self._unended)

    def frame_bytes(self) -> list[int | None]:
        return [video.frame_bytes for video in self._unended]

    def add(self, video: Video, outcome: Future[Notes]) -> None:
        queue = self._readers.choose(resizes=video.resize_to is not None) if self._readers else None
        decoders = queue.decoders if queue else self.decoders
        opened = OpenVideo(video, outcome, decoders, self.device, reads_ahead=bool(queue))
        self._unended[opened] = queue
        self._read_ahead(opened)

    def step(self) -> None:
        """Advance the videos that are ready, and settle the outcome of each that ends or fails."""
        runs = self._collect()
        with timed("tracking"):
            self._track(runs)
        for video in [video for video in runs if video not in self._reads and video.ended]:
            notes = video.notes()
            video.close()
            del self._unended[video]
            video.outcome.set_result(notes)
        staying = [row for row, video in enumerate(self._rows) if video in self._unended]
        if len(staying) < len(self._rows):
            self._observer.keep(torch.tensor(staying, dtype=torch.int64))
            self._rows = [self._rows[row] for row in staying]

    def withdraw(self) -> list[Work]:
        """Give up the videos that have no outcome yet. The engine can't be used again."""
        wait([read for read in self._reads.values() if not read.cancel()])
        unsettled = [video for video in dict.fromkeys([*self._rows, *self._unended]) if not video.outcome.done()]
        self._unended, self._reads, self._rows = {}, {}, []
        for video in unsettled:
            with suppress(Exception):  # On a failed device closing may raise, and nobody must be left waiting.
                video.close()
        return [(video.video, video.outcome) for video in unsettled]

    def _read_ahead(self, video: OpenVideo) -> None:
        if queue := self._unended[video]:
            self._reads[video] = read = queue.submit(video.read)
            read.add_done_callback(lambda _: self._ready.put(video))

    def _collect(self) -> Runs:
        ready = list(self._unended)
        if self._readers:
            # Waiting for half of the reads makes a step worth its launches, while the rest keep the decoders busy.
            ready = [self._ready.get() for _ in range((len(self._reads) + 1) // 2)]
            ready += [self._ready.get() for _ in range(self._ready.qsize())]
        runs = {}
        for video in ready:
            try:
                runs[video] = self._reads.pop(video).result() if self._readers else video.read()
            except Exception as error:  # whatever a decoder raises, it must cost only this video
                if is_out_of_memory(error):
                    raise
                if not isinstance(error, InputError):
                    require_working(self.device)
                video.outcome.set_exception(video_error(video.video.path, error))
                video.close()
                del self._unended[video]
            else:
                if not video.ended:
                    self._read_ahead(video)
        return runs

    def _track(self, runs: Runs) -> None:
        old, tracked = len(self._rows), set(self._rows)
        self._rows += [video for video in runs if video not in tracked]
        if not (data := [runs[video] for video in self._rows if video in runs and runs[video].shape[0]]):
            return
        # A video that joins gives its first frame to `add`, and the rest of its run to `observe`.
        first, later, offset = [], [], 0
        for row, video in enumerate(self._rows):
            form, count, joins = video.reader.format, runs[video].shape[0] if video in runs else 0, int(row >= old)
            if joins:
                first.append(form.layout_row(offset, 1))
            later.append(form.layout_row(offset + joins * form.frame_bytes if count > joins else 0, count - joins))
            offset += count * form.frame_bytes
        pixels, length = _flat(data), max(row[COUNT] for row in later)
        noted, tables = [], []
        if first:
            noted.append((self._rows[old:], first))
            inputs = [video.tracker_input for video in self._rows[old:]]
            tables.append(self._observer.add(FrameBatch.over(pixels, first, 1), inputs))
        if length:
            noted.append((self._rows, later))
            tables.append(self._observer.observe(FrameBatch.over(pixels, later, length)))
        # The engine's own wait in a step. It also ends all use of the runs, which other streams allocated.
        for (videos, layout), notes in zip(noted, read_back(tables, self.device), strict=True):
            for row, video in enumerate(videos):
                if count := layout[row][COUNT]:
                    video.note(notes, row, count)


def _flat(runs: list[Tensor]) -> Tensor:
    if len(runs) == 1:
        return runs[0].view(-1)
    alike = len({run.shape[1] for run in runs}) == 1
    return torch.cat(runs).view(-1) if alike else torch.cat([run.view(-1) for run in runs])


def video_error(path: Path, error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    cause = "memory ran out, even with no other video in its batch" if is_out_of_memory(error) else repr(error)
    return VideoError(f"{path}: {cause}")
