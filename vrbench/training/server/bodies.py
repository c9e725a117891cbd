"""What the requests' bodies say: our own format (docs/trainers.md), and Flow-Factory's."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from vrbench.errors import InputError, invalid
from vrbench.scoring.reward.tensor_clips import MIN_SIDE_PX
from vrbench.training.server.settings import MAX_CLIPS, Refusal
from vrbench.training.server.uploads import Bytes
from vrbench.video.limits import MAX_FRAMES, MAX_SIDE_PX

MAX_HEADER_BYTES = 16 << 20
# Parsed, a JSON value takes dozens of times its two bytes.
MAX_JSON_VALUES = 1_000_000
_Model = TypeVar("_Model", bound=BaseModel)
_Item = TypeVar("_Item")
_EachClip = Annotated[list[_Item], Field(max_length=MAX_CLIPS, fail_fast=True)]
_Images = Annotated[list[bytes], Field(max_length=MAX_FRAMES, fail_fast=True)]


@dataclass(frozen=True)
class UploadedClip:
    """`frames` is [T, H, W, 3], a video file's bytes, or image files. `picture` is [H, W, 3] or an image file's bytes.

    With no `level`, it is looked for by its picture.
    """

    frames: Bytes | list[bytes]
    level: str | None
    picture: Bytes | bytes | None = None

    @property
    def is_raw(self) -> bool:
        return not isinstance(self.frames, list) and self.frames.ndim > 1


class _Part(BaseModel):
    offset: int = Field(ge=0)
    shape: list[Annotated[int, Field(ge=1, le=1 << 40)]] = Field(min_length=1, max_length=4, fail_fast=True)

    def within(self, data: Bytes, name: str, axes: str) -> Bytes:
        size = math.prod(self.shape)
        if self.offset + size > len(data):
            raise InputError(f"{name} ends at byte {self.offset + size:,}, and the data has {len(data):,}")
        if len(self.shape) > 1:
            if len(self.shape) != len(axes) or self.shape[-1] != 3 or self.shape[0] > MAX_FRAMES:
                raise InputError(f"{name} has shape {self.shape}, not {axes} with C = 3 and T up to {MAX_FRAMES:,}")
            check_sides(*self.shape[-3:-1], name=name)
        return data[self.offset : self.offset + size].reshape(self.shape)


class _Entry(BaseModel):
    frames: _Part
    level: int = Field(ge=0)
    picture: _Part | None = None


class _Header(BaseModel):
    version: Literal[1]
    levels: _EachClip[str]
    clips: _EachClip[_Entry]
    memory: str | None = None


class _Compute(BaseModel):
    model_config = ConfigDict(val_json_bytes="base64")

    video: _EachClip[_Images] | None = None
    condition_images: _EachClip[_Images] | None = None
    metadata: _EachClip[str | dict[str, Any] | None] | None = None


def read_clips(body: Bytes, lent: Callable[[str], Bytes]) -> list[UploadedClip]:
    """Views of `body`, or of the lent memory that it names."""
    length = int.from_bytes(body[:4].tobytes(), "little")
    if not 0 < length <= min(len(body) - 4, MAX_HEADER_BYTES):
        raise InputError(f"the body must begin with its header's length, which is at most {MAX_HEADER_BYTES:,} bytes")
    header = _parse(_Header, body[4 : 4 + length].tobytes(), "the header")
    data = body[4 + length :] if header.memory is None else lent(header.memory)
    if not header.clips:
        raise InputError("the request has no clips")
    if sum(math.prod(entry.frames.shape) for entry in header.clips) > len(data):
        raise InputError(f"the clips' shapes need more than the data's {len(data):,} bytes")
    pictures: dict[str, Bytes] = {}
    clips = []
    for row, entry in enumerate(header.clips):
        if entry.level >= len(header.levels):
            raise InputError(f"clip {row} names level {entry.level} of {len(header.levels)}")
        picture = None
        if part := entry.picture:  # One that is shared stays one object, which is hashed once.
            picture = pictures.setdefault(repr(part), part.within(data, f"the picture of clip {row}", "HWC"))
        clips.append(
            UploadedClip(entry.frames.within(data, f"clip {row}", "THWC"), header.levels[entry.level], picture)
        )
    return clips


def read_compute(body: Bytes) -> list[UploadedClip]:
    request = _parse(_Compute, body.tobytes(), "the request")
    if not request.video or not all(request.video):
        raise InputError("the request needs `video`: for each clip, a list of base64 PNG frames")
    count = len(request.video)
    pictures, metadata = request.condition_images or [[]] * count, request.metadata or [None] * count
    for name, given in (("condition_images", pictures), ("metadata", metadata)):
        if len(given) != count:
            raise InputError(f"{name} has {len(given)} entries for {count} videos")
    return [
        UploadedClip(frames, _level_in(notes), next(iter(shown), None))
        for frames, shown, notes in zip(request.video, pictures, metadata, strict=True)
    ]


def check_sides(*sides: int, name: str) -> None:
    if not all(MIN_SIDE_PX <= side <= MAX_SIDE_PX for side in sides):
        raise InputError(f"{name} has sides of {list(sides)} px, but they must be {MIN_SIDE_PX} to {MAX_SIDE_PX}")


def _level_in(metadata: str | dict[str, Any] | None) -> str | None:
    try:
        level = (json.loads(metadata) if isinstance(metadata, str) else metadata or {}).get("level")
    except (ValueError, AttributeError, RecursionError):
        raise InputError("each entry of metadata must be a JSON object") from None
    return level if isinstance(level, str | None) else json.dumps(level)


def _parse(form: type[_Model], text: bytes, name: str) -> _Model:
    # A Unicode escape in a string of JSON could spell any of the others.
    if sum(map(text.count, (b",", b"[", b"{", b"\\u"))) > MAX_JSON_VALUES:
        raise Refusal(413, f"{name} has over {MAX_JSON_VALUES:,} JSON values")
    try:
        return form.model_validate_json(text)
    except ValidationError as error:
        raise invalid(name, error) from None
