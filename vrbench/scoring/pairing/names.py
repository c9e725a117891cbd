"""Find a level's name anywhere in a file's name, and read the rest: labels, a sample or seed, and a step."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from vrbench.levels.dataset import SPLITS, LevelFiles
from vrbench.levels.folders import fold, split_sample
from vrbench.records.names import STEP, STEP_WORDS, step_in
from vrbench.scoring.pairing.folders import FolderLabels, FolderNames, PathLabels, labels_of

# Runs of letters and runs of digits: `easy-0001` and `Easy0001` are `easy_0001`, and `easy_00012` is not.
_WORD = re.compile(r"[^\W\d_]+|\d+")
# Longer numbers, such as 64-bit seeds, would be rounded by a spreadsheet or a browser.
_NUMBER = r"(\d{1,15})(?!\d)"
_SAMPLE_WORDS = ("sample", "seed")
_SAMPLES = [re.compile(rf"(?<![^\W\d_]){word}[\W_]?{_NUMBER}") for word in _SAMPLE_WORDS]
_BARE_NUMBER = re.compile(rf"(?:^|[_\s(-]){_NUMBER}(?=$|[_\s)-])")
_PLAIN_WORDS = frozenset((*_SAMPLE_WORDS, *STEP_WORDS, "global", "frames", "video", "output", "answer"))

Words = tuple[str, ...]


def sample_in(name: str, after_level: str = "") -> int | None:
    """The number after `sample` or `seed`, or else the last that stands alone after the level's name."""
    for pattern in _SAMPLES:
        if found := pattern.search(fold(name)):
            return int(found[1])
    numbers = _BARE_NUMBER.findall(STEP.sub("", after_level))
    return int(numbers[-1]) if numbers else None


def telling_words(name: str) -> set[str]:
    """Without numbers, and words such as `seed`."""
    return {word for word in _words(fold(name)) if not word.isdecimal()} - _PLAIN_WORDS


@dataclass
class ParsedName:
    """A name read as one level's. `said` has the labels in the rest of it, by kind: split, game, skin or difficulty.

    It is `plain` if the rest is nothing but labels and numbers.
    """

    namesakes: Sequence[LevelFiles] = ()
    sample: int | None = None
    step: int | None = None
    said: dict[str, set[str]] = field(default_factory=dict)
    plain: bool = True

    def fits(self, *places: PathLabels) -> list[LevelFiles]:
        labelled = ((level, labels_of(level)) for level in self.namesakes)
        return [
            level for level, labels in labelled if all(place.holds(labels) for place in places) and self.allows(labels)
        ]

    def allows(self, labels: FolderLabels) -> bool:
        for kind, names in self.said.items():
            own = getattr(labels, kind)
            if own is not None and own not in names and not (kind == "game" and labels.game_folder in names):
                return False
        return True


class LevelNames:
    """Looking a name up takes time for its length, whatever the number of levels."""

    def __init__(self, levels: Iterable[LevelFiles], folders: FolderNames) -> None:
        self._folders = folders
        self._exact: dict[str, list[LevelFiles]] = defaultdict(list)
        for level in sorted(levels, key=lambda level: level.state.parts):
            self._exact[fold(level.name)].append(level)
        self._by_words: dict[Words, list[LevelFiles]] = defaultdict(list)
        for name, namesakes in self._exact.items():
            self._by_words[_words(name)] += namesakes
        self._lengths = sorted(set(map(len, self._by_words)) - {0}, reverse=True)
        self._forms = set(map(_without_numbers, self._exact))
        self._labels: dict[Words, tuple[str, str]] = {}
        kinds = {"skin": folders.possible_skins, "difficulty": folders.difficulties, "game": folders.games}
        for kind, names in (*kinds.items(), ("split", SPLITS)):
            self._labels |= {_words(name): (kind, name) for name in names}
        self._label_lengths = sorted(set(map(len, self._labels)) - {0}, reverse=True)

    def readings(self, name: str) -> list[list[ParsedName]]:
        """The surest first. Those in one list are equally good, as when a name holds two levels' names."""
        name = fold(name)
        whole = dict.fromkeys([(name, None), split_sample(name)])
        exact = [[ParsedName(self._exact[stem], _small(sample))] for stem, sample in whole if stem in self._exact]
        return exact or ([found] if (found := list(self._within(name))) else [])

    def resembles_a_level(self, name: str) -> bool:
        """Numbers aside, so that frames of a level that the dataset lacks are reported."""
        if any(_without_numbers(stem) in self._forms for stem in (fold(name), split_sample(fold(name))[0])):
            return True
        return any(reading.plain for readings in self.readings(name) for reading in readings)

    def read_rest(self, before: str, after: str = "", namesakes: Sequence[LevelFiles] = ()) -> ParsedName:
        """`before` and `after` are casefolded, and stand on either side of the level's name."""
        rest = f"{before} {after}"
        reading = ParsedName(namesakes, sample_in(rest, after), step_in(rest))
        self._read_labels(_words(before), reading, numbered_skins=True)
        self._read_labels(_words(after), reading, numbered_skins=False)
        return reading

    def _within(self, name: str) -> Iterator[ParsedName]:
        """Longest names first, and none that overlaps an earlier one."""
        matches = list(_WORD.finditer(name))
        words, taken, seen = tuple(match[0] for match in matches), set[int](), set[Words]()
        for length in self._lengths:
            for start in range(len(words) - length + 1):
                key, span = words[start : start + length], range(start, start + length)
                if key not in self._by_words or key in seen or not taken.isdisjoint(span):
                    continue
                if start and key[0].isdecimal() and words[start - 1] in (*_SAMPLE_WORDS, *STEP_WORDS):
                    continue
                before, after = name[: matches[start].start()], name[matches[span[-1]].end() :]
                reading = self.read_rest(before, after, self._by_words[key])
                if not self._folders.difficulties.isdisjoint(key):  # `medium` is then the model's size.
                    reading.said.pop("difficulty", None)
                if reading.plain or length > 1:  # One word, such as `7`, may be there by chance.
                    taken.update(span)
                    seen.add(key)
                    yield reading

    def _read_labels(self, words: Words, reading: ParsedName, *, numbered_skins: bool) -> None:
        at, follows_game = 0, False
        while at < len(words):
            kind, name, length = self._label_at(words, at)
            # A number is a skin only where the layout has one: between the game and the level.
            if name.isdecimal() and not (numbered_skins and (follows_game or words[at - 1 : at] == ("skin",))):
                kind = None
            if kind:
                reading.said.setdefault(kind, set()).add(name)
                if kind == "game":
                    reading.said[kind].add(self._folders.games[name])
            elif not name.isdecimal() and name not in _PLAIN_WORDS:
                reading.plain = False
            at, follows_game = at + length, kind == "game"

    def _label_at(self, words: Words, at: int) -> tuple[str | None, str, int]:
        for length in self._label_lengths:
            if at + length <= len(words) and (label := self._labels.get(words[at : at + length])):
                kind, name = label
                if kind != "skin" or self._folders.is_skin(name):
                    return kind, name, length
        return None, words[at], 1


def _words(name: str) -> Words:
    return tuple(_WORD.findall(name))


def _small(number: int | None) -> int | None:
    return number if number is not None and number < 10**15 else None


def _without_numbers(name: str) -> str:
    return re.sub(r"\d+(_\d+)*$", "0", name)
