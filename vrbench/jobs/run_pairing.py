"""Choose a scoring run's levels, and then pair its videos with them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vrbench.errors import InputError, require_choice
from vrbench.games.registry import game_aliases, game_class, may_be_of
from vrbench.jobs.config import LIST_KEYS, Config
from vrbench.jobs.console import counted
from vrbench.levels.dataset import LevelFiles, find_levels
from vrbench.levels.folders import VIDEO_SUFFIXES, absolute, is_still
from vrbench.records.files import landmarks
from vrbench.scoring.pairing.by_manifest import pair_by_manifest
from vrbench.scoring.pairing.by_name import Pairer
from vrbench.scoring.pairing.by_picture import pair_by_picture
from vrbench.scoring.pairing.names import telling_words
from vrbench.scoring.pairing.pairings import Pairing, missing, without_inputs
from vrbench.scoring.pairing.video_files import stem_of

PAIR_CHOICES = ("name", "picture")


class _NoVideosError(InputError):
    pass


@dataclass(frozen=True)
class PairedRun:
    """The videos' names are paths under `folder`. `sources` is for sources.json, and `notes` are for the user."""

    pairings: list[Pairing]
    folder: Path
    sources: dict[str, Any]
    notes: list[str]
    answer: str = "motion"


def pair_answers(config: Config) -> PairedRun:
    """With `answer` unset, the answers are lines if there are still images and no videos."""
    if config.answer:
        return pair_run(config, config.answer)
    try:
        paired = pair_run(config)
        if not all(is_still(pairing.video) for pairing in paired.pairings if pairing.video):
            return paired
    except _NoVideosError:
        if config.manifest or not _has_stills(config):
            raise
    paired = pair_run(config, "line")
    return replace(paired, notes=["The answers are still images, so they were judged with answer=line.", *paired.notes])


def _has_stills(config: Config) -> bool:
    """Other pictures, such as plots, are no sign of answers."""
    pairer = Pairer(config.path("videos"), find_levels(config.path("dataset"), split=config.split), answer="line")
    return any(config.pair == "picture" or pairer.match_video(still).reading.namesakes for still in pairer.videos())


def pair_run(config: Config, answer: str = "motion") -> PairedRun:
    require_choice("pair", config.pair, PAIR_CHOICES)
    if config.manifest and config.pair == "picture":
        raise InputError("give manifest=FILE or pair=picture, not both")
    dataset = config.path("dataset")
    videos = None if config.manifest and not config.videos else config.path("videos")
    wanted = {key: names for key in LIST_KEYS if (names := config.names(key))}
    if "game" in wanted:
        wanted["game"] = [game_aliases().get(name, name) for name in wanted["game"]]
    filters = " ".join(f"{key}={','.join(names)}" for key, names in wanted.items())
    levels: list[LevelFiles] = []
    left_out: list[LevelFiles] = []
    for level in find_levels(dataset, split=config.split):
        (levels if _is_wanted(level, wanted) else left_out).append(level)
    if not levels:
        present = " ".join(f"{key}={','.join(_values(left_out, key))}" for key in wanted)
        raise InputError(f"{dataset}: no levels here for {filters}; it has {present}")

    refusals = []
    if answer == "line":
        reasons = {game: _why_no_line(game) for game in _values(levels, "game")}
        refusals = [f"answer=line can't judge {game}: {reason}" for game, reason in reasons.items() if reason]
        left_out += [level for level in levels if reasons[level.game]]
        if not (levels := [level for level in levels if not reasons[level.game]]):
            raise InputError(refusals[0])
        refusals = [f"{refusal}. Its levels are left out." for refusal in refusals]

    if config.manifest:
        pairings, folder = pair_by_manifest(config.path("manifest"), videos, dataset, levels, left_out)
        one_file = False
    else:
        pairer = Pairer(config.path("videos"), levels, left_out, answer=answer)
        if answer == "line" and config.pair == "picture" and any(map(is_still, pairer.videos())):
            raise InputError(
                "pair=picture needs a video's first frame, and a still image has only the drawing: "
                "put the level's name in each image's, or use manifest=FILE"
            )
        pairings = pair_by_picture(pairer) if config.pair == "picture" else pairer.pair_all()
        folder, one_file = pairer.root, bool(pairer.one_file)
    if answer == "line":
        pairings = without_inputs(pairings)
    if not pairings:
        kinds = f"for {filters}" if filters else f"({', '.join(VIDEO_SUFFIXES)}, animated .webp, or folders of frames)"
        raise _NoVideosError(f"{config.manifest or videos}: no {'images or ' * (answer == 'line')}videos here {kinds}")

    sources: dict[str, Any] = {"dataset": str(dataset.resolve()), "videos": str(folder.resolve())}
    sources |= {key: ",".join(sorted(config.names(key))) or None for key in ("split", *LIST_KEYS)}
    if config.manifest:
        sources["manifest"] = str(config.path("manifest").resolve())
    answered = list({pairing.level.state: pairing.level for pairing in pairings if pairing.level}.values())
    sources["landmarks"] = {
        "videos": landmarks(folder, (pairing.name for pairing in pairings if pairing.name and pairing.level)),
        "dataset": landmarks(dataset, (os.path.relpath(level.state, absolute(dataset)) for level in answered)),
    }
    if one_file:  # To name one video is to choose its level.
        note = f"This is one video, so its figures are for 1 of the dataset's {counted(len(levels), 'level')}."
        notes = [note] if answered and len(levels) > 1 else []
        return PairedRun(pairings, folder, sources | {"video": pairings[0].name}, notes, answer)
    skipped = missing(pairings, levels, whole_run=True)
    notes = _pooling_notes(pairings) if config.pair == "name" and not config.manifest else []
    return PairedRun(
        pairings + skipped, folder, sources, notes + refusals + _coverage_notes(levels, answered, config), answer
    )


def _why_no_line(game: str) -> str:
    """A game that isn't installed is reported with each of its answers."""
    return game_class(game).why_no_line if game in game_aliases() else ""


def _is_wanted(level: LevelFiles, wanted: dict[str, list[str]]) -> bool:
    return all(
        may_be_of(level, names) if key == "game" else getattr(level, key) in names for key, names in wanted.items()
    )


def _values(levels: Sequence[LevelFiles], key: str) -> list[str]:
    return sorted({getattr(level, key) for level in levels})


def _pooling_notes(pairings: Sequence[Pairing]) -> list[str]:
    """Samples differ in their numbers. Names that differ in their words may be of two models."""
    first: dict[tuple[str, Path], tuple[str | None, set[str]]] = {}
    for pairing in pairings:
        if pairing.video and pairing.level:
            words = telling_words(stem_of(pairing.video))
            name, its_words = first.setdefault((pairing.model, pairing.level.state), (pairing.name, words))
            if words != its_words:
                advice = "If they are of two models, give each a folder, or name them in manifest=FILE."
                return [f"{name} and {pairing.name} count as samples of one model. {advice}"]
    return []


def _coverage_notes(levels: Sequence[LevelFiles], answered: Sequence[LevelFiles], config: Config) -> list[str]:
    """Where no model has a video of some levels, the user may not have meant to choose them."""
    if not (answered and len(answered) < len(levels) and config.unscored_as_zero):
        return []
    chosen, narrower = levels, []
    for key in LIST_KEYS:
        if (values := _values(answered, key)) != _values(chosen, key):
            narrower.append(f"{key}={','.join(values)}")
            chosen = [level for level in chosen if getattr(level, key) in values]
    ways = [f"{' '.join(narrower)} chooses {len(chosen):,} of them"] if narrower else []
    if len(chosen) > len(answered):
        ways.append("unscored_as_zero=false leaves missing and unreadable videos out")
    coverage = f"The videos cover {len(answered):,} of the run's {counted(len(levels), 'level')}"
    return [f"{coverage}, and the others count as failures. {'; '.join(ways)}."]
