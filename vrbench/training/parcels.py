"""Sending many tensors from a DataLoader's worker in one piece of shared memory.

Torch gives each tensor a file of its own and a handshake, and the receiver a descriptor to keep open.
"""

import copyreg
import io
import pickle
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

_ALIGNMENT = 64


class Parcel:
    """It is unpickled as its content, whose CPU tensors are then views of one."""

    def __init__(self, content: object) -> None:
        self._content = content

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        text, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        pickler = pickle.Pickler(text, 5, buffer_callback=buffers.append)
        pickler.dispatch_table = copyreg.dispatch_table | {Tensor: lambda tensor: (torch.from_numpy, (tensor.numpy(),))}
        pickler.dump(self._content)
        sizes = [buffer.raw().nbytes for buffer in buffers]
        *starts, total = accumulate((size + -size % _ALIGNMENT for size in sizes), initial=0)
        parcel = torch.empty(total, dtype=torch.uint8, device="cpu").share_memory_()
        spans = [slice(start, start + size) for start, size in zip(starts, sizes, strict=True)]
        memory = parcel.numpy().data
        for span, buffer in zip(spans, buffers, strict=True):
            memory[span] = buffer.raw()
        return _opened, (text.getvalue(), parcel, spans)


def _opened(text: bytes, parcel: Tensor, spans: list[slice]) -> Any:
    memory = parcel.numpy()
    return pickle.loads(text, buffers=[memory[span] for span in spans])
