"""The settings of each kind of sampler, and what a sampler is asked for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from json import dumps
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from vrbench.errors import InputError, require_choice
from vrbench.records.documents import checked
from vrbench.records.files import file_sha256

MAX_ASPECT = 8
SUFFIXES = {"video": ".mp4", "image": ".png"}


@dataclass(frozen=True)
class Request:
    """`image` is an RGB PNG. It and `output` lie in a scratch folder that lasts for this one video."""

    image: Path
    prompt: str
    seed: int
    output: Path

    @property
    def wants_image(self) -> bool:
        return self.output.suffix == SUFFIXES["image"]


# A sampler leaves a video or an image at the request's `output`, or raises.
Sampler = Callable[[Request], None]


class _Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    name: str
    """The model's folder, and its name in results."""
    pad_to: str | None = None
    """An aspect ratio such as `16:9`, to which the picture is padded with black bars."""
    makes: Literal["video", "image"] | None = None
    """`video` or `image`. Unset, it is an image only with `answer=line`."""

    @field_validator("name")
    @classmethod
    def _one_visible_folder(cls, name: str) -> str:
        if not name.strip() or name.startswith(".") or {"/", "\\", "\0"} & set(name):
            raise ValueError("it names a folder, so it can't be empty, start with a dot or hold a slash")
        return name

    @field_validator("pad_to")
    @classmethod
    def _usable_ratio(cls, ratio: str | None) -> str | None:
        if ratio is not None:
            _aspect(ratio)
        return ratio

    @property
    def aspect(self) -> float | None:
        """Width over height."""
        return _aspect(self.pad_to) if self.pad_to else None

    def product(self, line: bool) -> str:
        """What it makes: unless it says, an image where the answer is a line, and else a video."""
        if self.makes == "image" and not line:
            raise InputError("sampler.makes=image needs answer=line: an image shows no motion")
        return self.makes or ("image" if line else "video")

    def identity(self) -> dict[str, Any]:
        """The settings that decide what a video shows. Those that may hold a key are given as digests."""
        return self.model_dump(mode="json", exclude={"name", "makes", "offload", "timeout_s"})


class DiffusersSpec(_Spec):
    kind: Literal["diffusers"]
    model: str
    """A Hugging Face id or a folder."""
    revision: str | None = None
    """Its branch, tag or commit."""
    pipeline: str | None = None
    """A pipeline class of diffusers. Unset, the model's own."""
    dtype: Literal["float32", "float16", "bfloat16"] = "bfloat16"
    """`float32`, `float16` or `bfloat16`."""
    float32_parts: list[str] | None = None
    """Parts to keep in float32, as in `[vae]`. Unset, those that diffusers advises."""
    tiling: bool = False
    """Decode in tiles, which saves memory and changes the pixels slightly."""
    offload: Literal["none", "model", "sequential"] = "none"
    """`model` or `sequential` trades speed for GPU memory."""
    lora: Path | None = None
    """A `.safetensors` file of low-rank fine-tuned weights."""
    lora_scale: float = 1.0
    """The strength of those weights."""
    fps: float = Field(24, ge=1, le=240)
    """The frame rate of the files."""
    arguments: dict[str, Any] = {}
    """Passed to the pipeline, as in `sampler.arguments.num_frames=81`."""

    def identity(self) -> dict[str, Any]:
        """A LoRA counts by its bytes, because training again writes other weights to the same path."""
        # Unset, `float32_parts` and `tiling` are recorded as in the folders that were begun without them.
        settings = super().identity() | {"float32_parts": self.float32_parts or []}
        if not self.tiling:
            del settings["tiling"]
        if self.lora is None:
            return settings
        try:
            return settings | {"lora": file_sha256(self.lora.expanduser())}
        except OSError as error:
            raise InputError(f"sampler.lora={self.lora}: {error.strerror}; give a .safetensors file") from error


class CommandSpec(_Spec):
    kind: Literal["command"]
    command: list[str] = Field(min_length=1)
    """The command's words, which may hold `{image}`, `{prompt}`, `{prompt_file}`, `{seed}` and `{output}`."""
    timeout_s: float = Field(3600, gt=0)
    """Seconds after which the command is ended."""

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"command": _digest(self.command)}


class CallableSpec(_Spec):
    kind: Literal["callable"]
    function: str
    """`module:function`, `file.py:function`, or `file.py` for its `sample`."""
    fps: float = Field(24, ge=1, le=240)
    """The frame rate at which returned frames are written."""
    arguments: dict[str, Any] = {}
    """More keyword arguments for the function."""

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"arguments": _digest(self.arguments)}


SamplerSpec = DiffusersSpec | CommandSpec | CallableSpec
_KINDS: dict[str, type[SamplerSpec]] = {"diffusers": DiffusersSpec, "command": CommandSpec, "callable": CallableSpec}


def read_spec(settings: Mapping[str, Any]) -> SamplerSpec:
    if "kind" not in settings:
        raise InputError("job=sample needs sampler=NAME; see --help")
    require_choice("sampler.kind", str(settings["kind"]), _KINDS)
    given = {key: value for key, value in settings.items() if value is not None}
    return checked("sampler", _KINDS[settings["kind"]], given)


def _aspect(ratio: str) -> float:
    width, _, height = ratio.partition(":")
    if not (width.isdecimal() and height.isdecimal() and int(height)):
        raise ValueError('it must be WIDTH:HEIGHT, such as 16:9 (in a YAML file, "16:9" with its quotes)')
    if max(int(width), int(height)) > MAX_ASPECT * min(int(width), int(height)):
        raise ValueError(f"it must be from 1:{MAX_ASPECT} to {MAX_ASPECT}:1")
    return int(width) / int(height)


def _digest(value: object) -> str:
    return sha256(dumps(value, sort_keys=True, default=str).encode()).hexdigest()
