"""How far one rank has come in its stream, whatever the number of workers that draw from it.

With K workers, each takes every Kth position. A list of K `cursors`, one for each worker, says what comes next.
"""

from collections.abc import Iterator, Sequence

from vrbench.errors import require_range
from vrbench.training.shared_table import SharedTable

MAX_WORKERS = 128


class Positions:
    """Row K of the table has each of K workers' next position, or 0. A worker writes only its own, so none waits."""

    def __init__(self) -> None:
        self._table, self._loads = SharedTable(MAX_WORKERS + 1, MAX_WORKERS), SharedTable(1, 1)

    def walk(self, worker: int, workers: int) -> Iterator[int]:
        """Without end, from where the last walk ended."""
        position, loads = self.cursors(workers)[worker], int(self._loads.cells[0, 0])
        while True:
            # A worker that is still filling an old queue must not undo a load.
            if loads == self._loads.cells[0, 0]:
                self._table.cells[workers, worker] = position + workers + 1
            yield position
            position += workers

    def cursors(self, workers: int | None = None) -> list[int]:
        """By default for the workers that have come farthest. Others go on after all that those have drawn."""
        ends = [max(int(most) - count, 0) for count, most in enumerate(self._table.cells.max(1).tolist())]
        workers = workers or max(ends.index(max(ends)), 1)
        require_range("num_workers", workers, 0, MAX_WORKERS)
        floor = max(ends[:workers] + ends[workers + 1 :])
        stored = self._table.cells[workers, :workers].tolist()
        cursors = [own - 1 if own else worker for worker, own in enumerate(stored)]
        return [max(cursor, floor + (cursor - floor) % workers) for cursor in cursors]

    def load(self, cursors: Sequence[int], worker: int | None = None) -> None:
        """For all workers, or in one of them for itself."""
        cells, workers = self._table.cells, len(cursors)
        require_range("num_workers", workers, 1, MAX_WORKERS)
        cells[:workers], cells[workers + 1 :] = 0, 0
        if worker is None:
            self._loads.cells[0, 0] += 1
            cells[workers, :workers] = [cursor + 1 for cursor in cursors]
        else:
            cells[workers, worker] = cursors[worker] + 1


def after(cursors: Sequence[int], position: int) -> list[int]:
    """Once the trainer has taken this position. Its cursor goes last, as its worker does in a DataLoader's turn."""
    return [cursor for cursor in cursors if (cursor - position) % len(cursors)] + [position + len(cursors)]
