"""How long an endpoint asks us to wait, in any of the places where providers say it."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_NUMBER = r"\d+(?:\.\d+)?"
_SPAN = rf"({_NUMBER}) ?(ms|milliseconds?|s|sec(?:ond)?s?|m|min(?:ute)?s?|h|hours?)(?![a-z])"
_UNIT_S = {"s": 1, "m": 60, "h": 3600}
# Gemini's retryDelay and "retry in 41.7s", OpenAI's "try again in 1m26s", Azure's "retry after 20 seconds".
_IN_BODY = re.compile(rf"(?:retry_?delay\W+|(?:try again|retry) (?:in|after) )((?:{_SPAN} ?)+)", re.IGNORECASE)
# OpenRouter repeats the headers of the limit that was met in the error's metadata.
_HEADER_IN_BODY = re.compile(r"""(x-ratelimit-[a-z-]+)["']: ?["']?([\w.]+)""", re.IGNORECASE)
_EPOCH_S, _EPOCH_MS = 1e9, 1e12  # No wait is so long, so a number past these is a moment.


def stated_wait_s(status: int, headers: Mapping[str, str], body: str) -> float | None:
    """The longest wait that is asked for outright, or else the time until a spent rate limit is reset."""
    fields = {name.lower(): value for name, value in (*headers.items(), *_HEADER_IN_BODY.findall(body))}
    waits = [_seconds(match[1]) for match in _IN_BODY.finditer(body)] + [_seconds(fields.get("retry-after", ""))]
    waits += [_seconds(f"{fields[name]}ms") for name in ("retry-after-ms", "x-ms-retry-after-ms") if name in fields]
    if status == 429 and all(wait is None for wait in waits):
        waits = [
            _seconds(value)
            for name, value in fields.items()
            if re.search("ratelimit.*-reset", name) and fields.get(name.replace("reset", "remaining"), "0") == "0"
        ]
    return max((wait for wait in waits if wait is not None), default=None)


def _seconds(text: str) -> float | None:
    """From now. The text is seconds, spans such as 6m0s, a Unix time in s or ms, or an HTTP or RFC 3339 date."""
    text = text.strip()
    if re.fullmatch(_NUMBER, text):
        number = float(text)
        if number < _EPOCH_S:
            return number
        return max(0.0, (number if number < _EPOCH_MS else number / 1000) - datetime.now(UTC).timestamp())
    if re.fullmatch(f"(?:{_SPAN} ?)+", text.lower()):
        spans = re.findall(_SPAN, text.lower())
        return sum(float(n) * (0.001 if unit.startswith(("ms", "mil")) else _UNIT_S[unit[0]]) for n, unit in spans)
    parsers: tuple[Callable[[str], datetime], ...] = (parsedate_to_datetime, datetime.fromisoformat)
    for parse in parsers:
        try:
            moment = parse(text)
        except (ValueError, OverflowError):
            continue
        return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
    return None
