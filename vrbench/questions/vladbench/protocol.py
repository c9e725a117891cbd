"""The published protocol file and model registry."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from vrbench.models.chat.spec import ModelSpec
from vrbench.records.documents import Fields, read_json
from vrbench.records.files import file_sha256

Revision = Annotated[str, Field(pattern="^[0-9a-f]{40}$")]
BoxConvention = Literal["pixels", "grid", "grid_yx"]
Text = Annotated[str, Field(min_length=1)]
MAX_FILE_MIB = 10
PUBLISHED_DEFAULTS = {"max_tokens": 8192, "image_detail": "auto", "concurrency": 7}


class _Exact(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Video(Fields):
    fps: float = Field(default=1, gt=0, allow_inf_nan=False)


class _Rules(Fields):
    """Its other keys only declare a policy."""

    prompt: Literal["original"]
    coordinate_convention: Literal["native_pixels"]
    temperature: None
    max_tokens: int = Field(gt=0, strict=True)
    image_detail: Text
    timeout_seconds: float = Field(gt=0, allow_inf_nan=False)
    max_attempts: int = Field(ge=1, le=100)
    concurrency_per_model: int = Field(ge=1, le=1024)
    video: _Video = _Video()


class _VideoOptions(_Exact):
    content_part: dict[str, Any] = {}
    payload: dict[str, Any] = {}


class _Credential(_Exact):
    type: Literal["environment"]
    variable: Text


class ProtocolModel(_Exact):
    id: Text
    provider: str
    endpoint: str
    model: Text
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh"]
    reasoning_parameter: Literal["reasoning_effort", "openrouter_reasoning"]
    input_transport: Literal["ordered_image_urls", "video_mp4"]
    single_frame_policy: Literal["as_is", "not_applicable"]
    oversize_fallback: Literal["none", "h264_crf18", "not_applicable"]
    video_options: _VideoOptions
    credential: _Credential
    backend_reproducibility: str

    @model_validator(mode="after")
    def _fits_its_transport(self) -> Self:
        unused = [self.single_frame_policy == "not_applicable", self.oversize_fallback == "not_applicable"]
        if self.input_transport == "video_mp4":
            if any(unused):
                raise ValueError("video_mp4 needs single_frame_policy as_is, and oversize_fallback none or h264_crf18")
        elif not all(unused) or self.video_options.model_fields_set:
            raise ValueError("ordered_image_urls needs not_applicable for both video policies, and no video_options")
        return self

    def reasoning(self) -> dict[str, Any]:
        effort = self.reasoning_effort
        if self.reasoning_parameter == "reasoning_effort":
            return {"reasoning_effort": effort}
        return {"reasoning": {"enabled": False} if effort == "none" else {"effort": effort}}


class Protocol(_Exact):
    schema_version: Literal[2]
    name: Text
    dataset_revision: Revision
    tasks: Literal["all"]
    protocol: _Rules
    models: list[ProtocolModel] = Field(min_length=1)

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        if len({model.id for model in self.models}) < len(self.models):
            raise ValueError("each model needs an id of its own")
        return self

    def specs(self) -> list[ModelSpec]:
        return [
            ModelSpec(
                id=model.id,
                name=model.model,
                endpoint=model.endpoint,
                key_variable=model.credential.variable,
                max_tokens=self.protocol.max_tokens,
                image_detail=self.protocol.image_detail,
                extra_body=model.reasoning(),
                transport=model.input_transport,
                video_part=model.video_options.content_part,
                video_body=model.video_options.payload,
                video_fps=self.protocol.video.fps,
                oversize_fallback="h264_crf18" if model.oversize_fallback == "h264_crf18" else "none",
                concurrency=self.protocol.concurrency_per_model,
                timeout_seconds=self.protocol.timeout_seconds,
                max_attempts=self.protocol.max_attempts,
            )
            for model in self.models
        ]


class RegistryEntry(Fields):
    model_config = ConfigDict(extra="allow")

    label: str
    lab: str | None = None
    parameters: str | None = None
    size_rank: int | None = None
    featured: bool = True
    not_featured_reason: str | None = None
    box_convention: BoxConvention | None = None
    color: str | None = None


def read_protocol(path: Path) -> tuple[Protocol, str]:
    """With the SHA-256 of its bytes, which identifies the condition."""
    return read_json(path, Protocol, max_mib=MAX_FILE_MIB), file_sha256(path)


def read_registry(path: Path) -> dict[str, RegistryEntry]:
    return read_json(path, dict[str, RegistryEntry], max_mib=MAX_FILE_MIB)
