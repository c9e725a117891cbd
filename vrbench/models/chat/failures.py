"""What a failed request means: try again, give up the question, or stop the model."""

import re
from collections.abc import Mapping

from vrbench.models.chat.waits import stated_wait_s

SHORT_WAIT_S = 1
LONG_WAIT_S = 10
RATE_LIMIT_WAIT_S = 20  # Two waits then outlast a limit per minute.
MAX_WAIT_S = 600


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_MEDIA_NOT_FETCHED = _any_of(
    "media_url_not_fetchable|media_url_origin_error|origin returned http 429|status code when fetching",
    "(timeout|timed out|error) while (downloading|fetching)",
    "(failed to|unable to|cannot|could not) (download|fetch|retrieve).{0,30}(media|image|video|file|content|url)",
    "(download|fetch)(ing)?.{0,30}(media|image|video|file).{0,30}(timed out|timeout)",
)
# Some providers report these with a 400 or a 429.
_BAD_ACCOUNT_OR_MODEL = _any_of(
    "api.key.(not.valid|invalid|expired)|(valid|incorrect).api.key",
    "insufficient_quota|credit balance is too low|model_not_found|not a valid model|model not exist",
)
_MODERATED = _any_of("flagged|moderation")
# Gemini names a wait of seconds even with these, though its quotas of a day return only at midnight.
_QUOTA_GONE = _any_of(r"quotaId\W+\w*PerDay", r"metric: \S+, limit: 0\b")
_DAILY = _any_of("per.day|daily")
_LARGER_THAN_THE_LIMIT = _any_of("request too large")
_NOT_TAKEN = _any_of(
    "unsupported.(parameter|value)|unrecognized request argument|unknown (name|parameter|field)",
    "extra.(inputs are not permitted|forbidden)|`temperature` (is deprecated|may only be)",
)
_SETTING = re.compile(r"\b(max_completion_tokens|max_tokens|temperature)\b")
_SCHEMA = _any_of("response.?(format|schema|mime.?type)|json.(schema|mode)|structured.outputs?|guided.(json|decoding)")


class ChatError(Exception):
    """A request got no answer. The message is one line, and holds no key."""


class RefusedError(ChatError):
    """This request will never be answered, though others may be."""


class UnusableError(ChatError):
    """No request to this model will be answered: its key, credit, quota, name, settings or endpoint is wrong."""


class ParameterError(UnusableError):
    """The endpoint does not take a parameter of the body."""

    def __init__(self, message: str, parameter: str) -> None:
        remedy = {
            "temperature": "set model.temperature=null",
            "max_tokens": "set model.max_tokens_key=max_completion_tokens",
            "max_completion_tokens": "set model.max_tokens_key=max_tokens",
            "response_format": "the endpoint takes no response_format, so set model.structured_output=false",
        }[parameter]
        super().__init__(f"{message} ({remedy})")
        self.parameter = parameter


class TransientError(ChatError):
    def __init__(self, message: str, first_wait_s: float, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.first_wait_s, self.retry_after_s = first_wait_s, retry_after_s

    def wait_s(self, failures: int, scale: float) -> float:
        """What the server asked for, or else a wait that doubles with each failure."""
        doubled = self.first_wait_s * scale * 2 ** (failures - 1)
        return min(doubled if self.retry_after_s is None else self.retry_after_s, MAX_WAIT_S)


class RateLimitError(TransientError):
    """The account is asking too fast, which says nothing against this request."""


def classify(status: int, body: str, message: str, headers: Mapping[str, str], *, schema: bool = False) -> ChatError:
    """`schema` says that the request had a response_format."""
    wait_s = stated_wait_s(status, headers, body)
    if schema and status in (400, 404, 422, 500, 501) and _SCHEMA.search(message):
        return ParameterError(message, "response_format")
    if _MEDIA_NOT_FETCHED.search(body) or status >= 500:
        return _passing(TransientError(message, LONG_WAIT_S, wait_s))
    if status == 403 and _MODERATED.search(body):
        return RefusedError(message)
    if status < 400 or status in (401, 402, 403, 404, 405) or _BAD_ACCOUNT_OR_MODEL.search(body):
        return UnusableError(message)
    if status == 429:
        if _LARGER_THAN_THE_LIMIT.search(body):
            return RefusedError(message)
        if _QUOTA_GONE.search(body) or (wait_s is None and _DAILY.search(message)):
            return UnusableError(f"{message} (the day's quota is spent: raise it, or ask again once it is renewed)")
        return _passing(RateLimitError(message, RATE_LIMIT_WAIT_S, wait_s))
    if status in (408, 409):
        return _passing(TransientError(message, SHORT_WAIT_S, wait_s))
    if _NOT_TAKEN.search(body) and (named := _SETTING.search(message)):
        return ParameterError(message, named[0])
    return RefusedError(message)


def _passing(error: TransientError) -> ChatError:
    if (error.retry_after_s or 0) > MAX_WAIT_S:
        return UnusableError(f"{error} (the endpoint asks for a wait of {error.retry_after_s:,.0f} s: ask again then)")
    return error
