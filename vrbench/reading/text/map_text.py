"""Find the maps in a text, among titles, comments and code fences, or in Python or JSON lists of strings."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from textwrap import dedent
from typing import NamedTuple

from vrbench.errors import InputError
from vrbench.reading.text.map_forms import FORMS, MAX_MAP_SIDE

MAX_LINES = 200_000

_FENCE = re.compile(r"\s*(```|~~~)")
_RULE = re.compile(r"[-=_]{3,}")
_NOTE = re.compile(r";|::|//|\w[\w -]*:(\s|$)")
_WORDS = re.compile(r"[A-Z][a-z]{2}|[A-Za-z]{3}[ _]?\d|^#+ .*[A-Za-z]{3}")
_KEY = re.compile(r"([A-Za-z][\w -]*):(.*)")
_NUMBER = re.compile(r"(?:[A-Za-z]+\.?[ _]*)?#?(\d{1,9})[.:]?")
_SPACED = re.compile(r"[^\s,;](?:(?:[ \t]+|[,;] ?)[^\s,;])+,?")


class MapLine(NamedTuple):
    number: int
    text: str


@dataclass
class WrittenMap:
    lines: list[MapLine]
    notes: list[str] = field(default_factory=list)

    @property
    def rows(self) -> list[str]:
        """In upper case, without their indent, and without separators where every cell has one."""
        rows = [line.text.upper() for line in self.lines]
        if len(rows) > 1 and all(_SPACED.fullmatch(row.strip()) for row in rows):
            return [re.sub(r"[\s,;]", "", row) for row in rows]
        return dedent("\n".join(rows)).split("\n")

    @property
    def title(self) -> str | int | None:
        """The note `Title:`, else a number such as `; 7` or `Level 7`, else the first note that is no `Key: value`."""
        notes = [note.strip(";/# \t") for note in self.notes if not note.startswith("::")]
        titles = [key[2].strip() for key in map(_KEY.match, notes) if key and key[1].lower() == "title"]
        numbers = [note for note in notes if _NUMBER.fullmatch(note)]
        title = next(filter(None, (*titles, *numbers, *(note for note in notes if not _KEY.match(note)))), None)
        return int(number[1]) if title and (number := _NUMBER.fullmatch(title)) else title


def find_maps(text: str) -> list[WrittenMap]:
    texts = text.replace("\xa0", " ").splitlines()
    if len(texts) > MAX_LINES:
        raise InputError(f"a file of maps may have at most {MAX_LINES:,} lines")
    lines = [MapLine(number, "" if _FENCE.match(line) else line.rstrip()) for number, line in enumerate(texts, 1)]
    return _plain_maps(lines) or _listed_maps(dedent("\n".join(line.text for line in lines)))


def _plain_maps(lines: Sequence[MapLine]) -> list[WrittenMap]:
    """Notes that follow a map and end at a blank line are its own. The last others before a map are that one's."""
    maps: list[WrittenMap] = []
    runs = [(kind, [line for _, line in run]) for kind, run in groupby(_kinds(lines), key=lambda pair: pair[0])]
    kinds, notes = ["blank", *(kind for kind, _ in runs), "blank"], list[str]()
    for before, (kind, run), after in zip(kinds, runs, kinds[2:], strict=False):
        if kind == "row":
            maps.append(WrittenMap(run, notes))
            notes = []
        elif kind == "note" and (before, after) == ("row", "blank"):
            maps[-1].notes += [line.text.strip() for line in run]
        elif kind == "note":
            notes = [line.text.strip() for line in run]
    return list(_rejoined(maps, lines))


def _kinds(lines: Sequence[MapLine]) -> Iterator[tuple[str, MapLine]]:
    """A line as wide as the rows beside it is a row too, so that a mistyped one is reported and not dropped."""
    widths = [0, *(len(line.text) if line.text and _is_row(line.text) else 0 for line in lines), 0]
    for above, line, own, below in zip(widths, lines, widths[1:], widths[2:], strict=False):
        text, rows_as_wide = line.text.strip(), (above, below).count(len(line.text))
        if not text or _RULE.fullmatch(text):
            yield "blank", line
        elif _NOTE.match(text) or _NUMBER.fullmatch(text):
            yield "note", line
        else:
            yield "row" if own or rows_as_wide > bool(_WORDS.search(text)) else "note", line


def _is_row(line: str) -> bool:
    """Most of its characters are of one form."""
    text = line.strip()[: MAX_MAP_SIDE + 1]
    cells = re.sub(r"[\s,;]", "", text.upper())
    if _NOTE.match(text) or _RULE.fullmatch(text) or re.fullmatch(r"(#?\d+)?", cells):
        return False
    strays = min(len(cells.translate(str.maketrans("", "", form.characters))) for form in FORMS.values())
    if re.search(r"""["'\[\]]""", text) or _WORDS.search(text):
        return not strays
    return 2 * strays < len(re.sub(r"[\d()]", "", cells))


def _rejoined(pieces: Sequence[WrittenMap], lines: Sequence[MapLine]) -> Iterator[WrittenMap]:
    """Pieces with only blank lines between them are one map if they have one player in all."""
    cuts = [index for index, pair in enumerate(pairwise(pieces), 1) if _are_apart(*pair, lines)]
    for start, stop in pairwise([0, *cuts, len(pieces)]):
        group = pieces[start:stop]
        rows = [line for piece in group for line in piece.lines]
        if sum(map("".join(row.text for row in rows).upper().count, "PS@")) == 1:
            yield WrittenMap(rows, [note for piece in group for note in piece.notes])
        else:
            yield from group


def _are_apart(above: WrittenMap, below: WrittenMap, lines: Sequence[MapLine]) -> bool:
    """Whether text stands between them, or one's outer wall meets the other's."""
    last, first = above.lines[-1], below.lines[0]
    meeting = set(last.text.strip() + first.text.strip())
    walled = min(len(above.lines), len(below.lines)) >= 3 and (meeting == {"#"} or meeting <= set("+- "))
    return walled or any(line.text for line in lines[last.number : first.number - 1])


def _listed_maps(source: str) -> list[WrittenMap]:
    """The source is parsed and never run."""
    if not re.search(r"""[\[(]\s*["']""", source):
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_lists_in(ast.parse(source), []))
    except SyntaxError as error:
        raise InputError(f"line {error.lineno or 1}: not a Python or JSON list of strings: {error.msg}") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise InputError("not a Python or JSON list of strings") from error


def _lists_in(node: ast.AST, notes: list[str]) -> Iterator[WrittenMap]:
    if isinstance(node, ast.List | ast.Tuple):
        rows = [MapLine(item.lineno, text.rstrip()) for item in node.elts if (text := _row_in(item)) is not None]
        first = rows[:MAX_MAP_SIDE]
        if len(rows) == len(node.elts) and 2 * sum(_is_row(row.text) for row in first) > len(first):
            yield WrittenMap(rows, notes)
            return
    if isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            yield from _lists_in(value, [f"Title: {key.value!s}"] if isinstance(key, ast.Constant) else [])
    else:
        for child in ast.iter_child_nodes(node):
            yield from _lists_in(child, [])


def _row_in(node: ast.expr) -> str | None:
    """A string, or a list of single characters."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    if isinstance(node, ast.List) and all(len(_row_in(item) or "") == 1 for item in node.elts):
        return "".join(_row_in(item) or "" for item in node.elts)
    return None
