"""The reasoning in a raw reply, which is all that some models give."""

from typing import Any

NORMAL_ENDS = ("stop", "end_turn", "stop_sequence", "eos")
_THINKING_PARTS = ("thinking", "reasoning")


def finished_reasoning(response: Any) -> str:
    """Empty unless the model ended the reply itself: a thought that was cut off is no answer."""
    match response:
        case {"choices": [{"message": dict(message), "finish_reason": str(end)}, *_]} if end.lower() in NORMAL_ENDS:
            parts = message["content"] if isinstance(message.get("content"), list) else []
            thoughts = [part for part in parts if isinstance(part, dict) and part.get("type") in _THINKING_PARTS]
            # Routers give the same text in several of these.
            places = [message.get(key) for key in ("reasoning_content", "reasoning", "reasoning_details")]
            texts = (_text(place).strip() for place in (*places, message.get("thinking_blocks"), thoughts))
            return next(filter(None, texts), "")
    return ""


def _text(value: Any) -> str:
    """Encrypted reasoning has none of these keys."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text, value)))
    if isinstance(value, dict):
        return _text(value.get("text") or value.get("thinking") or value.get("summary"))
    return value if isinstance(value, str) else ""
