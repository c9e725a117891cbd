"""Sending a request body to an OpenAI-compatible endpoint, with timeouts and back-off."""

import asyncio
import json
import logging
import os
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import openai

from vrbench.models.chat.completion import Completion, parse_completion
from vrbench.models.chat.failures import LONG_WAIT_S, SHORT_WAIT_S, ChatError, RateLimitError, TransientError, classify
from vrbench.models.chat.keys import is_loopback
from vrbench.models.chat.spec import ModelSpec

ROUTE = "/chat/completions"
OPENAI_HOST = "api.openai.com"
MAX_MESSAGE = 300
MIN_SECRET_LENGTH = 8  # A shorter key is a placeholder, such as EMPTY, and may be a word of an answer.
_GIVEN_UP = ("abort", "aborted", "insufficient_system_resource")
_CUT_OFF = "max_tokens or model output limit was reached"  # OpenAI's 400, where reasoning took all the tokens.

log = logging.getLogger(__name__)


class ChatClient:
    """One model's connection. Once `stopped` is set, no further try is made, but those in flight finish."""

    def __init__(self, model: ModelSpec, key: str | None) -> None:
        endpoint = (model.endpoint or "").rstrip("/").removesuffix(ROUTE)
        self.stopped = asyncio.Event()
        self._model, self._key, self._host = model, key, urlsplit(endpoint).netloc
        self._quiet_until, self._replies = 0.0, 0
        self._endpoint, self._tls = endpoint, ssl.create_default_context()
        self._idle: list[openai.AsyncOpenAI] = []

    async def close(self) -> None:
        for connection in self._idle:
            await connection.close()

    @contextmanager
    def _connection(self) -> Iterator[openai.AsyncOpenAI]:
        """A client for each request in flight: a shared one scans all its connections at every request."""
        connection = self._idle.pop() if self._idle else self._connect()
        try:
            yield connection
        finally:
            self._idle.append(connection)

    def _connect(self) -> openai.AsyncOpenAI:
        proxied = not is_loopback(self._endpoint)
        return openai.AsyncOpenAI(
            base_url=self._endpoint,
            api_key=self._key or "none",  # or the library would send OPENAI_API_KEY to whichever host this is
            default_headers=None if self._host == OPENAI_HOST else _only_own_account(self._key),
            max_retries=0,
            timeout=None,
            http_client=openai.DefaultAsyncHttpxClient(verify=self._tls, trust_env=proxied, follow_redirects=False),
        )

    async def complete(self, body: bytes, wasted: Callable[[Completion], None] | None = None) -> tuple[Completion, int]:
        """The reply, and the tries that it took. Raises the last try's ChatError.

        `wasted` hears of each try that failed but was billed. Losing a turn under a rate limit to other requests
        uses up no attempt.
        """
        tries, failures, not_before, replies_seen = 0, 0, 0.0, self._replies
        failure = ChatError("the model was stopped")
        while failures < self._model.max_attempts and await self._wait_until(not_before):
            tries += 1
            try:
                completion = await self._try(body, wasted)
            except TransientError as error:
                failures += not (isinstance(error, RateLimitError) and self._replies > replies_seen)
                failure, replies_seen = error, self._replies
                wait_s = error.wait_s(max(failures, 1), self._model.backoff_scale)
                not_before = monotonic() + wait_s
                if error.retry_after_s is not None:  # It speaks for the account, so every request waits.
                    if wait_s >= LONG_WAIT_S and self._quiet_until <= monotonic():
                        log.warning("%s waits %.0f s, as %s asks", self._model.id, wait_s, self._host)
                    self._quiet_until = max(self._quiet_until, not_before)
            else:
                self._replies += 1
                return completion, tries
        raise failure

    async def _wait_until(self, moment: float) -> bool:
        """False if the model was stopped."""
        while not self.stopped.is_set() and (left_s := max(moment, self._quiet_until) - monotonic()) > 0:
            await self._pause(left_s)
        return not self.stopped.is_set()

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stopped.wait(), seconds)

    async def _try(self, body: bytes, wasted: Callable[[Completion], None] | None) -> Completion:
        # The library's errors quote the reply, which may quote the key, so none is chained to ours.
        try:
            async with asyncio.timeout(self._model.timeout_seconds):  # Of the whole: a trickle doesn't extend it.
                with self._connection() as connection:
                    raw = await connection.post(ROUTE, cast_to=bytes, content=body)
        except TimeoutError:
            raise TransientError(f"no reply in {self._model.timeout_seconds:g} s", SHORT_WAIT_S) from None
        except openai.APIConnectionError as error:
            cause = self._one_line(str(error.__cause__ or error))
            raise TransientError(f"the connection to {self._host} failed: {cause}", SHORT_WAIT_S) from None
        except openai.APIStatusError as error:
            reply, response = error.response, self._decode(error.response.content)
            if _CUT_OFF in str(response):
                return Completion("", "length", None, self._host, response)
            raise self._failure(reply.status_code, response, reply.headers) from None
        response = self._decode(raw)
        try:
            return self._completion(response)
        except ChatError:
            if wasted and isinstance(response, dict) and isinstance(usage := response.get("usage"), dict):
                wasted(Completion("", "error", usage, self._host))
            raise

    def _completion(self, response: Any) -> Completion:
        if (status := _status_in_body(response)) is not None:
            raise self._failure(status, response, {})
        try:
            completion = parse_completion(response, self._host)
        except ValueError:
            raise TransientError(f"not a chat completion: {self._one_line(str(response))}", LONG_WAIT_S) from None
        if completion.finish_reason in _GIVEN_UP or not (completion.text or completion.finish_reason):
            raise TransientError("the server ended the reply before the model did", LONG_WAIT_S)
        return completion

    def _decode(self, raw: bytes) -> Any:
        """JSON if it is, or else text, without the key. Gemini wraps its errors in a list."""
        text = raw.decode(errors="replace")
        try:
            value = self._scrubbed(json.loads(text, parse_constant=lambda _: None))
        except (ValueError, RecursionError):
            return self._scrubbed(text)
        return value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else value

    def _scrubbed(self, value: Any) -> Any:
        if not self._key or len(self._key) < MIN_SECRET_LENGTH:
            return value
        if isinstance(value, dict):
            return {self._scrubbed(name): self._scrubbed(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._scrubbed(item) for item in value]
        return value.replace(self._key, "[key]") if isinstance(value, str) else value

    def _failure(self, status: int, body: Any, headers: Any) -> ChatError:
        message = f"HTTP {status}: {self._one_line(_said(body))}"
        if status == 404 and not urlsplit(self._endpoint).path:
            message += f" (for {ROUTE}; most servers need model.endpoint to end in /v1)"
        schema = self._model.structured_output or "response_format" in self._model.extra_body
        return classify(status, str(body), message, headers, schema=schema)

    def _one_line(self, text: str) -> str:
        """Also drops a key that is quoted with stars for its middle."""
        if self._key:
            text = re.sub(rf"(?<!\w){re.escape(self._key)}(?!\w)", "[key]", self._scrubbed(text))
        return " ".join("[key]" if "***" in word else word for word in text.split())[:MAX_MESSAGE]


def _only_own_account(key: str | None) -> dict[str, Any]:
    """Headers that undo those the library takes from OPENAI_* variables, which are no other host's business."""
    custom = (line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
    names = ["OpenAI-Organization", "OpenAI-Project", *(name for name in custom if name.lower() != "authorization")]
    return dict.fromkeys(names, openai.Omit()) | {"Authorization": f"Bearer {key or 'none'}"}


def _said(body: Any) -> str:
    """An error's own words. A router's are only "Provider returned error", with the provider's beside them."""
    match body:
        case {"error": {"message": str(message), "metadata": {"raw": raw}}}:
            return f"{message}: {raw}"
        case {"error": {"message": str(message)}} | {"message": str(message)} if message:
            return message
    return str(body)


def _status_in_body(response: Any) -> int | None:
    """A router that has already sent its 200 reports a provider's failure in the body, or in the choice."""
    if not isinstance(response, dict):
        return None
    choices = response.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    error = response.get("error") or choice.get("error")
    if not error and choice.get("finish_reason") != "error":
        return None
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if re.fullmatch(r"[45]\d\d", code) else 502
