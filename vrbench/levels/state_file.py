"""Read and write a level's state file, in the JSON format of published VR-Bench datasets."""

from __future__ import annotations

import codecs
import json
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import AliasChoices, Field, StringConstraints, ValidationError, model_validator

from vrbench.errors import InputError
from vrbench.levels.level import Box, Entity, Level
from vrbench.records.documents import Fields, read_file, read_json
from vrbench.records.files import write_atomically

MAX_STATE_MIB = 8
MAX_SIDE_PX = 32768

Coordinate = Annotated[int, Field(ge=-MAX_SIDE_PX, le=MAX_SIDE_PX)]
Length = Annotated[int, Field(ge=1, le=MAX_SIDE_PX)]
_Metadata = TypeVar("_Metadata", bound=Fields)


class _Point(Fields):
    x: Coordinate
    y: Coordinate


class _Box(_Point):
    width: Length
    height: Length


class _Cell(Fields):
    row: int = Field(ge=0, validation_alias=AliasChoices("row", "y"))
    col: int = Field(ge=0, validation_alias=AliasChoices("col", "x"))


class _Entity(Fields):
    pixel_pos: _Point
    bbox: _Box
    grid_pos: _Cell | None = None

    def to_entity(self) -> Entity:
        box, cell = self.bbox, self.grid_pos
        row_col = None if cell is None else (cell.row, cell.col)
        return Entity(Box(box.x, box.y, box.width, box.height), (self.pixel_pos.x, self.pixel_pos.y), row_col)


class _Entities(Fields):
    player: _Entity
    goal: _Entity
    boxes: list[_Entity] = Field(default=[], fail_fast=True)


class _Render(Fields):
    cell_size: Length
    image_width: Length
    image_height: Length


class _Grid(Fields):
    data: list[Annotated[list[Annotated[int, Field(ge=0, le=255)]], Field(fail_fast=True)]] = Field(fail_fast=True)
    height: Length
    width: Length

    @model_validator(mode="after")
    def _has_stated_shape(self) -> Self:
        if len(self.data) != self.height or any(len(row) != self.width for row in self.data):
            raise ValueError(f"data is not {self.height} rows of {self.width} cells")
        return self


class _State(Fields):
    version: Literal["1.0"] = "1.0"
    game_type: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=100)]
    entities: _Entities
    render: _Render
    grid: _Grid | None = None
    metadata: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _entities_are_on_the_board(self) -> Self:
        boxes = {f"boxes.{index}": box for index, box in enumerate(self.entities.boxes)}
        for name, entity in {"player": self.entities.player, "goal": self.entities.goal, **boxes}.items():
            box, cell = entity.bbox, entity.grid_pos
            if not (-box.width < box.x < self.render.image_width and -box.height < box.y < self.render.image_height):
                raise ValueError(f"entities.{name}.bbox lies outside the image")
            if self.grid and cell and (cell.row >= self.grid.height or cell.col >= self.grid.width):
                raise ValueError(f"entities.{name}.grid_pos lies outside the grid")
        return self


def read_level(path: Path | str) -> Level:
    """Raises InputError naming the file and the first field at fault."""
    return parse_level(read_file(Path(path), MAX_STATE_MIB), path)


def parse_level(content: bytes, name: object) -> Level:
    """From a state file's bytes. Errors begin with `name`."""
    try:
        state = _State.model_validate_json(content.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        raise InputError(f"{name}: {_cause(error)}") from error
    return Level(
        game=state.game_type,
        player=state.entities.player.to_entity(),
        goal=state.entities.goal.to_entity(),
        cell_size=state.render.cell_size,
        width=state.render.image_width,
        height=state.render.image_height,
        boxes=tuple(box.to_entity() for box in state.entities.boxes),
        grid=None if state.grid is None else np.array(state.grid.data, dtype=np.uint8),
        metadata=state.metadata or {},
    )


def read_metadata(form: type[_Metadata], metadata: dict[str, Any]) -> _Metadata:
    """A game's own part of a state. Raises InputError naming the first field at fault."""
    try:
        return form.model_validate(metadata)
    except ValidationError as error:
        raise InputError(_cause(error, "metadata")) from error


def _cause(error: ValidationError, *within: str) -> str:
    fault = error.errors()[0]
    field = ".".join(map(str, (*within, *fault["loc"])))
    if fault["type"] == "value_error":
        return ": ".join(filter(None, (field, str(fault["ctx"]["error"]))))
    return f"{field or 'not a UTF-8 JSON state file'}: {fault['msg']}"


def write_level(level: Level, path: Path | str) -> None:
    text = json.dumps(level_state(level))  # Indenting would take json off its C encoder.
    with write_atomically(Path(path)) as partial:
        partial.write_text(text, encoding="ascii")


def level_state(level: Level) -> dict[str, Any]:
    """What its state file holds."""
    state: dict[str, Any] = {
        "version": "1.0",
        "game_type": level.game,
        "entities": {
            "player": _entity_fields(level.player),
            "goal": _entity_fields(level.goal),
            "boxes": [_entity_fields(box) for box in level.boxes],
        },
        "render": {"cell_size": level.cell_size, "image_width": level.width, "image_height": level.height},
        "metadata": level.metadata,
    }
    if level.grid is not None:
        state["grid"] = {"data": level.grid.tolist(), "height": level.grid.shape[0], "width": level.grid.shape[1]}
    return state


def _entity_fields(entity: Entity) -> dict[str, Any]:
    box = entity.bbox
    fields = {
        "pixel_pos": {"x": entity.pixel_xy[0], "y": entity.pixel_xy[1]},
        "bbox": {**box._asdict(), "center_x": box.x + box.width // 2, "center_y": box.y + box.height // 2},
    }
    if entity.row_col is not None:
        fields["grid_pos"] = {"row": entity.row_col[0], "col": entity.row_col[1]}
    return fields


def state_digest(path: Path) -> str:
    """Tells a level from its namesakes. Saving the file again with other spacing or line ends doesn't change it."""
    return sha256(json.dumps(read_json(path, object, max_mib=MAX_STATE_MIB), sort_keys=True).encode()).hexdigest()[:8]
