"""Taking the author's folders out of what a site publishes."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

# Not after a word or a dot, so that URLs, fractions and relative paths stay whole.
_BEGINS = r"(?<![\w.~/\\:%-])"
_FOLDERS = re.compile(_BEGINS + r"(?:file:/{0,2})?(?:~|\.\.|[A-Za-z]:)?[/\\](?:[^\s/\\'\"]+[/\\])+")


class PrivatePaths:
    """`folders` are those that the runs are known to name. Only by these can a path with spaces be told from prose."""

    def __init__(self, folders: Iterable[Path | str] = ()) -> None:
        self._folders = sorted({f"{Path(each)}/" for each in folders if Path(each).parent.name}, key=len, reverse=True)
        self._escaped = [json.dumps(folder)[1:-1] for folder in self._folders if Path(folder).is_absolute()]

    def from_message(self, text: str) -> str:
        """Of any other path, the last name is left."""
        return _FOLDERS.sub("", _without(self._folders, text, _BEGINS))

    def from_json(self, text: str) -> str:
        """Only the known folders, since models' answers are in it."""
        return _without(self._escaped, text, rf"(?:{_BEGINS}|(?<=\\[nt]))")


def _without(folders: Iterable[str], text: str, begins: str) -> str:
    for folder in folders:
        if folder in text:
            text = re.sub(rf"{begins}(?:file:/{{0,2}})?{re.escape(folder)}", "", text)
    return text
