"""A chat model and how to call it. It names its key's variable, and never holds the key."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class ModelSpec(BaseModel):
    """`id` names the model in records and tables; `name` is the endpoint's for it. Prices are USD a million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    id: str = Field(min_length=1)
    name: str = Field(min_length=1)
    kind: Literal["endpoint", "vllm", "scripted"] = "endpoint"
    endpoint: str | None = None
    key_variable: str | None = None

    # What decides an answer, and so enters a request's hash.
    max_tokens: int = Field(default=10_000, gt=0)
    max_tokens_key: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    temperature: float | None = None
    image_detail: str | None = None
    extra_body: dict[str, Any] = {}
    transport: Literal["ordered_image_urls", "video_mp4"] = "ordered_image_urls"
    video_part: dict[str, Any] = {}
    video_body: dict[str, Any] = {}
    structured_output: bool = False

    # How it is sent.
    video_fps: float = Field(default=1, gt=0)
    oversize_fallback: Literal["none", "h264_crf18"] = "none"
    concurrency: int = Field(default=8, ge=1, le=1024)
    timeout_seconds: float = Field(default=300, gt=0)
    max_attempts: int = Field(default=4, ge=1, le=100)
    drop_refused_temperature: bool = False
    backoff_scale: float = Field(default=1, ge=0, le=100)
    prompt_price: float | None = Field(default=None, ge=0)
    completion_price: float | None = Field(default=None, ge=0)
    server: dict[str, Any] = {}
