"""What a run was billed, how long its answers took, and what an hour of video would cost."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from vrbench.errors import InputError
from vrbench.models.chat.completion import usage_figure
from vrbench.models.chat.spec import ModelSpec
from vrbench.records.answers import Answer
from vrbench.records.store import Format

RULE_FILE = "token_rule.json"
RULE = Format()
TEXT_TOKENS = 110
PIXELS_720P = 1280 * 720

_PARAMETERS = {
    "flat": {"tokens_per_frame"},
    "area": {"tokens_per_pixel"},
    "pair": {"tokens_per_pixel"},
    "patch": {"patch_px", "multiplier"},
}


class TokenRule(BaseModel):
    """How a model turns frames into prompt tokens. Only the parameters of its kind are set."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: Literal["flat", "area", "pair", "patch"]
    tokens_per_frame: float = Field(default=0.0, ge=0)
    tokens_per_pixel: float = Field(default=0.0, ge=0)
    patch_px: int = Field(default=0, ge=0)
    multiplier: float = Field(default=0.0, ge=0)

    @model_validator(mode="after")
    def _has_its_parameters(self) -> Self:
        if self.parameters.keys() != _PARAMETERS[self.kind]:
            raise ValueError(f"a {self.kind} rule takes just {' and '.join(sorted(_PARAMETERS[self.kind]))}, above 0")
        return self

    @property
    def parameters(self) -> dict[str, float]:
        return self.model_dump(exclude={"kind"}, exclude_defaults=True)


PUBLISHED_RULES: dict[str, TokenRule] = {
    **dict.fromkeys(("luna56", "sol56", "astra6"), TokenRule(kind="patch", patch_px=32, multiplier=1.2)),
    "qwen38max": TokenRule(kind="area", tokens_per_pixel=945 / PIXELS_720P),
    "opus55": TokenRule(kind="area", tokens_per_pixel=1199 / PIXELS_720P),
    **dict.fromkeys(("qwen38or", "qwen36or"), TokenRule(kind="pair", tokens_per_pixel=880 / PIXELS_720P)),
    "gemini38": TokenRule(kind="flat", tokens_per_frame=63),
    "gemini25lite": TokenRule(kind="flat", tokens_per_frame=255),
    "gemma431": TokenRule(kind="flat", tokens_per_frame=74),
    "muse13": TokenRule(kind="flat", tokens_per_frame=130),
    "minimax3": TokenRule(kind="flat", tokens_per_frame=185),
    "rekaedge": TokenRule(kind="flat", tokens_per_frame=57),
}


class Prices(NamedTuple):
    """US dollars per token. A list price may add `cache_write`, at which patch models bill their frames."""

    prompt: float
    completion: float
    cache_write: float | None = None


@dataclass(frozen=True)
class VideoCost:
    input_cost_per_frame_usd: float
    output_cost_per_query_usd: float
    cost_per_video_hour_usd: float


class _RuleFile(BaseModel):
    rule: TokenRule


def billed_cost(answers: Iterable[Answer]) -> float | None:
    """The stored answers' `usage.cost`, or None if none has one. As published, it leaves out discarded draws."""
    costs = [cost for answer in answers if (cost := usage_figure(answer.usage, "cost")) is not None]
    return sum(costs) if costs else None


def run_cost(stored: Mapping[str, Any]) -> tuple[float | None, str | None]:
    """From a whole scores.json: dollars, and whether they were "billed" or are its tokens "priced" as the user said."""
    if (billed := stored["scores"]["cost"]["billed_usd"]) is not None:
        return billed, "billed"
    return (None, None) if stored.get("cost_usd") is None else (stored["cost_usd"], "priced")


def given_prices(model: ModelSpec) -> Prices | None:
    """A model's settings have them per million tokens."""
    if model.prompt_price is None or model.completion_price is None:
        return None
    return Prices(model.prompt_price / 1e6, model.completion_price / 1e6)


def prices(answers: Iterable[Answer]) -> Prices | None:
    """What the run paid per token. None if any answer lacks its cost details."""
    prompt_usd = completion_usd = prompt_tokens = completion_tokens = 0.0
    for answer in answers:
        details = (answer.usage or {}).get("cost_details")
        if not isinstance(details, dict):
            return None
        prompt = usage_figure(details, "upstream_inference_prompt_cost")
        completion = usage_figure(details, "upstream_inference_completions_cost")
        if prompt is None or completion is None:
            return None
        prompt_usd += prompt
        completion_usd += completion
        prompt_tokens += usage_figure(answer.usage, "prompt_tokens") or 0
        completion_tokens += usage_figure(answer.usage, "completion_tokens") or 0
    return Prices(prompt_usd / prompt_tokens, completion_usd / max(1, completion_tokens)) if prompt_tokens else None


def mean_output_tokens(answers: Iterable[Answer]) -> float:
    """Per query, reasoning included."""
    tokens = [usage_figure(answer.usage, "completion_tokens") or 0 for answer in answers]
    return sum(tokens) / max(1, len(tokens))


def clip_tokens(rule: TokenRule, width: int, height: int, frames: int) -> float:
    match rule.kind:
        case "flat":
            return frames * rule.tokens_per_frame
        case "area":
            return frames * rule.tokens_per_pixel * width * height
        case "pair":
            return math.ceil(frames / 2) * rule.tokens_per_pixel * width * height
        case "patch":
            return frames * math.ceil(width / rule.patch_px) * math.ceil(height / rule.patch_px) * rule.multiplier


def video_cost(
    rule: TokenRule,
    prices: Prices,
    output_tokens: float,
    width: int = 1280,
    height: int = 720,
    fps: float = 1,
    frames: int = 8,
) -> VideoCost:
    """For video sampled at `fps`, with one query for each clip of `frames` frames."""
    for name, value in {"width": width, "height": height, "fps": fps, "frames": frames}.items():
        if not 0 < value < math.inf:
            raise InputError(f"{name}={value} must be above 0")
    frame_price = (prices.cache_write if rule.kind == "patch" else None) or prices.prompt
    clip_usd, output_usd = clip_tokens(rule, width, height, frames) * frame_price, output_tokens * prices.completion
    query_usd = clip_usd + TEXT_TOKENS * prices.prompt + output_usd
    return VideoCost(clip_usd / frames, output_usd, 3600 * fps / frames * query_usd)


def read_rule(folder: Path, model_id: str) -> TokenRule | None:
    """The rule fitted in a model's folder, else the published one, else None."""
    path = folder / RULE_FILE
    if not path.exists():
        return PUBLISHED_RULES.get(model_id)
    return RULE.read_as(path, _RuleFile).rule
