"""Names made short enough for a table or a figure, in the characters that it can set."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

from vrbench.report.latex import latex_text

# What pdflatex sets with no package loaded.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_LETTERS = dict(zip("ßæÆœŒøØłŁı", ("ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L", "i"), strict=True))
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_SYMBOLS = (
    {char: rf"\{name}{{}}" for char, name in _LETTERS.items()}
    | {char: rf"$\{name}$" for char, name in zip("αβγδεζηθικλμνξπρστφχψω", _GREEK.split(), strict=True)}
    | {"–": r"\textendash{}", "—": r"\textemdash{}", "×": r"$\times$", "·": r"$\cdot$", "…": r"\ldots{}"}
    # Its usual form is a bitmap font where cm-super is not installed.
    | {"$": r"$\mathdollar$"}
)


def spelled(text: str, can_set: Callable[[str], bool]) -> str:
    """Any other character is given by its number, as in U+6A21."""
    composed = unicodedata.normalize("NFC", text)
    return "".join(char if char.isprintable() and can_set(char) else f"U+{ord(char):04X}" for char in composed)


def shortened(names: Iterable[str], most: int, can_set: Callable[[str], bool]) -> dict[str, str]:
    """A long name loses its middle, since versions and steps differ at the end. No two come out the same."""
    labels = {}
    for name in names:
        text = spelled(name, can_set)
        labels[name] = text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"
    uses, seen = Counter(labels.values()), Counter[str]()
    for name, label in labels.items():
        if uses[label] > 1:
            seen[label] += 1
            labels[name] = f"{label} ({seen[label]})"
    return labels


def pdflatex_sets(char: str) -> bool:
    return _command(char) is not None


def for_pdflatex(text: str) -> str:
    """In ASCII, so that it compiles whatever the document's encodings."""
    return "".join(_command(char) or "" for char in spelled(text, pdflatex_sets))


def _command(char: str) -> str | None:
    if char in _SYMBOLS or char.isascii():
        return _SYMBOLS.get(char) or latex_text(char)
    base, *marks = list(unicodedata.normalize("NFD", char))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    return None
