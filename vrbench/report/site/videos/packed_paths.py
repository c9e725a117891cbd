"""Tracked paths in a few bits a frame. assets/entries.js reads them back.

Positions are rounded to a grid and stored as steps from the frame before, a byte each, which deflate to 2 or 3 bits.
"""

import json
import zlib
from base64 import b64encode
from typing import Any

import numpy as np
from pydantic_core import from_json

from vrbench.records.run_folder import PATHS, PATHS_FILE

# Grid lines along a video's longer side. A position is off by half a cell at most, so by 1/1024 of the picture.
# The camera's errors add to a position's, so its grid is finer.
_ARRAYS = {"path_xy": (2, 512), "box_xy": (2, 512), "camera_xywh": (4, 1024)}
_ESCAPE = 255
_FARTHEST_CELLS = 1 << 30


class PackedPaths:
    """The paths of one shard."""

    def __init__(self) -> None:
        self._steps = {name: [np.zeros(0, np.int64)] for name in _ARRAYS}

    def add(self, line: str, video: str | None, side_px: int) -> dict[str, Any] | None:
        """Takes a line of paths.jsonl, and returns its arrays' lengths. None if it is damaged or another video's."""
        try:
            record = _parse(line)
            if record.get(PATHS.key) != PATHS.version:
                record = PATHS.parse(line.encode(), PATHS_FILE)
            if record["video"] != video:
                return None
            steps = {
                name: _steps(record[name], width, cells / side_px)
                for name, (width, cells) in _ARRAYS.items()
                if record.get(name) is not None
            }
        except (ValueError, TypeError, KeyError, AttributeError):
            return None
        for name, each in steps.items():
            self._steps[name].append(each.T.ravel())
        drawn = {"line": record["line"]} if record.get("line") else {}
        return {name: len(each) for name, each in steps.items()} | drawn

    def finish(self) -> dict[str, Any]:
        # Noise has no repeats worth looking for, so runs alone are both quicker and smaller.
        deflater, packed, large = zlib.compressobj(strategy=zlib.Z_RLE), b"", []
        for steps in map(np.concatenate, self._steps.values()):
            codes = (steps << 1) ^ (steps >> 63)  # 0, -1, 1, -2 ... become 0, 1, 2, 3 ...
            large += codes[codes >= _ESCAPE].tolist()
            # A camera's steps are far smaller than a player's, so each kind gets a block with a code of its own.
            packed += deflater.compress(np.minimum(codes, _ESCAPE).astype(np.uint8).tobytes())
            packed += deflater.flush(zlib.Z_BLOCK)
        return {"steps": b64encode(packed + deflater.flush()).decode(), "large": large}


def _parse(line: str) -> Any:
    """With the arrays flat, which is several times quicker. Quotes in a name are escaped, so it never has the key."""
    head, key, arrays = line.partition(', "path_xy":')
    if not key:
        return json.loads(line)
    # Only the json module reads a name that is not valid Unicode.
    return json.loads(head + "}") | from_json('{"path_xy":' + arrays.replace("], [", ","))


def _steps(values: Any, width: int, cells_per_px: float) -> np.ndarray:
    px = np.array(values, np.float64).reshape(-1, width)
    if not np.abs(px).max(initial=0) * cells_per_px < _FARTHEST_CELLS:
        raise ValueError("not a position")
    steps = np.rint(px * cells_per_px).astype(np.int64)
    steps[1:] -= steps[:-1].copy()
    return steps
