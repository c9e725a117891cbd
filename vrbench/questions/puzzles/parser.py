"""Find the plan in a model's reply. Both parsers take time linear in its length."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

_THOUGHT = r"(?:think|thinking|thought|reasoning|analysis|scratchpad)"
_THOUGHT_TAG = re.compile(rf"[<\[◁](/?){_THOUGHT}[>\]▷]", re.IGNORECASE)
_QUOTES = "\"'`“”‘’"
_TRIM = _QUOTES + " \t\r\n*\\"
_ANSWER_KEYS = {"path", "actions", "moves", "plan", "route", "answer", "solution", "directions", "steps"}
# A list ends at the next bracket of either kind, so no character is read twice.
_LIST = re.compile(r"\[([^\[\]]*+)(\]?)")
_KEY_BEFORE = re.compile(rf"\b(\w++)\\?([{_QUOTES}]?)[\s*]*+(?:[:=]|\bis\b:?)(?:[\s*`]|json)*+\Z", re.IGNORECASE)
_KEY_REACH = 80
_NOT_A_LIST = r"""["']{key}["']\s*+:\s*+(?:null|None|["']([^"'\[\]]*+)["'])"""
_COMMENT = re.compile(r"(?://|#)[^\n]*")
_DIRECTION = re.compile(r"""direction["']\s*+:\s*+["']([\w -]++)""", re.IGNORECASE)
_SEPARATOR = re.compile(r"[,\n→]|->")
_WORD = re.compile(r"[\w -]{1,40}")
_ONLY_CLOSERS = re.compile(r"(?:[\s`},.*$]|</\w++>|<\|\w++\|>)*+\Z")
_LINE_END = re.compile(r"[ \t`*.]*+(?:[\r\n]|\Z)")


class _Candidate(NamedTuple):
    """`words` is None where an answer was begun and can't be read. A `firm` one is not just a list in a sentence."""

    end: int
    words: list[str] | None
    firm: bool


def parse_plan(reply: str, key: str, vocabulary: Sequence[str], example: Sequence[str] = ()) -> list[str] | None:
    """The final answer, spelt as in `vocabulary`, or None. If the last answer is broken, no earlier one stands in.

    The prompt's `example` counts only where it ends a reply that has no other plan.
    """
    spelling = {_fold(word): word for word in vocabulary}
    said, unfinished = _without_thoughts(reply)
    for text in said, unfinished:
        found = sorted(_candidates(text, key, spelling), key=lambda candidate: candidate.end)
        own = [candidate for candidate in found if candidate.words != list(example) or not example]
        if found:
            last = ([candidate for candidate in own if candidate.firm] or own or found)[-1]
            # A thought that was never closed holds drafts, unless the reply ends on the plan.
            if (own and text is said) or _ONLY_CLOSERS.match(text, last.end):
                return last.words
    return None


def _without_thoughts(reply: str) -> tuple[str, str]:
    """What is outside thinking tags, and what follows one that is never closed."""
    said: list[str] = []
    position, thinking = 0, False
    for tag in _THOUGHT_TAG.finditer(reply):
        if not thinking:
            # Some chat templates open the tag themselves, so that the reply only closes it.
            if tag[1]:
                said.clear()
            else:
                said.append(reply[position : tag.start()])
        position, thinking = tag.end(), not tag[1]
    rest = reply[position:]
    return ("\n".join(said), rest) if thinking else ("\n".join([*said, rest]), "")


def _candidates(text: str, key: str, spelling: dict[str, str]) -> Iterator[_Candidate]:
    whole = text.strip()
    for match in _LIST.finditer(text):
        before = text[max(0, match.start() - _KEY_REACH) : match.start()]
        named = _KEY_BEFORE.search(before) if match[1] or match[2] or ":" in before else None
        keyed = named is not None and (named[1].lower() == key.lower() or named[1].lower() in _ANSWER_KEYS)
        if (named and named[2] and not keyed) or (match[2] and match[1].strip() in ("...", "…")):
            continue
        words = _words(match[1], spelling)
        known = bool(words) and 2 * sum(_fold(word) in spelling for word in words or ()) > len(words or ())
        if named and keyed and (named[2] or known or not match[2] or words == []):
            yield _Candidate(match.end(), words if match[2] else None, True)
        elif known or (words == [] and match[0] == whole):
            alone = before.rstrip(" \t`*").endswith("\n") and _LINE_END.match(text, match.end())
            firm = bool(alone or (len(words or ()) > 1 and _ONLY_CLOSERS.match(text, match.end())))
            yield _Candidate(
                match.end(), words if match[2] else None, firm or (match.end() == len(text) and not match[2])
            )
    for match in re.finditer(_NOT_A_LIST.format(key=re.escape(key)), text, re.IGNORECASE):
        words = _words(match[1], spelling) if match[1] else None
        yield _Candidate(match.end(), words if words and _fold(words[0]) in spelling else None, True)


def _words(body: str, spelling: dict[str, str]) -> list[str] | None:
    items = _DIRECTION.findall(body) or _SEPARATOR.split(_COMMENT.sub("", body))
    words = [word for item in items if (word := item.strip(_TRIM))]
    return [spelling.get(_fold(word), word) for word in words] if all(map(_WORD.fullmatch, words)) else None


def _fold(word: str) -> str:
    return word.casefold().replace("-", "_").replace(" ", "_")


def parse_published(reply: str, key: str, accepts: Callable[[Sequence[Any]], bool]) -> list[Any] | None:
    """The first of the whole reply, its first fence and its outermost braces that is an object with such a list."""
    pieces = reply.split("```", 2)
    fenced = pieces[1].removeprefix("json") if len(pieces) == 3 else ""
    for text in reply, fenced, reply[reply.find("{") : reply.rfind("}") + 1]:
        try:
            content = json.loads(text)
        except (ValueError, RecursionError):
            continue
        if isinstance(content, dict) and isinstance(items := content.get(key), list):
            return items if accepts(items) else None
    return None
