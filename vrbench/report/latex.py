"""Names and answers as LaTeX text."""

_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    # After a row's end, [ and * would be read as its arguments. Two hyphens would become a dash.
    | {char: f"{{{char}}}" for char in "[]*-`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "\n": " "}
)


def latex_text(text: str) -> str:
    return "\n".join(text.splitlines()).translate(_LATEX)
