"""A model's answers, appended a JSON line each to <Task>.jsonl, and the marks that grading gives them."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from pydantic import TypeAdapter

from vrbench.errors import InputError
from vrbench.records.store import Format, appending, each_line, repair

ANSWERS = Format(optional=True)  # The published records have no version.
MARKS_FILE = "marks.jsonl"
TORN_FILE = "torn.txt"
MAX_NAME = 120
_CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_FILTERED = re.compile("content_filter|safety|recitation|prohibited_content|blocklist|spii|refusal", re.IGNORECASE)

MarkStatus = Literal["marked", "unparsed", "unanswered"]


@dataclass
class Answer:
    """The published record's fields, then ours. `protocol_sha256` is the request's hash, `response` the raw reply.

    `attempt` counts HTTP tries over all draws. `cost_usd` includes discarded draws, and is None if unknown.
    `adapted` has the model's settings that were sent otherwise than the hash says, as the endpoint refused them.
    `format_version` is set as it is stored.
    """

    id: str
    task: str
    answer: str = ""
    sample_index: int | None = None
    question_index: int | None = None
    protocol_sha256: str = ""
    finish_reason: str | None = None
    usage: dict[str, Any] | None = None
    elapsed_seconds: float | None = None
    attempt: int | None = None
    video_sha256: str | None = None
    lossy_fallback: bool | None = False
    response: Any = None
    timestamp: str | float | None = None
    condition: str | None = None

    format_version: int = 1
    host: str | None = None
    cost_usd: float | None = None
    discarded_usage: list[dict[str, Any] | None] = field(default_factory=list)
    indexes: dict[str, int] = field(default_factory=dict)
    from_reasoning: bool = False
    adapted: dict[str, Any] = field(default_factory=dict)
    max_tokens: int | None = None

    @property
    def truncated(self) -> bool:
        return (self.finish_reason or "").lower() in _CUT_OFF

    @property
    def filtered(self) -> bool:
        return bool(_FILTERED.search(self.finish_reason or ""))


_ANSWER = TypeAdapter(Answer)


def safe_name(name: str) -> str:
    """One file name that stays in its folder. Different names stay different."""
    safe = re.sub(r"^\.|\.$", "%2E", quote(name, safe="+=@, ", errors="surrogatepass")) or "%"
    return safe if len(safe) <= MAX_NAME else f"{safe[: MAX_NAME - 17]}-{sha256(safe.encode()).hexdigest()[:16]}"


def append_answer(folder: Path, answer: Answer) -> None:
    """The line is with the system when this returns. After a line that a kill tore, it starts a fresh one."""
    name = f"{safe_name(answer.task)}.jsonl"
    path = folder / (f"%{name}" if name.lower() == MARKS_FILE else name)
    with appending(path) as add:
        add(json.dumps(vars(answer) | ANSWERS.stamp({}), separators=(",", ":")).encode())


def answer_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("*.jsonl")) if path.name != MARKS_FILE and path.name[0] != "."]


def set_torn_lines_aside(folder: Path) -> None:
    """Leaves files that any JSON Lines reader takes. The caller must be the only writer."""
    for path in answer_files(folder):
        # A line may be a slip in an edit, and worth mending.
        repair(path, partial(_is_torn, path), aside=folder / TORN_FILE)


def _is_torn(path: Path, line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        _require_utf8(path, line)
        return bool(line.strip())
    return False


def each_answer(folder: Path) -> Iterator[Answer]:
    """Every record in a model's folder, superseded ones too, oldest first in each file. Torn lines are passed over."""
    for path in answer_files(folder):
        for _, line in each_line(path):
            if answer := _parse(path, line):
                yield answer


def _require_utf8(path: Path, line: bytes) -> None:
    """Or a file saved in another encoding would pass for torn lines, and be paid for again. A cut character is torn."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(line.rstrip())
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text: {error}") from error


def _parse(path: Path, line: bytes) -> Answer | None:
    try:
        if (answer := _ANSWER.validate_json(line)).format_version == ANSWERS.version:
            return answer
    except ValueError:  # The quick parser takes no null answer, byte-order mark or lone surrogate.
        pass
    if _is_torn(path, line) or not line.strip() or not isinstance(record := json.loads(line), dict):
        return None
    record = ANSWERS.upgrade(record, path)
    try:
        return _ANSWER.validate_python(record | {"answer": ""} if record.get("answer") is None else record)
    except ValueError:
        return None


@dataclass
class Mark:
    """One answer, marked. `credit` is None if unanswered. `cluster` names what it shares with others, such as a level.

    `frames` are URLs or paths, and `picture` is a path under the model's folder. `detail` is the benchmark's own.
    """

    id: str
    task: str
    cluster: str
    status: MarkStatus
    credit: float | None
    prompt: str
    frames: list[str]
    answer: str | None
    parsed: Any = None
    reference: Any = None
    picture: str | None = None
    detail: dict[str, Any] = field(default_factory=dict)


@dataclass
class Grades:
    """`table` is rows of names and numbers to print. `headline` is the figures of the whole, the leading one first.

    `scores` is the benchmark's full result, as JSON.
    """

    marks: list[Mark]
    headline: dict[str, float | None]
    table: list[dict[str, str | float | int | None]]
    scores: dict[str, Any] = field(default_factory=dict)
