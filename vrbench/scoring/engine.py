"""The loop that tracks a changing batch of videos: whichever have frames ready step together."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from functools import partial

import torch
from torch import Tensor

from vrbench.errors import InputError
from vrbench.kernels.frames import FrameBatch
from vrbench.scoring.clips import Clip, Observer, Track
from vrbench.scoring.failures import is_out_of_memory, require_working, video_error
from vrbench.scoring.lane import Lane
from vrbench.scoring.stages import stage
from vrbench.video.decode_threads import DecodeThreads, Side
from vrbench.video.decoders import Decoders

Work = tuple[Clip, Future[Track]]


class Engine:
    """With `readers`, decoding runs ahead in their threads. Without, it runs here, while the frames stay in cache."""

    def __init__(
        self, observer: Observer, decoders: Decoders, device: torch.device, readers: DecodeThreads | None = None
    ) -> None:
        self._observer, self._decoders, self.device, self._readers = observer, decoders, device, readers
        self._reads: dict[Lane, Future[Tensor] | None] = {}
        self._sides: dict[Lane, Side | None] = {}
        self._rows: list[Lane] = []  # in the observer's order; a lane joins once its first frame is read

    def __len__(self) -> int:
        return len(self._reads)

    def frame_bytes(self) -> list[int | None]:
        return [lane.frame_bytes for lane in self._reads]

    def add(self, clip: Clip, outcome: Future[Track]) -> None:
        side = self._readers.choose(needs_cpu=clip.resize_to is not None) if self._readers else None
        lane = Lane(clip, outcome, side.decoders if side else self._decoders, self.device, reads_ahead=bool(side))
        self._sides[lane] = side
        self._read_ahead(lane)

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
        with stage("concluding"):
            tracks = self._observer.conclude([lane.ending() for lane in ended])
        for lane, track in zip(ended, tracks, strict=True):
            lane.outcome.set_result(track)
            lane.close()
        staying = [row for row, lane in enumerate(self._rows) if lane in self._reads]
        if len(staying) < len(self._rows):
            self._observer.keep(torch.tensor(staying, dtype=torch.int64))
            self._rows = [self._rows[row] for row in staying]

    def withdraw(self) -> list[Work]:
        """Give up the videos that have no outcome yet. The engine can't be used again."""
        wait([read for read in self._reads.values() if read and not read.cancel()])
        unsettled = [lane for lane in dict.fromkeys([*self._rows, *self._reads]) if not lane.outcome.done()]
        self._reads, self._sides, self._rows = {}, {}, []
        for lane in unsettled:
            with suppress(Exception):  # On a failed device closing may raise, and nobody must be left waiting.
                lane.close()
        return [(lane.clip, lane.outcome) for lane in unsettled]

    def _read_ahead(self, lane: Lane) -> None:
        side = self._sides[lane]
        self._reads[lane] = side.submit(lane.read) if side else None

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
                if is_out_of_memory(error):
                    raise
                if not isinstance(error, InputError):
                    require_working(self.device)
                lane.outcome.set_exception(video_error(lane.clip.path, error))
                lane.close()
            if lane.ended or lane not in runs:
                del self._reads[lane], self._sides[lane]
            else:
                self._read_ahead(lane)
        return runs

    def _note(
        self, lanes: list[Lane], runs: dict[Lane, Tensor], observe: Callable[[FrameBatch], dict[str, Tensor]]
    ) -> None:
        idle = torch.empty(0, dtype=torch.uint8, device=self.device)
        clips = [runs.get(lane, idle) for lane in lanes]
        with stage("tracking"):
            notes = observe(FrameBatch.pack(clips, [lane.reader.format for lane in lanes]))
            # The one wait for the device in a step. It also ends all use of the runs, which other streams allocated.
            notes = {name: values.cpu() for name, values in notes.items()}
            for row, (lane, clip) in enumerate(zip(lanes, clips, strict=True)):
                lane.note(notes, row, len(clip))
