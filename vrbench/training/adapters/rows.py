"""The columns that an export adds to a trainer's rows, and that come back with each sample."""

import json
from collections.abc import Mapping

from vrbench.errors import InputError

# Text, because Flow-Factory's loader turns the numbers of a row into tensors.
FORMAT_VERSION = "1"


def level_columns(level_id: str) -> dict[str, str]:
    return {"level": level_id, "format_version": FORMAT_VERSION}


def level_of(row: object, trainer: str) -> str:
    """`row` is a mapping, or one as JSON text."""
    columns = json.loads(row) if isinstance(row, str) else row
    if not isinstance(columns, Mapping) or not columns.get("level"):
        raise InputError(
            f"a sample came with no `level`: train on the files of `vrbench job=export trainer={trainer}`, "
            "in a version of the trainer that passes a row's other columns to the reward"
        )
    if (version := str(columns.get("format_version") or FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"the rows have format_version {version}, and this vrbench reads {FORMAT_VERSION}: upgrade it")
    return columns["level"]
