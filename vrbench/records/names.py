"""What a name says: its place in a table, and a checkpoint's training step, as trainers write it."""

import re
from collections.abc import Sequence

_DIFFICULTY_RANK = {"easy": 0, "medium": 1, "hard": 2}
_DIGITS = re.compile(r"(\d+)(?:(?:\.(\d{1,3}))?([kK])(?![^\W\d_]))?")

# Where one folder's name has several, as `epoch=3-step=500` does, the first kind here counts.
_KINDS = (("step", "iteration", "iter"), ("checkpoint", "ckpt"), ("epoch",))
STEP_WORDS = tuple(word for kind in _KINDS for word in kind)
# Longer numbers would be rounded by a spreadsheet or a browser. `4step_720p` is a sampler and a size.
_NUMBER = r"(?:(\d{1,12}(?:\.\d{1,3})?)k(?![^\W\d_])|(\d{1,15})(?!\d|p(?![^\W\d_])))"


def natural_order(name: str) -> tuple[str, str]:
    """Alphabetical, with numbers by their value: `step_500` comes before `step_1000` and `step_2k`."""
    return _DIGITS.sub(_padded, name), name


def _padded(number: re.Match[str]) -> str:
    return (number[1] + ((number[2] or "").ljust(3, "0") if number[3] else "")).zfill(20)


def name_order(name: str | None) -> tuple[int, str, str]:
    """Natural, except that difficulties go from easy to hard."""
    return _DIFFICULTY_RANK.get(name or "", len(_DIFFICULTY_RANK)), *natural_order(name or "")


def _pattern(words: Sequence[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W\d_])(?:global[_-]?)?(?:{'|'.join(words)})[^\w/]?_?{_NUMBER}", re.IGNORECASE)


STEP, _BY_KIND = _pattern(STEP_WORDS), list(map(_pattern, _KINDS))
_EPOCH = _BY_KIND[-1]
_HOLDERS = frozenset(word + ending for word in STEP_WORDS for ending in ("", "s"))
# Folders that every training run has, and so tell none from another.
_COMMON = _HOLDERS | {"samples", "videos", "outputs", "output", "eval", "val", "validation", "results"}
_LOGGED_VALUE = re.compile(r"[^\W\d]\w*=\d+(?:\.\d+)?")  # as in `step=500-val_loss=0.31`


def is_numbered_checkpoint(parent: str, name: str) -> bool:
    """As `checkpoints/500` is."""
    return parent.casefold() in _HOLDERS and name.isdecimal() and len(name) <= 15


def step_folder(folders: Sequence[str]) -> tuple[int, int] | None:
    """The place and step of the innermost that has one: `sft_step_900/checkpoint-50` is at 50."""
    for at in reversed(range(len(folders))):
        if at and is_numbered_checkpoint(folders[at - 1], folders[at]):
            return at, int(folders[at])
        for pattern in _BY_KIND:
            if found := pattern.search(folders[at]):
                return at, round(float(found[1]) * 1000) if found[1] else int(found[2])
    return None


def step_in(name: str, parent: str = "") -> int | None:
    """`name` may be a path. `parent` is the folder that holds it, whose own step doesn't count."""
    found = step_folder([parent, *name.split("/")])
    return found[1] if found and found[0] else None


def counts_epochs(name: str) -> bool:
    folders = name.split("/")
    if not (found := step_folder(folders)):
        return False
    at, name = found[0], folders[found[0]]
    return folders[at - 1].casefold().startswith("epoch") if name.isdecimal() else not STEP.search(_EPOCH.sub("", name))


def without_step(name: str) -> list[str]:
    """The folders of `name` that tell its training run, which all of that run's checkpoints share."""
    folders = name.split("/")
    if found := step_folder(folders):
        own = folders[found[0]]
        folders[found[0]] = "" if own.isdecimal() else _LOGGED_VALUE.sub("", STEP.sub("", own))
        folders[found[0]] = re.sub(r"([_\-. ])[_\-. ]+", r"\1", folders[found[0]]).strip("_-. ")
    return [one for one in folders if one and one.casefold() not in _COMMON and not _EPOCH.fullmatch(one)]
