"""Find the plan in a model's reply. Both parsers take time linear in its length."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from vrbench.questions.puzzles.reply_text import ONLY_CLOSERS, split_reply
from vrbench.questions.puzzles.standing import CORRECTION, PLAN_NOUN, Form, Standing, standing

_TRIM = "\"'` \t\r\n*\\$"
_ANSWER_KEY = re.compile(rf"(?:(?:final|best|shortest|optimal)_)?(?:{PLAN_NOUN}|directions|steps)", re.IGNORECASE)
# A list ends at the next bracket of either kind, so no character is read twice.
_LIST = re.compile(r"\[([^\[\]]*+)(\]?)")
_KEY_BEFORE = re.compile(r"""["']?\b(\w++)(["']?)[\s*`]*+(?:[:=]|\bis\b:?)(?:[\s*`]|json)*+\Z""", re.IGNORECASE)
_NOT_A_LIST = r"""["']{key}["']\s*+:\s*+(?:null|None|["']([^"'\[\]]*+)["'])"""
_NO_BRACKETS = re.compile(rf"\b{PLAN_NOUN}[ *]*+:[\s*:]*+([\w ,→>-]++)(?=[.*<\r\n]|\Z)", re.IGNORECASE)
# How far the words that speak of a list may be from it.
_REACH = 120
_COMMENT = re.compile(r"(?://|#)[^\n]*")
_DIRECTION = re.compile(r"""direction["']\s*+:\s*+["']([\w -]++)""", re.IGNORECASE)
_SEPARATOR = re.compile(r"[,;\n→]|->")
_WORD = re.compile(r"[\w -]{1,40}")


class Reading(NamedTuple):
    """`several` says that the reply holds different plans outside its thinking, so that `plan` was a choice."""

    plan: list[str] | None
    several: bool = False


class _Candidate(NamedTuple):
    """`words` is None where an answer was begun and can't be read."""

    start: int
    end: int
    words: list[str] | None
    form: Form


def read_plan(reply: str, key: str, vocabulary: Sequence[str], example: Sequence[str] = ()) -> Reading:
    """The answer, spelt as in `vocabulary`. If it is broken, no draft stands in.

    The prompt's `example`, or a plan in a thought, counts only where it ends a reply that has no other plan.
    """
    spelling = {_fold(word): word for word in vocabulary}
    said, thought = split_reply(reply)
    for text, is_said in (said, True), (thought, False):
        found = sorted(_candidates(text, key, spelling), key=lambda candidate: candidate.end)
        own = [candidate for candidate in found if candidate.words != list(example) or not example]
        if own and is_said:
            return _choose(text, own)
        if found and ONLY_CLOSERS.match(text, (last := (own or found)[-1]).end):
            return Reading(last.words)
    return Reading(None)


def _choose(text: str, candidates: list[_Candidate]) -> Reading:
    """The most explicit, and of those the last. One that the reply takes back yields to the next that it proposes."""
    plan, bar, position = None, Standing.REJECTED, 0
    plans: set[tuple[str, ...]] = set()
    for start, end, words, form in candidates:
        between, position = text[position:start], end
        rank = standing(form, between[-_REACH:], text[end : end + _REACH])
        if CORRECTION.search(between):
            bar = min(bar, Standing.ASIDE)
        # "[left]" in a sentence names a move.
        if words and len(words) == 1 and form == Form.BARE and rank <= Standing.LABELLED:
            rank = min(rank, Standing.MENTIONED)
        elif words:
            plans.add(tuple(words))
        if rank >= bar:
            plan, bar = words, rank
    return Reading(plan, len(plans) > 1)


def _candidates(text: str, key: str, spelling: dict[str, str]) -> Iterator[_Candidate]:
    whole, position = text.strip(), 0
    for match in _LIST.finditer(text):
        named = _KEY_BEFORE.search(text, max(position, match.start() - _REACH), match.start())
        form, position, closed = _form(named, key), match.start(), bool(match[2])
        if form is None or (closed and match[1].strip() in ("...", "…")):
            continue
        words = _words(match[1], spelling)
        # Where the list is cut off, so may its last word be.
        entire = (words or []) if closed else (words or [])[:-1] or words or []
        known = 2 * sum(_fold(word) in spelling for word in entire) > len(entire)
        if known or form == Form.ASKED_KEY or (form and (not closed or words == [])) or match[0] == whole == "[]":
            start = named.start() if named and form >= Form.OTHER_KEY else match.start()
            yield _Candidate(start, match.end(), words if closed else None, form)
    for match in re.finditer(_NOT_A_LIST.format(key=re.escape(key)), text, re.IGNORECASE):
        words = _words(match[1], spelling) if match[1] else None
        yield _Candidate(*match.span(), words if words and _fold(words[0]) in spelling else None, Form.ASKED_KEY)
    for match in _NO_BRACKETS.finditer(text):
        if (words := _words(match[1], spelling)) and all(_fold(word) in spelling for word in words):
            yield _Candidate(*match.span(1), words, Form.LABEL)


def _form(named: re.Match[str] | None, key: str) -> Form | None:
    """None for an object's field that holds something else."""
    if named is None:
        return Form.BARE
    name, quoted = named.groups()
    if name.lower() == key.lower():
        return Form.ASKED_KEY if quoted else Form.LABEL
    if _ANSWER_KEY.fullmatch(name):
        return Form.OTHER_KEY if quoted else Form.LABEL
    return None if quoted else Form.BARE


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
