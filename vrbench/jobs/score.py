"""job=score: a dataset and a folder of videos to results.jsonl, summary.json and a table."""

import time
from collections import Counter
from dataclasses import asdict, fields
from pathlib import Path
from typing import TypeVar

from rich.console import Console

from vrbench.errors import InputError
from vrbench.games.registry import game_aliases, may_be_of
from vrbench.jobs.config import Config
from vrbench.jobs.console import progress_bar, say
from vrbench.levels.dataset import LevelFiles, find_levels
from vrbench.levels.folders import absolute
from vrbench.records.machine import describe_device, package_versions
from vrbench.records.run_folder import ResultsWriter, write_summary
from vrbench.report.evidence import EvidenceWriter
from vrbench.report.path_pictures import draw_paths
from vrbench.report.tables import print_list, print_results, summarise
from vrbench.scoring.pairing import Pairing, pair_videos
from vrbench.scoring.scorer import Scored, Scorer
from vrbench.scoring.settings import Hardware, ScoreSettings
from vrbench.video.pyav_reader import first_frame

EVIDENCE_FOLDER = "evidence"

_Settings = TypeVar("_Settings", ScoreSettings, Hardware)


def run(config: Config) -> None:
    out = config.path("out")
    settings, hardware = _settings(ScoreSettings, config), _settings(Hardware, config)
    if config.evidence and not config.referee:
        raise InputError("evidence=true draws the referee's verdicts, so it needs referee=true")
    pairings = _pairings(config)
    results, fallbacks = [], Counter[str]()
    started = time.perf_counter()
    with (
        Scorer(settings, hardware) as scorer,
        ResultsWriter(out) as writer,
        progress_bar() as progress,
        EvidenceWriter(out / EVIDENCE_FOLDER, hardware.cores) as evidence,
    ):
        for scored in progress.track(scorer.score(pairings), len(pairings), description="Scoring"):
            result, track = scored.result, scored.track
            writer.add(result, track.path_xy if track else None, track.box_xy if track else None)
            results.append(result)
            if track and track.facts.fallback_reason:
                fallbacks[track.facts.fallback_reason] += 1
            if config.pictures:
                save_picture(scored, out / "pictures" / f"{result.video}.png")
            if config.evidence:
                evidence.add(scored)
    seconds = time.perf_counter() - started
    summary = summarise(results, unscored_as_zero=config.unscored_as_zero)
    decoders = scorer.pool.decoders
    ran = Counter(result.decoder for result in results if result.decoder)
    summary |= {
        "protocol": config.protocol_name,
        "tracker": config.tracker,
        "seconds": seconds,
        "device": describe_device(scorer.pool.device),
        "decoder": {"name": decoders.name, "reason": decoders.reason, "videos": ran, "fallbacks": fallbacks},
        "config": asdict(config),
        "versions": package_versions(),
    }
    if config.evidence:
        summary["evidence_failures"] = evidence.failures
    write_summary(out, summary)
    print_results(
        Console(),
        results,
        tracker=config.tracker,
        protocol=config.protocol_name,
        unscored_as_zero=config.unscored_as_zero,
    )
    print_list(Console(), "No evidence drawn", [f"{name}: {cause}" for name, cause in evidence.failures.items()])
    scored_count = summary["counts"]["scored"]
    say(f"\n{scored_count} videos in {seconds:.1f} s on {summary['device']}, decoder {decoders.name}. Results: {out}")
    if not scored_count:
        raise InputError("no video could be scored")


def save_picture(scored: Scored, path: Path) -> None:
    """The tracked paths and the best solution's, on the video's first frame."""
    if scored.track and scored.pairing.video and scored.solution_xy is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        frame = first_frame(scored.pairing.video)
        draw_paths(frame, scored.track.path_xy, scored.solution_xy, scored.track.box_xy).save(path, compress_level=3)


def _settings(kind: type[_Settings], config: Config) -> _Settings:
    return kind(**{field.name: getattr(config, field.name) for field in fields(kind)})


def _pairings(config: Config) -> list[Pairing]:
    """Videos are paired with the whole dataset first, so that those of other games aren't taken for strays."""
    videos, evidence = config.path("videos"), absolute(config.path("out")) / EVIDENCE_FOLDER
    wanted = {
        "difficulty": config.names("difficulty"),
        "game": [game_aliases().get(name, name) for name in config.names("game")],
        "skin": config.names("skin"),
    }
    pairings = [
        pairing
        for pairing in pair_videos(videos, find_levels(config.path("dataset"), split=config.split))
        if pairing.level is None or _is_wanted(pairing.level, wanted)
        # An earlier run's annotated videos are not a model's.
        if not (pairing.video and pairing.video.is_relative_to(evidence))
    ]
    if not pairings:
        filters = " ".join(f"{key}={','.join(names)}" for key, names in wanted.items() if names)
        raise InputError(f"{videos}: no videos here{filters and f' for {filters}'}")
    return pairings


def _is_wanted(level: LevelFiles, wanted: dict[str, list[str]]) -> bool:
    return all(
        may_be_of(level, names) if key == "game" else getattr(level, key) in names
        for key, names in wanted.items()
        if names
    )
