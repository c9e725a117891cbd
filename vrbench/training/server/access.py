"""Who may ask: the holder of the token, or with none set, programs on this machine other than web pages."""

import hmac
from base64 import b64decode
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import web

from vrbench.client import TOKEN_VARIABLE
from vrbench.training.server.settings import Refusal, is_loopback


def check_access(request: web.Request, token: str | None) -> None:
    if not token:
        # A page reaches loopback from its own origin, or through a name of its own that it points here.
        if "Origin" in request.headers or not is_loopback(_host(request)):
            raise Refusal(403, "a server with no token answers only to localhost, and not to web pages")
    elif request.path != "/health" and not hmac.compare_digest(_credential(request), token.encode()):
        raise Refusal(401, f"the token is missing or wrong: set {TOKEN_VARIABLE} to the server's")


def check_type(request: web.Request, *allowed: str) -> None:
    """None of ours is a type that a page may send without asking first."""
    if request.content_type not in allowed:
        raise Refusal(415, f"Content-Type must be {' or '.join(allowed)}")
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise Refusal(415, "a compressed request is not accepted")


def _host(request: web.Request) -> str:
    with suppress(ValueError):
        return urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
    return ""


def _credential(request: web.Request) -> bytes:
    """A bearer token, or a password: Flow-Factory's client can send only that, from ~/.netrc."""
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    with suppress(ValueError):
        return b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.strip().encode()
    return b""
