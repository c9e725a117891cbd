"""job=score: a dataset and a folder of videos to results.jsonl, summary.json and a table."""

import time
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict, fields, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from rich.console import Console

from vrbench.errors import InputError
from vrbench.jobs.config import Config
from vrbench.jobs.console import counted, progress_bar, say
from vrbench.jobs.curves import check_loggers, log_run
from vrbench.jobs.report import report_on
from vrbench.jobs.run_pairing import PairedRun, pair_answers
from vrbench.records.files import write_atomically
from vrbench.records.machine import package_versions
from vrbench.records.results import VideoResult
from vrbench.records.resume import Resumption
from vrbench.records.run_folder import RESULTS_FILE, ResultsWriter, write_summary
from vrbench.records.store import only_writer
from vrbench.report.reviewed import lapsed, reviewed_results
from vrbench.report.tables import print_lapsed, print_list, print_results, summarise
from vrbench.scoring.pairing import Pairing
from vrbench.scoring.pairing.video_files import EVIDENCE_FOLDER
from vrbench.scoring.pipeline.tasks import Track
from vrbench.scoring.row_keys import RELEASED_SCORERS, keys_of, read_contents, tie_corrections
from vrbench.scoring.scorer import Scored, Scorer, level_by_level
from vrbench.scoring.settings import Hardware, ScoreSettings
from vrbench.workers.cores import one_thread_an_operation

STILL_CAMERA_PX = 0.5

_Settings = TypeVar("_Settings", ScoreSettings, Hardware)


def run(config: Config) -> None:
    with only_writer(config.path("out")):
        score_folder(config)


def score_folder(config: Config) -> None:
    """The caller holds the lock on `out`."""
    out = config.path("out")
    _checked_settings(replace(config, answer=config.answer or ScoreSettings.answer))  # Pairing may take long.
    check_loggers(config)
    paired = pair_answers(config)
    config = replace(config, answer=paired.answer)
    results, summary = score_pairs(config, paired)
    print_results(
        Console(),
        results,
        tracker=config.tracker,
        protocol=config.protocol_name,
        unscored_as_zero=config.unscored_as_zero,
        stored_in=out / RESULTS_FILE,
        lines_drawn=config.answer == "line",
    )
    print_lapsed(Console(), summary.get("lapsed_corrections", {}))
    failures = summary.get("evidence_failures", {})
    print_list(Console(), "No evidence drawn", [f"{name}: {cause}" for name, cause in failures.items()])
    for note in paired.notes:
        say(f"\n{note}")
    scored_count, reused, decoder = summary["counts"]["scored"], summary["reused"], summary["decoder"]["name"]
    noun = "answer" if config.answer == "line" else "video"
    videos = f"{counted(scored_count, noun)}{f' ({reused} reused)' if reused else ''}"
    say(f"\n{videos} in {summary['seconds']:.1f} s on {summary['device']}, decoder {decoder}. Results: {out}")
    report_on(out, config)
    log_run(out, config)
    if not summary["by_model"]:
        raise InputError("no video could be scored: none was paired with a chosen level, so there is no score")
    if not scored_count:
        raise InputError("no video could be scored")


def score_pairs(config: Config, paired: PairedRun, *, quiet: bool = False) -> tuple[list[VideoResult], dict[str, Any]]:
    """Writes the results and the summary, and returns them, with a person's corrections."""
    out, pairings, fallbacks = config.path("out"), paired.pairings, Counter[str]()
    settings, hardware = _checked_settings(config)
    started = time.perf_counter()
    contents = read_contents(pairings, hardware.cores)
    keys = keys_of(contents, settings)
    earlier_keys = (keys_of(contents, settings, version) for version in RELEASED_SCORERS)
    resumption = Resumption(out, keys, paired.sources, overwrite=config.overwrite, earlier_keys=earlier_keys)
    # Drawing needs more of a track than a row keeps, so a video that lacks a drawing is tracked again.
    due = [
        index
        for index in level_by_level(pairings)
        if pairings[index].name not in resumption.reusable or _lacks_drawing(pairings[index], config)
    ]
    tie_corrections(out, contents)
    evidence, kernel_fallbacks = None, dict[str, str]()
    opening = time.perf_counter()
    with Scorer(settings, hardware, [config.path("dataset"), paired.folder], len(due)) as scorer:
        start_seconds = time.perf_counter() - opening
        started += start_seconds  # Like this process's imports, it doesn't grow with the number of videos.
        _remove_drawings(out, keys.keys() - resumption.reusable)
        resumption.begin()
        with ResultsWriter(out, append=True) as writer, progress_bar(hidden=quiet) as progress, ExitStack() as drawing:
            if config.evidence:
                from vrbench.report.drawing.evidence import EvidenceWriter  # Drawing takes torch and OpenCV.

                drawing.enter_context(one_thread_an_operation())
                evidence = drawing.enter_context(EvidenceWriter(out / EVIDENCE_FOLDER, hardware.cores))
            # Rows are written as they come, and put in order at the end.
            scores = scorer.score(pairings[index] for index in due)
            for scored in progress.track(scores, len(due), description="Scoring"):
                result, track = scored.result, scored.track
                if result.video not in resumption.reusable:
                    if content := contents.get(result.video or ""):
                        result.key, result.content = keys[result.video or ""], content.tie
                    writer.add(result, **(_stored_paths(track) if track else {}))
                kernel_fallbacks.update(track.facts.kernel_fallbacks if track else ())
                if track and track.facts.fallback_reason:
                    fallbacks[track.facts.fallback_reason] += 1
                if config.pictures and result.video:
                    save_picture(scored, _drawings(out, result.video)["pictures"][0])
                if evidence:
                    evidence.add(scored)
    names = [pairing.name for pairing in pairings]
    resumption.finish(names, [index for index in due if names[index] not in resumption.reusable])
    seconds, results, reused = time.perf_counter() - started, reviewed_results(out), len(resumption.reusable)
    summary = summarise(results, unscored_as_zero=config.unscored_as_zero, protocol=config.protocol_name)
    facts = scorer.pool.facts
    ran = Counter(result.decoder for result in results if result.decoder)
    summary |= {
        "protocol": config.protocol_name,
        "tracker": config.tracker,
        "seconds": seconds,
        "worker_start_seconds": start_seconds,
        "device": scorer.device_name,
        "reused": reused,
        "decoder": {"name": facts.decoder, "reason": facts.decoder_reason, "videos": ran, "fallbacks": fallbacks},
        "kernel_fallbacks": kernel_fallbacks,
        "config": asdict(config),
        "versions": package_versions(),
    }
    if gone := lapsed(out, results):
        summary["lapsed_corrections"] = gone
    if evidence:
        summary["evidence_failures"] = evidence.failures
    write_summary(out, summary)
    return results, summary


def save_picture(scored: Scored, path: Path) -> None:
    """The tracked paths and the best solution's, on the video's first frame or the drawn answer."""
    if scored.track and scored.pairing.video:
        from vrbench.referee.lines import last_steady_frame
        from vrbench.report.drawing.path_pictures import draw_paths  # These take torch.
        from vrbench.video.reader import first_frame

        with one_thread_an_operation():
            video = scored.pairing.video
            frame = last_steady_frame(video).pixels.transpose(2, 0, 1) if scored.track.line else first_frame(video)
            picture = draw_paths(frame, scored.track.path_xy, scored.solution_xy, scored.track.box_xy)
        with write_atomically(path) as partial:
            picture.save(partial, compress_level=3)


def _stored_paths(track: Track) -> dict[str, Any]:
    stored = {"path_xy": track.path_xy, "box_xy": track.box_xy, "line": track.line}
    if (replay := track.replay) is None:
        return stored | {"board_xywh": np.array(track.view_xywh)}
    # A box tracker only assumes where the level lies, and the referee has looked.
    camera_xywh = replay.camera.astype(float) * ((track.facts.width, track.facts.height) * 2)
    board_xywh = camera_xywh[0]
    return stored | {
        "board_xywh": board_xywh,
        "camera_xywh": camera_xywh if np.abs(camera_xywh - board_xywh).max() > STILL_CAMERA_PX else None,
        "fault_xy": {kind: board_xywh[:2] + board_xywh[2:] * xy for kind, xy in replay.fault_xy.items()},
        "tilt": replay.tilt,
    }


def _drawings(out: Path, video: str) -> dict[str, list[Path]]:
    """By the setting that asks for them."""
    evidence = [out / EVIDENCE_FOLDER / f"{video}{suffix}" for suffix in (".png", ".mp4")]
    return {"pictures": [out / "pictures" / f"{video}.png"], "evidence": evidence}


def _lacks_drawing(pairing: Pairing, config: Config) -> bool:
    drawings = _drawings(config.path("out"), pairing.name or "")
    if config.answer == "line":  # Its evidence has no video.
        drawings = {setting: paths[:1] for setting, paths in drawings.items()}
    return any(not path.exists() for setting, paths in drawings.items() if getattr(config, setting) for path in paths)


def _remove_drawings(out: Path, videos: Iterable[str]) -> None:
    """Those of a result that no longer holds would pass for the new one's."""
    for video in videos:
        for path in chain(*_drawings(out, video).values()):
            if path.is_file():
                path.unlink()


def _settings(kind: type[_Settings], config: Config) -> _Settings:
    return kind(**{field.name: getattr(config, field.name) for field in fields(kind)})


def _checked_settings(config: Config) -> tuple[ScoreSettings, Hardware]:
    settings = _settings(ScoreSettings, config), _settings(Hardware, config)
    if config.evidence and not config.referee:
        raise InputError("evidence=true draws the referee's verdicts, so it needs referee=true")
    return settings
