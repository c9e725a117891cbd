"""Pair a video with the level that its name and folders tell."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vrbench.games import registry
from vrbench.levels.dataset import LevelFiles
from vrbench.levels.folders import absolute, fold
from vrbench.records.names import step_in
from vrbench.records.results import OF_OTHER_SPLIT
from vrbench.scoring.pairing.folders import FolderNames, PathLabels
from vrbench.scoring.pairing.names import LevelNames, ParsedName
from vrbench.scoring.pairing.pairings import Pairing, listed, missing, model_at_step, settled
from vrbench.scoring.pairing.video_files import find_lines, find_videos, stem_of

OTHER_WAYS = "or use manifest=FILE or pair=picture"


def pair_videos(
    videos: Path | str,
    levels: Sequence[LevelFiles],
    *,
    default_model: str | None = None,
    game_aliases: Mapping[str, str] | None = None,
    answer: str = "motion",
) -> list[Pairing]:
    """Every video (a file, or a folder of frames) in path order, then the missing ones by model and level.

    `videos` is a folder or one file. Missing are the levels that a model skipped in a dataset folder that it answered.
    With no model folder under `videos`, the model is `default_model`, or else the nearest folder at or above
    `videos` that is not a split, game, skin or difficulty. With `answer="line"`, still images are paired too.
    """
    pairer = Pairer(Path(videos), levels, default_model=default_model, game_aliases=game_aliases, answer=answer)
    pairings = pairer.pair_all()
    return pairings if pairer.one_file else pairings + missing(pairings, levels, whole_run=False)


@dataclass
class Match:
    """What a name fits. With no `error` and no `level`, it is of a level that a filter leaves out."""

    level: LevelFiles | None
    reading: ParsedName
    error: str | None = None
    candidates: Sequence[LevelFiles] = ()


class Pairer:
    """`levels` are the run's. `left_out` are those that its filters exclude, whose videos get no pairing."""

    def __init__(
        self,
        videos: Path,
        levels: Sequence[LevelFiles],
        left_out: Sequence[LevelFiles] = (),
        *,
        default_model: str | None = None,
        game_aliases: Mapping[str, str] | None = None,
        answer: str = "motion",
    ) -> None:
        self._find = find_lines if answer == "line" else find_videos
        videos = absolute(videos)
        self.one_file = videos if videos.is_file() else None
        self.root = videos.parent if self.one_file else videos
        self.levels, self.left_out, self._default_model = levels, left_out, default_model
        self._left_out = {level.state for level in left_out}
        aliases = registry.game_aliases() if game_aliases is None else game_aliases
        self.folders = FolderNames([*levels, *left_out], aliases)
        self.names = LevelNames([*levels, *left_out], self.folders)
        self._places: dict[Path, tuple[PathLabels, str, str | None]] = {}
        self._steps: dict[str, int | None] = {}

    def videos(self) -> list[Path]:
        return [self.one_file] if self.one_file else self._find(self.root, self.names.resembles_a_level)

    def pair_all(self) -> list[Pairing]:
        matches = ((video, self.match_video(video)) for video in self.videos())
        return settled([self.pairing(video, match) for video, match in matches if match.level or match.error])

    def pairing(
        self, video: Path, match: Match, model: str | None = None, step: int | None = None, sample: int | None = None
    ) -> Pairing:
        """What is not given is read from the video's path."""
        by_path = self._about(video.parent)[1]
        model = by_path if model is None else model
        step = _first(step, match.reading.step, self._step_of(by_path), self._step_of(model))
        name, sample = "/".join(video.parts[len(self.root.parts) :]), _first(sample, match.reading.sample)
        return Pairing(video, name, model_at_step(model, step), match.level, sample, match.error, step)

    def place_of(self, video: Path) -> PathLabels:
        return self._about(video.parent)[0]

    def is_left_out(self, level: LevelFiles) -> bool:
        return level.state in self._left_out

    def match_video(self, video: Path) -> Match:
        place, _, level_folder = self._about(video.parent)
        stem = stem_of(video)
        if level_folder and not self.names.readings(stem) and self.names.read_rest(fold(stem)).plain:
            stem = f"{level_folder}_{stem}"  # as in easy_0001/seed3.mp4
        return self.match(stem, place)

    def match(self, name: str, *places: PathLabels) -> Match:
        tiers = self.names.readings(name)
        for readings in tiers:
            fits = [(level, reading) for reading in readings for level in reading.fits(*places)]
            chosen = [level for level, _ in fits if not self.is_left_out(level)]
            if len(chosen) == 1:
                return Match(chosen[0], next(reading for level, reading in fits if level is chosen[0]))
            if chosen:
                advice = "choose with game= or skin=, put the game and skin in its name or folders"
                error = f"fits several levels: {listed(chosen)}; {advice}, {OTHER_WAYS}"
                return Match(None, readings[0], error, chosen)
            if fits:
                return Match(None, readings[0])
        reading = tiers[0][0] if tiers else self.names.read_rest(fold(name))
        return Match(None, reading, self._why_none(name, reading, places))

    def split_advice(self, reading: ParsedName, places: Sequence[PathLabels]) -> str:
        """Empty unless the name or folders say the split that the run did not choose."""
        own_split = self.levels[0].split if self.levels else None
        splits = {place.split for place in places}.union(reading.said.get("split", ())) - {None, own_split}
        return next((f"{sign}; " for split, sign in OF_OTHER_SPLIT.items() if own_split and split in splits), "")

    def _why_none(self, name: str, reading: ParsedName, places: Sequence[PathLabels]) -> str:
        other_split = self.split_advice(reading, places)
        if not reading.namesakes:
            advice = f"put a level's name in the video's, {OTHER_WAYS}"
            return f"fits no level: the dataset has none named {name}; {other_split}{advice}"
        in_folders = "/".join(filter(None, map(str, places)))
        in_name = "/".join(word for words in reading.said.values() for word in sorted(words))
        said = [f"its folders say {in_folders}"] * bool(in_folders) + [f"its name says {in_name}"] * bool(in_name)
        advice = f"{other_split}if it is of this run, rename it, {OTHER_WAYS}"
        return f"fits no level: {' and '.join(said)}, and the dataset has only {listed(reading.namesakes)}; {advice}"

    def _step_of(self, model: str) -> int | None:
        """The folder above the model's may say that its bare number is a step."""
        if model not in self._steps:
            above = self.root.parent if model == self.root.name else self.root
            self._steps[model] = step_in(model, above.name)
        return self._steps[model]

    def _about(self, folder: Path) -> tuple[PathLabels, str, str | None]:
        """Its place, its model, and its own name if that is a level's."""
        if folder not in self._places:
            readings = self.names.readings(folder.name)[:1]
            if not folder.name.isdecimal() and readings and readings[0][0].plain and folder != folder.parent:
                root = folder.parent if folder == self.root else self.root
                self._places[folder] = *self._place_and_model(folder.parent, root), folder.name
            else:
                self._places[folder] = *self._place_and_model(folder, self.root), None
        return self._places[folder]

    def _place_and_model(self, folder: Path, root: Path) -> tuple[PathLabels, str]:
        place = self.folders.place_of(folder, root)
        below_root = [name for depth, name in sorted(place.others.items()) if depth >= len(root.parts)]
        return place, "/".join(below_root) or self._default_model or place.others[min(place.others)]


def _first(*numbers: int | None) -> int | None:
    return next((number for number in numbers if number is not None), None)
