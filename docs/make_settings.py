"""Remake docs/settings.md from the settings' definitions: python docs/make_settings.py"""

import ast
import inspect
import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from vrbench.jobs.config import Config
from vrbench.models.chat.spec import ModelSpec
from vrbench.models.video.spec import CallableSpec, CommandSpec, DiffusersSpec

PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """<!-- Made by docs/make_settings.py. Edit the docstrings beside the settings, and run it. -->

# Settings

A setting is written `key=value` on the command line, in any order. Each job reads the settings that it needs and
ignores the rest. A preset, such as `+experiment=maze_hard`, `protocol=paper` or `model=openai`, changes several
defaults at once; `vrbench --help` lists the presets. An empty default below means that the setting is unset.
"""
SPECS: dict[str, tuple[str, type[BaseModel]]] = {
    "Chat models": ("model.", ModelSpec),
    "Every sampler": ("sampler.", inspect.getmro(CommandSpec)[1]),
    "`sampler=diffusers`": ("sampler.", DiffusersSpec),
    "`sampler=command`": ("sampler.", CommandSpec),
    "`sampler=callable`": ("sampler.", CallableSpec),
}


def described(schema: type) -> Iterator[tuple[str | None, str, str]]:
    """Each field of the class itself that has a docstring: the comment above it if any, its name and the docstring."""
    source = inspect.getsource(schema)
    lines = source.splitlines()
    for node, following in pairwise(ast.parse(source).body[0].body):
        if isinstance(node, ast.AnnAssign) and isinstance(following, ast.Expr):
            above = lines[node.lineno - 2].strip()
            yield above[2:] if above.startswith("# ") else None, node.target.id, following.value.value


def heading(title: str) -> str:
    return f"\n## {title}\n\n| Setting | Default | Meaning |\n|---|---|---|\n"


def row(key: str, default: Any, meaning: str) -> str:
    shown = "" if default in (None, [], {}) else f" `{default if isinstance(default, str) else json.dumps(default)}` "
    return f"| `{key}` |{shown}| {meaning} |\n"


def page() -> str:
    text, defaults = INTRODUCTION, asdict(Config())
    for title, name, meaning in described(Config):
        text += (heading(title) if title else "") + row(name, defaults[name], meaning)
    for title, (prefix, spec) in SPECS.items():
        text += heading(title)
        for _, name, meaning in described(spec):
            field = spec.model_fields[name]
            text += row(prefix + name, None if field.is_required() else field.default, meaning)
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
