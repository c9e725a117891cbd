"""How explicitly a list is a reply's answer, from its form and the words around it. The level plays no part."""

import re
from enum import IntEnum


class Standing(IntEnum):
    REJECTED = 0  # [...] would hit the wall
    MENTIONED = 1  # a list within a sentence
    ASIDE = 2  # Alternatively, {"path": [...]}
    LABELLED = 3  # route: [...], or a list that ends its sentence
    OFFERED = 4  # a list on a line of its own, or the JSON object within a sentence
    DECLARED = 5  # Final answer: [...], or the JSON object set apart


class Form(IntEnum):
    BARE = 0
    LABEL = 1  # after a word such as "route:"
    OTHER_KEY = 2  # in an object, under a key such as "moves"
    ASKED_KEY = 3


PLAN_NOUN = r"(?:path|route|plan|solution|answer|moves|actions|sequence)"
_BAD = r"(?:wrong|incorrect|invalid|illegal|impossible|blocked|rejected|failed)"
_DECORATION = " \t\r\n`*$\"'{(\\[:=>"
_FENCE = re.compile(r"```\w*+")
_SENTENCE_BREAK = re.compile(r"(?<!e\.g)[.!?](?:\s|\Z)|\n")
_CUE = re.compile(
    rf"(?P<declares>\b(?:(?:final|correct(?:ed)?|revised) (?:\w++ )?{PLAN_NOUN}|answer)(?: is| should be|\W*+\Z)|答案)"
    r"|(?P<concludes>(?:^\W*+|\b(?:so|thus|therefore|hence),? )(?:the|my) (?:(?:shortest|optimal|best|full) )?"
    r"(?:path|route|plan|solution) is\Z)"
    r"|(?P<rejects>(?:\b(?:not|never|avoid|unlike|instead of|rather than)|n't)(?: (?:go|take|use|choose|try))?\Z"
    rf"|^\W*+{_BAD}\Z|\b(?:{_BAD}|tempting|naive) (?:{PLAN_NOUN}|attempt|one)"
    r"(?: is| was| would be)?\Z)"
    rf"|(?P<digresses>\b(?:alternative(?:ly)?|another|other {PLAN_NOUN}s?|also|or(?=\Z)|example|e\.g|note|longer"
    r"|if(?=.*\b(?:were|had|could|would)\b)|compar\w++|considered|tried|earlier|previous|initial(?:ly)?|at first)\b)",
    re.IGNORECASE,
)
_CLOSING = r"""[ \t`*$"'})]*+"""
_SUBJECT = rf"{_CLOSING}[,(—–-]?+ ?(?:(?:which|but|that|it|this|however,?) ){{0,2}}"
_FAILS = re.compile(
    rf"{_SUBJECT}(?:(?:would|could|might|will) )?"
    r"(?:fails?|hits?(?! no| the (?:goal|target))|(?:run|walk|crash|bump)e?s? into"
    r"|(?:does|would|is|wo)?(?: ?not|n't) (?:work|reach|valid|legal|possible)"
    rf"|(?:does|would|wo)(?: not|n't)(?=\.)|{_BAD}(?=[).]|[ \r]*+(?:\n|\Z))"
    rf"|(?:is|was|be) (?:{_BAD}|longer|a (?:wall|trap|dead)))\b",
    re.IGNORECASE,
)
_SUPPOSED = re.compile(
    rf"{_SUBJECT}(?:would|could|might)\b(?! (?:work|reach|solve|win|avoid|get|take|do|be (?:the|my|correct))\b)",
    re.IGNORECASE,
)
_ENDS_LINE = re.compile(rf"{_CLOSING},?{_CLOSING}(?:[\r\n<]|\\\]|\[/|\.?\Z|\.[\r\n])")
_ENDS_SENTENCE = re.compile(rf"""{_CLOSING}(?:[.!]|,\s*+["']\w++["']\s*+:)""")
CORRECTION = re.compile(
    r"\b(?:wait\b(?!\W{1,3}let)|actually|correction|oops|sorry|scratch that|on second thought|(?:my|a) mistake"
    r"|instead\b(?! of)|(?:that|this|I)(?:'s| is| was) (?:wrong|incorrect|blocked|not right)"
    r"|(?:that|this) (?:hits|fails|doesn't work)|no[,:.]|hmm|try again|redo|reconsider)|等等|不对|更正",
    re.IGNORECASE,
)


def standing(form: Form, before: str, after: str) -> Standing:
    """`before` ends where the list or its quoted key begins, and `after` begins where the list ends."""
    before = _FENCE.sub("", before)
    lead = before.rstrip(_DECORATION)
    starts_line = not lead or "\n" in before[len(lead) :]
    # The text of an object's earlier field does not introduce this one.
    is_later_field = form >= Form.OTHER_KEY and before.rstrip().endswith(('",', "],"))
    cues = [] if is_later_field else list(_CUE.finditer(_SENTENCE_BREAK.split(lead)[-1]))
    cue = cues[-1].lastgroup if cues else None
    ends_line = bool(_ENDS_LINE.match(after))
    ends = ends_line or bool(_ENDS_SENTENCE.match(after))
    if cue == "rejects" or _FAILS.match(after):
        return Standing.REJECTED
    if cue == "declares" or (cue == "concludes" and ends):
        return Standing.DECLARED
    if _SUPPOSED.match(after):
        return Standing.REJECTED
    if cue == "digresses":
        return Standing.ASIDE if form >= Form.OTHER_KEY or (form == Form.LABEL and ends) else Standing.REJECTED
    if form == Form.ASKED_KEY and (ends or starts_line):
        return Standing.DECLARED
    if form >= Form.OTHER_KEY or (starts_line and ends_line):
        return Standing.OFFERED
    return Standing.LABELLED if form == Form.LABEL or ends else Standing.MENTIONED
