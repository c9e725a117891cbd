"""Endpoints and their keys, checked before anything is written or paid for."""

import os
import re
from collections.abc import Sequence
from ipaddress import ip_address
from urllib.parse import urlsplit

from vrbench.errors import InputError
from vrbench.models.chat.spec import ModelSpec
from vrbench.records.documents import ENV_FILE, read_env


def is_loopback(endpoint: str) -> bool:
    host = urlsplit(endpoint).hostname or ""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def read_keys(models: Sequence[ModelSpec]) -> dict[str, str | None]:
    """By model id. The environment wins over .env in the current folder. An endpoint on this machine may have none."""
    saved = read_env()
    keys: dict[str, str | None] = {}
    problems = []
    for model in models:
        variable = model.key_variable or ""
        keys[model.id] = key = (os.environ.get(variable) or saved.get(variable) or "").strip() or None
        if problem := _problem(model, key):
            problems.append(f"{model.id}: {problem}")
    if problems:
        raise InputError("; ".join(problems))
    return keys


def _problem(model: ModelSpec, key: str | None) -> str | None:
    """It quotes no value that could be a key in the wrong place."""
    if model.key_variable and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", model.key_variable):
        return "key_variable must be the name of a variable, in capitals, and not the key"
    if key and not re.fullmatch(r"[!-~]+", key):
        return f"{model.key_variable} holds a space or a character that no key has"
    if model.kind != "endpoint":
        return None
    try:
        url = urlsplit(model.endpoint or "")
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid or not model.endpoint or not model.endpoint.isprintable():
        return "endpoint must be a URL, such as http://127.0.0.1:8000/v1"
    if "@" in url.netloc or url.query:
        return "the endpoint is stored with the results, so it can't hold a login or a query; use key_variable"
    if model.key_variable and not key and not is_loopback(model.endpoint):
        return f"set {model.key_variable} in the environment or in {ENV_FILE}"
    return None
