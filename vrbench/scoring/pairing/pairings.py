"""A pairing, and the rules that hold among a run's pairings however they were made."""

from __future__ import annotations

import filecmp
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path

from vrbench.errors import InputError
from vrbench.levels.dataset import LevelFiles
from vrbench.levels.folders import fold, video_rank
from vrbench.records.names import natural_order, step_in

MAX_MISSING = 2_000_000
LEVELS_LISTED = 8
_PREVIEW_SUFFIXES = (".gif", ".webp", ".apng")


@dataclass(frozen=True)
class Pairing:
    """A video with its level; or with an `error` and no level; or, with `video=None`, a level that was skipped."""

    video: Path | None
    name: str | None
    model: str
    level: LevelFiles | None
    sample: int | None
    error: str | None
    step: int | None = None


def model_at_step(model: str, step: int | None) -> str:
    """Each training step is a model of its own, or their videos would be pooled as samples."""
    if step is None or step_in(model, "steps") == step:
        return model
    return f"{model}/step_{step}"


def settled(pairings: Sequence[Pairing]) -> list[Pairing]:
    """Each video once, and each of a model's videos of one level with a sample number of its own."""
    groups: dict[tuple[str, Path], list[int]] = defaultdict(list)
    for index, pairing in enumerate(pairings):
        if pairing.level:
            groups[pairing.model, pairing.level.state].append(index)
    kept = dict(enumerate(pairings))
    for indices in groups.values():
        if len(indices) > 1:
            _number_samples(kept, _without_copies(kept, indices))
    return list(kept.values())


def _without_copies(pairings: dict[int, Pairing], indices: list[int]) -> list[int]:
    """Of one name in several formats, the best is scored. A preview is dropped, and any other is listed."""
    videos = {index: video for index in indices if (video := pairings[index].video)}
    best: dict[tuple[Path, str], Path] = {}
    originals = []
    for index, video in sorted(videos.items(), key=lambda item: video_rank(item[1].name)):
        original = best.setdefault((video.parent, fold(video.stem)), video)
        if video.suffix == original.suffix or video.is_dir():
            originals.append(index)
        elif video.suffix.lower() in _PREVIEW_SUFFIXES:
            del pairings[index]
        else:
            error = f"is taken for a copy of {original.name}; if it is another sample, give it another name"
            pairings[index] = replace(pairings[index], level=None, error=error)
    return sorted(originals)


def _number_samples(pairings: dict[int, Pairing], indices: list[int]) -> None:
    """The first to claim a number keeps it. The others take the lowest that are free."""
    claimed = {pairings[index].sample for index in indices}
    free, seen = (number for number in count(1) if number not in claimed), set()
    for index in indices:
        if pairings[index].sample in seen:
            pairings[index] = replace(pairings[index], sample=next(free))
        seen.add(pairings[index].sample)


def without_inputs(pairings: Sequence[Pairing]) -> list[Pairing]:
    """People keep the picture that they gave a model beside its answer, and it would count as a sample with no line."""
    answers = Counter((pairing.model, pairing.level.state) for pairing in pairings if pairing.level)

    def is_input(pairing: Pairing) -> bool:
        file, level = pairing.video, pairing.level
        if not (file and level and level.image and answers[pairing.model, level.state] > 1):
            return False
        try:
            return filecmp.cmp(file, level.image, shallow=False)
        except OSError:  # Whoever scores it reports that.
            return False

    error = "is a copy of its level's picture, and no answer"
    return [replace(pairing, level=None, error=error) if is_input(pairing) else pairing for pairing in pairings]


def missing(pairings: Iterable[Pairing], levels: Sequence[LevelFiles], *, whole_run: bool) -> list[Pairing]:
    """What each model with a paired video skipped: of all `levels`, or else of the dataset folders that it answered."""
    answered: dict[str, dict[Path, LevelFiles]] = defaultdict(dict)
    steps = {}
    for pairing in pairings:
        if pairing.level:
            answered[pairing.model][pairing.level.state] = pairing.level
            steps[pairing.model] = pairing.step
    by_folder: dict[Path, list[LevelFiles]] = defaultdict(list)
    for level in sorted(levels, key=lambda level: (level.state.parts[:-1], natural_order(level.state.name))):
        by_folder[level.folder].append(level)
    skipped = (
        Pairing(None, None, model, level, None, None, steps[model])
        for model, done in sorted(answered.items(), key=lambda item: natural_order(item[0]))
        for folder in (by_folder if whole_run else sorted({level.folder for level in done.values()}))
        for level in by_folder[folder]
        if level.state not in done
    )
    if len(found := list(islice(skipped, MAX_MISSING + 1))) > MAX_MISSING:
        raise InputError(
            f"{len(answered):,} models, such as {min(answered)}, skip over {MAX_MISSING:,} levels between them; choose "
            "fewer levels with game=, skin= or difficulty=, or name the models in manifest=FILE"
        )
    return found


def listed(levels: Sequence[LevelFiles]) -> str:
    labels = ((level.split, level.game, level.skin, level.difficulty, level.name) for level in levels[:LEVELS_LISTED])
    more = f" and {len(levels) - LEVELS_LISTED:,} more" if len(levels) > LEVELS_LISTED else ""
    return ", ".join("/".join(filter(None, label)) for label in labels) + more
