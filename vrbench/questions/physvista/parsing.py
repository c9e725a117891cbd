"""Reading a reply, or a reference, as an answer. None is unparsed. The benchmark publishes no parser: this is ours."""

import re
from collections.abc import Callable, Mapping
from string import ascii_uppercase

Options = Mapping[str, str]
Parsed = str | float | list[str] | None

MAX_CHARACTERS = 20_000  # of a reply's final part; a longer one is unparsed
_THINKING = "(?:think|thinking|thought|reasoning)"
_CUE = re.compile(
    r"\b(?:answers?(?: (?:is|are|would be|should be)\b ?:?|\"? ?[:：])"
    r"|(?:correct|best|final) (?:option|choice|order|sequence)s? ?(?:(?:is|are)\b ?:?|:))",
    re.IGNORECASE,
)
_LETTER = r"(?<![\w'’°])(?<!\w-)[A-Z](?![\w°]|['’.-]\w)"
_ITEM = rf"(?i:(?:option|choice)s? )?[(\[\"']{{0,2}}{_LETTER}[)\]\"']{{0,2}}"
_RUN = rf"{_ITEM}(?:(?:[ ,;/&+、]|and\b|or\b){{1,8}}+{_ITEM}){{0,25}}+"
# "A ball falls" and "I think" hold no label, and "A because" does.
_WORD_NOT_LABEL = re.compile(
    r"(?:(?:^|(?<=[.!?:\n\"]))[ (]{0,4}A|\bI)(?= (?!(?:and|or|is|are|because|since|as|seems|was|fits)\b)(?:\d|[a-z]))"
)
_REJECTED = re.compile(
    rf"(?i:\b(?:not|nor|neither|than|unlike|instead of|rules? out)|n['’]t be) {_RUN}"
    rf"|{_RUN} (?:is|are)(?:n['’]t| not| wrong| incorrect| false| unlikely)"
)
_CONCLUSION = re.compile(rf"(?i:\b(?:so|therefore|thus|hence|choose|pick|select)\b)[ ,:]+(?:it is |it's )?({_RUN})\W*$")
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d+(?:\.\d+)?|\.\d+)")
_SCALE = re.compile(r"\d{1,3} ?(?:-|–|to) ?\d{1,3}[ -]scale|scale (?:of|from) \d+ ?(?:-|–|to) ?\d+|\(\d+ ?[-–] ?\d+\)")
_EDGES = " \t\n.,:;!\"'()[]{}"


def read_options(options: str) -> dict[str, str]:
    """Each option's text by its label. Labels run from A, at the starts of lines or else anywhere."""
    for before in (r"^[ \t-]*", r"(?<![\w(])"):
        marks: list[re.Match[str]] = []
        for mark in re.finditer(rf"{before}\(?([A-Z])[.):：]", options, re.MULTILINE):
            if ascii_uppercase.index(mark[1]) == len(marks):
                marks.append(mark)
        if len(marks) > 1:
            ends = [mark.start() for mark in marks[1:]] + [len(options)]
            return {mark[1]: options[mark.end() : end].strip() for mark, end in zip(marks, ends, strict=True)}
    return {}


def _final_part(reply: str) -> tuple[str, bool]:
    """The part that holds the answer, without markup, and whether the reply itself pointed to it."""
    text = re.split(rf"(?i)</{_THINKING}>", reply.replace("\r\n", "\n"))[-1]
    *before, tagged = re.split(r"(?i)<answer>|<\|begin_of_box\|>", text)
    # Thinking that never ends was cut off, and holds no answer.
    text = re.split(rf"(?i)</answer>|<\|end_of_box\|>|<{_THINKING}>", tagged)[0]
    text = re.sub(r"\\(?:text|textbf|mathrm)\{([^{}]*)\}", r"\1", text)
    boxed = re.findall(r"\\boxed\{([^{}]*)\}", text)
    text = re.sub(r"```\w*\n|[*`#$]|\\[()\[\]]|(?<![^\W_])_|_(?![^\W_])", "", boxed[-1] if boxed else text)
    *uncued, text = _CUE.split(re.sub(r"[^\S\n]+", " ", text))
    return text.strip() if len(text) <= MAX_CHARACTERS else "", bool(before or boxed or uncued)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).strip(_EDGES)


def _picked(reply: str, options: Options) -> list[str]:
    """The letters that a reply gives as its answer, each once, whether or not they are options."""
    text, pointed = _final_part(reply)
    if re.fullmatch(_RUN, bare := re.sub(r"\b[a-z]\b", lambda letter: letter[0].upper(), text.strip(_EDGES))):
        return _letters(bare)
    if quoted := [label for label, option in options.items() if _plain(text) and _plain(option) == _plain(text)]:
        return quoted
    for label, option in options.items():  # An option's own words may hold letters.
        text = re.sub(rf"(\b{label}[.):] ?){re.escape(option)}", r"\1", text)
    text = re.sub(r"\([a-z]\)|^[a-z](?=[.)] )", lambda letter: letter[0].upper(), text)
    text = _REJECTED.sub("~", _WORD_NOT_LABEL.sub("~", text))
    if not pointed and (conclusion := _CONCLUSION.search(text[-200:])):
        return _letters(conclusion[1])
    leading = rf"(?m)^[ •-]*+({_RUN})"
    if pointed and re.match(leading, text):
        return _letters(" ".join(re.findall(leading, text.split("\n\n")[0])))
    listed = rf"{leading}(?:[.:]|(?<=\))| ?$)"
    if re.match(listed, text):
        return _letters(" ".join(re.findall(listed, text)))
    if re.fullmatch(rf"{_RUN}\.?", last_line := text.rpartition("\n")[2].strip()):
        return _letters(last_line)
    return [letter for letter in _letters(text) if letter in options]


def _letters(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(_LETTER, text)))


def parse_choice(reply: str, options: Options) -> str | None:
    picked = _picked(reply, options)
    return picked[0] if len(picked) == 1 and picked[0] in options else None


def parse_labels(reply: str, options: Options) -> list[str] | None:
    """Sorted. "None" is the empty set, unless an option says so."""
    text = _final_part(reply)[0].strip(_EDGES)
    picked = _picked(reply, options)
    if not picked and re.fullmatch("[A-Z]+", text) and list(text) == sorted(set(text)):
        picked = list(text)
    if not picked and (names := parse_names(reply, options)) is not None:
        by_text = {_plain(option): label for label, option in options.items()}
        return sorted(by_text[name] for name in names) if by_text.keys() >= set(names) else None
    return sorted(picked) if picked and options.keys() >= set(picked) else None


def parse_names(reply: str, options: Options) -> list[str] | None:
    text = _final_part(reply)[0]
    if text == "[]" or _plain(text) == "none":
        return []
    return sorted({_plain(name.strip(" •-")) for name in re.split(r"[,;\n]", text)} - {""}) or None


def parse_sequence(reply: str, options: Options) -> list[str] | None:
    """The first run of two or more numbers or letters after a cue, or else the last."""
    text, pointed = _final_part(reply)
    if re.fullmatch("[A-Z]{2,}", bare := text.strip(_EDGES)) and max(map(ord, bare)) < ord("A") + len(bare):
        return list(bare)
    text = re.sub(r"(?i)\b(?:frame|image|picture)s?(?=[ \d])", "", text)
    item = r"\b(?:\d{1,4}|[A-Z])\b"
    runs = re.findall(rf"{item}(?:(?:[\s,;>→()'\"-]|then\b|and\b){{1,10}}+{item})+", text)
    return [token.lstrip("0") or "0" for token in re.findall(item, runs[0 if pointed else -1])] if runs else None


def parse_text(reply: str, options: Options) -> str | None:
    text, pointed = _final_part(reply)
    return _plain(text.partition("\n")[0] if pointed else text) or None


def parse_number(reply: str, options: Options) -> float | None:
    """The first, not counting the ends of a scale. After "score:" or "rating is", the first there."""
    text = _SCALE.sub("", _final_part(reply)[0])
    number = _NUMBER.search(re.split(r"(?i)\b(?:score|rating)\"? ?(?::|=|is\b|of\b)(?=\s{0,4}-?\d)", text)[-1])
    return float(number[0]) if number and abs(float(number[0])) < 1e15 else None


def parse_rating(reply: str, options: Options) -> float | None:
    """The number in the chosen option, or else the reply's own."""
    label = parse_choice(reply, options)
    return parse_number(options[label] if label else reply, {})


PARSERS: dict[str, Callable[[str, Options], Parsed]] = {
    "choice": parse_choice,
    "labels": parse_labels,
    "names": parse_names,
    "sequence": parse_sequence,
    "text": parse_text,
    "number": parse_number,
    "rating": parse_rating,
}
