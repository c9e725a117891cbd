"""Names and answers as LaTeX text, and what the paper's tables share."""

from collections.abc import Sequence

_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    # After a row's end, [ and * would be read as its arguments. Two hyphens would become a dash.
    | {char: f"{{{char}}}" for char in "[]*-`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "\n": " "}
)


def latex_text(text: str) -> str:
    return "\n".join(text.splitlines()).translate(_LATEX)


def begin_table(label: str, caption: str, columns: str, headings: Sequence[str], *, continued: bool) -> list[str]:
    """The lines of a booktabs table up to its headings. It shrinks to fit the page."""
    return [
        r"\begin{table}[tp]",
        rf"\caption{{Table~\ref{{{label}}}, continued.}}" if continued else rf"\caption{{{caption}}}\label{{{label}}}",
        r"\medskip\centering\small\setlength{\tabcolsep}{4pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
        r"\toprule",
        " & ".join(headings) + r" \\",
    ]
