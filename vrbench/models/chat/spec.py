"""A chat model and how to call it. It names its key's variable, and never holds the key."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class ModelSpec(BaseModel):
    """`id` names the model in records and tables; `name` is the endpoint's for it. Prices are USD a million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    id: str = Field(min_length=1)
    """Your name for the model in folders and tables. Unset, it is `name`."""
    name: str = Field(min_length=1)
    """The endpoint's name for the model."""
    kind: Literal["endpoint", "vllm", "scripted"] = "endpoint"
    """An `endpoint` that is running, a `vllm` server that the run starts, or a `scripted` player."""
    endpoint: str | None = None
    """The base URL of an OpenAI-compatible API."""
    key_variable: str | None = None
    """The environment variable that holds the key."""

    # What decides an answer, and so enters a request's hash.
    max_tokens: int = Field(default=10_000, gt=0)
    """The most tokens in a reply."""
    max_tokens_key: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """Sends that as `max_tokens` or `max_completion_tokens`. If one is refused, the other is tried."""
    temperature: float | None = None
    """The sampling temperature. Unset, none is sent."""
    image_detail: str | None = None
    """The `detail` sent with each image. Unset, none is sent."""
    extra_body: dict[str, Any] = {}
    """More fields for every request, such as a reasoning setting."""
    transport: Literal["ordered_image_urls", "video_mp4"] = "ordered_image_urls"
    """Send a sequence of frames as `ordered_image_urls`, or as one `video_mp4`."""
    video_part: dict[str, Any] = {}
    """More fields for a request's video part."""
    video_body: dict[str, Any] = {}
    """More fields for requests that hold a video."""
    structured_output: bool = False
    """Ask for a puzzle's plan with a JSON schema."""

    # How it is sent.
    video_fps: float = Field(default=1, gt=0)
    """The frame rate of the MP4 that is sent."""
    oversize_fallback: Literal["none", "h264_crf18"] = "none"
    """`h264_crf18` encodes a video lossily when its request reaches 20 MB."""
    concurrency: int = Field(default=8, ge=1, le=1024)
    """Requests in flight at once."""
    timeout_seconds: float = Field(default=300, gt=0)
    """The time allowed for one try."""
    max_attempts: int = Field(default=4, ge=1, le=100)
    """Tries for each question."""
    drop_refused_temperature: bool = False
    """Ask again without `temperature` if the endpoint refuses it."""
    backoff_scale: float = Field(default=1, ge=0, le=100)
    """Multiplies the waits between tries, except those that the endpoint states."""
    prompt_price: float | None = Field(default=None, ge=0)
    """US dollars for a million prompt tokens, for endpoints that report no cost."""
    completion_price: float | None = Field(default=None, ge=0)
    """The same for a million tokens of reply."""
    server: dict[str, Any] = {}
    """How `model=vllm` starts its server, as `model.server.KEY=VALUE`."""
