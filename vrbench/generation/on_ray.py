"""Generation on a Ray cluster. Workers make the draws and the pictures; the caller alone chooses and names levels."""

import operator
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

from vrbench.errors import InputError
from vrbench.generation.drawer import Drawer
from vrbench.generation.plan import FillIn, Media
from vrbench.kernels.devices import resolve_device
from vrbench.render.skin import Skin
from vrbench.workers.ray_workers import RayWorkers
from vrbench.workers.service import Service, Threads
from vrbench.workers.supervisor import WorkersLost


class RayDrawer(Drawer):
    """Draws are pure Python, so there is a worker for each core. `workers` limits those of one node."""

    def __init__(self, workers: int = 0) -> None:
        super().__init__(workers)
        self._pool = RayWorkers(_start_drawing, device="cpu", most_cores=workers, core_each=True)
        self.workers = self._pool.capacity


@contextmanager
def media_on_ray(out: Path, skins: Sequence[Skin], media: Media, workers: int) -> Iterator[FillIn]:
    """Each worker gets the skins once, so that it keeps its tiles from level to level."""
    start = partial(_start_filming, skins, media)
    # A file of a new name proves that a worker's `out` is this one, and not a folder of its own.
    with (
        NamedTemporaryFile(dir=out, prefix=".shared-") as proof,
        closing(RayWorkers(start, device=media.device, most_cores=workers, shared=[Path(proof.name)])) as cluster,
    ):

        def fill_in(folder: Path, names: Sequence[str], skin: Skin) -> Generator[int, None, None]:
            skin_index = next(index for index, each in enumerate(skins) if each is skin)
            pending: deque[tuple[str, Future[int]]] = deque()
            for number, name in enumerate(names, 1):
                pending.append((name, cluster.submit((folder.absolute(), name, skin_index))))
                while len(pending) > (4 * cluster.capacity if number < len(names) else 0):
                    oldest, outcome = pending.popleft()
                    try:
                        yield outcome.result()
                    except WorkersLost as error:
                        raise InputError(f"{folder}: can't draw {oldest}: {error}") from error

        yield fill_in


def _start_drawing(_device: str, cores: int) -> tuple[Service, None]:
    return Threads(operator.call, cores), None


def _start_filming(skins: Sequence[Skin], media: Media, device: str, cores: int) -> tuple[Service, None]:
    import torch

    from vrbench.generation.media import fill_in_level

    torch.set_num_threads(1)
    media = replace(media, device=str(resolve_device(media.device if device == "cuda" else device)))

    def film(task: tuple[Path, str, int]) -> int:
        folder, name, skin_index = task
        return fill_in_level(folder, name, skins[skin_index], media)

    return Threads(film, cores), None
