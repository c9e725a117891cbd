"""A reply as plain text: one spelling for punctuation and for answer markers, and its thinking set aside."""

import re

_PLAIN = (
    {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # full-width ASCII
    | dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff"))
    | {
        ord(char): plain
        for plain, chars in {
            '"': "“”„«»「」『』",
            "'": "‘’",
            "[": "【〔",
            "]": "】〕",
            ",": "、",
            ".": "。",
            " ": "\u00a0\u2009\u202f\u3000",
            "→": "⇒⟶➔➜",
        }.items()
        for char in chars
    }
)
_DECLARED = "\nFinal answer: "
# In this order: each undoes one layer of Markdown, LaTeX or escaping.
_MARKUP = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"(?m)^(?: *+>)++", ""),
        # A comment after a quoted item, whose brackets would end the list.
        (r"""(?<=\w["'])(,?) *+(?://|#) [^\n]{0,200}+(?=\n)""", r"\1"),
        (r"\\(?:left|right|[bB]igg?[lr]?)(?![a-zA-Z])", ""),
        (r"\\(?:to|(?:long)?[rR]ightarrow)(?![a-zA-Z])", "→"),
        (r"\\(?:q?quad|[,;:! ])", " "),
        (r"\\[nr](?![a-z])", "\n"),
        (r"\\(?=[\"'_{}])", ""),
        (r"\\(?:text|math|operatorname)[a-z]*+\{([^{}]*+)\}", r"\1"),
        (r"\\(?:boxed|fbox)\{[ (]*+([^{}\[\]()]*+)\)?\}", r"\\boxed{[\1]}"),
        (r"\\(?:boxed|fbox)\{|<\|begin_of_box\|>", _DECLARED),
    )
]
_THOUGHT_TAG = re.compile(r"([<\[◁])(/?)(think|thinking|thought|reasoning|analysis|scratchpad)[>\]▷]", re.IGNORECASE)
_ANSWER = r"(?:final[ _]?)?(?:answer|solution|output|response|result|答案)"
_ANSWER_TAG = re.compile(rf"[<\[]{_ANSWER}[>\]]|^#++ *+{_ANSWER}\b|<\|channel\|>final<\|message\|>", re.I | re.M)
ONLY_CLOSERS = re.compile(r"""(?:[\s`},.*$"')]|\\\]|\\|</\w++>|\[/\w++\]|◁/\w++▷|<\|\w++\|>)*+\Z""")


def split_reply(reply: str) -> tuple[str, str]:
    """What the reply says outside its thinking, and the thought that it ends in, if it does."""
    text = reply.translate(_PLAIN)
    for pattern, plain in _MARKUP:
        text = pattern.sub(plain, text)
    said, thought = _without_thoughts(text)
    return _ANSWER_TAG.sub(_DECLARED, said), thought


def _without_thoughts(text: str) -> tuple[str, str]:
    said: list[str] = []
    position, thought, opener = 0, "", None
    tags = list(_THOUGHT_TAG.finditer(text))
    # A closing tag with nothing after it sets no answer apart from what came before.
    if tags and tags[-1][2] and ONLY_CLOSERS.match(text, tags[-1].end()):
        tags.pop()
    for tag in tags:
        piece, closes = text[position : tag.start()], bool(tag[2])
        if opener:
            thought = piece
        # Some chat templates open the tag themselves, so that the reply only closes it.
        elif position or not closes:
            said.append(piece)
        position, opener = tag.end(), None if closes else tag
    rest = text[position:]
    # "[Analysis]" that is never closed is a heading; "[THINK]" is a model's own token.
    if opener and (opener[1] != "[" or opener[3].lower() == "think"):
        answer = _ANSWER_TAG.search(rest)
        thought, rest = ("", rest[answer.start() :]) if answer else (rest, "")
    elif not ONLY_CLOSERS.match(rest):
        thought = ""
    return "\n".join([*said, rest]), thought
