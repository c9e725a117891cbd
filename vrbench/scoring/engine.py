"""The loop that tracks a changing batch of videos: whichever have frames ready step together."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial

import torch
from torch import Tensor

from vrbench.errors import InputError, VideoError
from vrbench.kernels.frames import FrameBatch
from vrbench.scoring.clips import Clip, Observer, Track
from vrbench.scoring.lane import Lane
from vrbench.video.decoders import Decoders


class Engine:
    """With `readers`, decoding runs ahead in that pool. Without, it runs here, while the frames stay in cache."""

    def __init__(
        self, observer: Observer, decoders: Decoders, device: torch.device, readers: ThreadPoolExecutor | None = None
    ) -> None:
        self._observer, self._decoders, self._device, self._readers = observer, decoders, device, readers
        self._reads: dict[Lane, Future[Tensor] | None] = {}
        self._rows: list[Lane] = []  # in the observer's order; a lane joins once its first frame is read

    def __len__(self) -> int:
        return len(self._reads)

    def add(self, clip: Clip, outcome: Future[Track]) -> None:
        self._read_ahead(Lane(clip, outcome, self._decoders, self._device))

    def step(self) -> None:
        """Advance the videos that are ready, and settle the outcome of each that ends or fails."""
        runs = self._collect()
        tracked = set(self._rows)
        joining = [lane for lane in runs if lane not in tracked]
        if any(len(run) for lane, run in runs.items() if lane in tracked):
            self._note(self._rows, runs, self._observer.observe)
        if joining:
            self._rows += joining
            self._note(joining, runs, partial(self._observer.add, clips=[lane.clip for lane in joining]))
        ended = [lane for lane in runs if lane not in self._reads]
        for lane, track in zip(ended, self._observer.conclude([lane.ending() for lane in ended]), strict=True):
            lane.outcome.set_result(track)
            lane.close()
        staying = [row for row, lane in enumerate(self._rows) if lane in self._reads]
        if len(staying) < len(self._rows):
            self._observer.keep(torch.tensor(staying, dtype=torch.int64))
            self._rows = [self._rows[row] for row in staying]

    def abort(self, error: BaseException) -> None:
        """Fail every video in the engine with `error`."""
        wait([read for read in self._reads.values() if read and not read.cancel()])
        unsettled = [lane for lane in {*self._reads, *self._rows} if not lane.outcome.done()]
        for lane in unsettled:
            lane.outcome.set_exception(error)
        # Closing comes last: on a failed device it may raise, and nobody must be left waiting.
        for lane in unsettled:
            lane.close()
        self._reads.clear()

    def _read_ahead(self, lane: Lane) -> None:
        self._reads[lane] = self._readers.submit(lane.read) if self._readers else None

    def _collect(self) -> dict[Lane, Tensor]:
        # Waiting for half of the reads makes a step worth its launches, while the rest keep the decoders busy.
        unready = {read for read in self._reads.values() if read}
        while len(unready) > len(self._reads) // 2:
            unready = wait(unready, return_when=FIRST_COMPLETED).not_done
        runs = {}
        for lane, read in [(lane, read) for lane, read in self._reads.items() if read is None or read.done()]:
            try:
                runs[lane] = read.result() if read else lane.read()
            except Exception as error:  # whatever a decoder raises, it must cost only this video
                known = isinstance(error, InputError)
                lane.outcome.set_exception(error if known else VideoError(f"{lane.clip.path}: {error!r}"))
                lane.close()
            if lane.ended or lane not in runs:
                del self._reads[lane]
            else:
                self._read_ahead(lane)
        return runs

    def _note(
        self, lanes: list[Lane], runs: dict[Lane, Tensor], observe: Callable[[FrameBatch], dict[str, Tensor]]
    ) -> None:
        idle = torch.empty(0, dtype=torch.uint8, device=self._device)
        clips = [runs.get(lane, idle) for lane in lanes]
        notes = observe(FrameBatch.pack(clips, [lane.reader.format for lane in lanes]))
        # The one wait for the device in a step. It also ends all use of the runs, which other streams allocated.
        notes = {name: values.cpu() for name, values in notes.items()}
        for row, (lane, clip) in enumerate(zip(lanes, clips, strict=True)):
            lane.note(notes, row, len(clip))
