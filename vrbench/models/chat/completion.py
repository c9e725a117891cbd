"""One reply of a chat model, and what it cost."""

from dataclasses import dataclass
from math import isfinite
from typing import Any

from pydantic import BaseModel, Field

from vrbench.models.chat.spec import ModelSpec


class _Part(BaseModel):
    type: str = "text"
    text: str | None = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None


class _Response(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: dict[str, Any] | None = None
    provider: Any = None


@dataclass(frozen=True)
class Completion:
    """`host` is the provider that a router names, or else the endpoint's host."""

    text: str
    finish_reason: str | None = "stop"
    usage: dict[str, Any] | None = None
    host: str | None = None
    response: Any = None


def parse_completion(response: Any, host: str) -> Completion:
    """Raises ValueError if `response` is no chat completion."""
    parsed = _Response.model_validate(response)
    choice = parsed.choices[0]
    message = choice.message or _Message()
    content = message.content or message.refusal or ""
    text = content if isinstance(content, str) else "".join(part.text or "" for part in content if part.type == "text")
    host = parsed.provider if isinstance(parsed.provider, str) else host
    return Completion(text.strip(), choice.finish_reason, parsed.usage, host, response)


def usage_figure(usage: dict[str, Any] | None, name: str) -> float | None:
    value = (usage or {}).get(name)
    return value if isinstance(value, int | float) and isfinite(value) and value >= 0 else None


def cost_usd(usage: dict[str, Any] | None, model: ModelSpec) -> float | None:
    """What was billed, or else the tokens at the model's prices. None if neither is known."""
    if (billed := usage_figure(usage, "cost")) is not None:
        return billed
    prompt, completion = usage_figure(usage, "prompt_tokens"), usage_figure(usage, "completion_tokens")
    if prompt is None or completion is None or model.prompt_price is None or model.completion_price is None:
        return None
    # Some endpoints count thinking only in the total.
    completion = max(completion, (usage_figure(usage, "total_tokens") or 0) - prompt)
    return (prompt * model.prompt_price + completion * model.completion_price) / 1e6
