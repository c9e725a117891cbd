"""What a failed request means: try again, give up the question, or stop the model."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

SHORT_WAIT_S = 1
LONG_WAIT_S = 10
MAX_WAIT_S = 300

_MEDIA_NOT_FETCHED = re.compile(
    "429 status code when fetching image|media_url_not_fetchable|media_url_origin_error"
    "|failed to download media|origin returned http 429",
    re.IGNORECASE,
)
# Some providers report these with a 400 or a 429.
_BAD_ACCOUNT_OR_MODEL = re.compile(
    "api.key.(not.valid|invalid|expired)|(valid|incorrect).api.key"
    "|insufficient_quota|model_not_found|not a valid model",
    re.IGNORECASE,
)
_MODERATED = re.compile("flagged|moderation", re.IGNORECASE)


class ChatError(Exception):
    """A request got no answer. The message is one line, and holds no key."""


class RefusedError(ChatError):
    """This request will never be answered, though others may be."""


class UnusableError(ChatError):
    """No request to this model will be answered: its key, credit, name or endpoint is wrong."""


class TransientError(ChatError):
    def __init__(self, message: str, first_wait_s: float, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.first_wait_s, self.retry_after_s = first_wait_s, retry_after_s

    def wait_s(self, failures: int, scale: float) -> float:
        """What the server asked for, or else a wait that doubles with each failure."""
        doubled = self.first_wait_s * scale * 2 ** (failures - 1)
        return min(doubled if self.retry_after_s is None else self.retry_after_s, MAX_WAIT_S)


def classify(status: int, body: str, message: str, retry_after: str | None) -> ChatError:
    if _MEDIA_NOT_FETCHED.search(body) or status >= 500:
        return TransientError(message, LONG_WAIT_S, parse_retry_after(retry_after))
    if status == 403 and _MODERATED.search(body):
        return RefusedError(message)
    if status < 400 or status in (401, 402, 403, 404, 405) or _BAD_ACCOUNT_OR_MODEL.search(body):
        return UnusableError(message)
    if status in (408, 409, 429):
        return TransientError(message, SHORT_WAIT_S, parse_retry_after(retry_after))
    return RefusedError(message)


def parse_retry_after(header: str | None) -> float | None:
    """Seconds from now. The header holds seconds or a date."""
    if header and re.fullmatch(r"\d+(\.\d*)?", header.strip()):
        return float(header)
    try:
        moment = parsedate_to_datetime(header or "")
    except (ValueError, OverflowError):
        return None
    return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
