"""Numbers that a dataset shares with its copies in a DataLoader's workers."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray


class SharedTable:
    """int64. Workers see the same cells, forked or spawned. An ordinary pickle or a deep copy gets cells of its own."""

    def __init__(self, rows: int, columns: int) -> None:
        self._tensor = torch.zeros(rows, columns, dtype=torch.int64, device="cpu").share_memory_()

    @property
    def cells(self) -> NDArray[np.int64]:
        return self._tensor.numpy()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._tensor = state["_tensor"].share_memory_()
