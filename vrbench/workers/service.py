"""What runs in a worker: a service, which takes tasks and gives futures."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol


class Service(Protocol):
    """An InputError fails one task; any other error costs the worker."""

    capacity: int

    def submit(self, task: Any, /) -> Future[Any]: ...


class Threads:
    """The plainest service: `work(task)`, on as many threads as its `capacity`."""

    def __init__(self, work: Callable[[Any], Any], capacity: int = 1) -> None:
        self.capacity, self._work, self._threads = capacity, work, ThreadPoolExecutor(capacity)

    def submit(self, task: Any) -> Future[Any]:
        return self._threads.submit(self._work, task)

    def close(self) -> None:
        self._threads.shutdown()


def forward(
    source: Future[Any],
    target: Future[Any],
    convert: Callable[[Any], Any] = lambda value: value,
    blame: Callable[[BaseException], BaseException] = lambda error: error,
) -> Future[Any]:
    """Settle `target` with the converted result of `source`, or with its error as `blame` words it.

    If `convert` gives a future, `target` waits for that in turn.
    """

    def settle(_: Future[Any]) -> None:
        try:
            if error := source.exception():
                target.set_exception(blame(error))
            elif isinstance(value := convert(source.result()), Future):
                forward(value, target, blame=blame)
            else:
                target.set_result(value)
        except Exception as failure:  # A callback's error would only be logged, and `target` wait for ever.
            target.set_exception(failure)

    source.add_done_callback(settle)
    return target
