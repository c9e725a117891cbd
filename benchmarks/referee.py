"""How often the referee is right: on solution videos, beside the published success rate, and for each kind of fault.

`grey` compares the verdicts of the same videos with and without their colour. `boxes` plays Sokoban with 4 to 6.

python -m benchmarks.referee [--only solutions confusion generated real grey boxes] [--count 500] [--trackers ncc csrt]

It makes its own videos. `--sample` and `--real` add folders that hold dataset/, outputs/ and truth.json. They
default to sample/ and real/ in the folder that VRBENCH_TEST_DATA names.
"""

import argparse
import json
import multiprocessing
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import av
import cv2
import numpy as np
import torch

from benchmarks import boxes
from benchmarks.common import describe_machine, find_test_data, say_left_out
from vrbench import Reward
from vrbench.games.filming import write_media
from vrbench.games.registry import default_games, difficulties
from vrbench.games.sokoban.game import Sokoban
from vrbench.levels.dataset import find_levels
from vrbench.levels.state_file import write_level
from vrbench.models.faulty import write_faulty_set
from vrbench.models.faulty.dataset import draw_game
from vrbench.records.results import Verdict, VideoResult
from vrbench.render.skins import find_skin
from vrbench.render.skins.lookup import shipped_skins
from vrbench.scoring.pairing import Pairing, pair_videos
from vrbench.scoring.scorer import Scorer
from vrbench.scoring.settings import ScoreSettings
from vrbench.workers.cores import usable_cores

SECTIONS = ("solutions", "confusion", "generated", "real", "grey", "boxes")
PUBLISHED_TRACKERS = ("ncc", "optical_flow", "csrt")
# Far from the skins of any generated set that has a small seed.
FIRST_UNSEEN_SKIN = 10**9
# Each holds a whole decoded video.
MAX_GREY_PROCESSES = 4
GREY_COLUMNS = ("same", "unsure, same", "unsure, different", "confidently different", "same faults too")

Truths = Mapping[str, Mapping[str, Any]]
Results = Mapping[str, VideoResult]


def score(pairings: Iterable[Pairing], tracker: str = "robust") -> Results:
    with Scorer(ScoreSettings(tracker=tracker, referee=tracker == "robust")) as scorer:
        return {str(scored.result.video): scored.result for scored in scorer.score(pairings)}


def sure_truths(data: Path) -> Truths:
    truths = json.loads((data / "truth.json").read_bytes())
    return {name: truth for name, truth in truths.items() if truth.get("sure", True)}


def sure_pairings(data: Path) -> list[Pairing]:
    names, levels = sure_truths(data), find_levels(data / "dataset")
    return [pairing for pairing in pair_videos(data / "outputs", levels) if pairing.name in names]


@cache
def score_outputs(data: Path, tracker: str) -> Results:
    return score(sure_pairings(data), tracker)


def kinds(result: VideoResult | Verdict) -> set[str]:
    return {fault.kind for fault in result.faults or ()}


def describe(result: VideoResult | Verdict) -> str:
    if isinstance(result, VideoResult) and result.status != "ok":
        return f"{result.status}: {result.error}"
    faults = ", ".join(f"{fault.kind}@{fault.frame}" for fault in result.faults or ()) or "no fault"
    return f"{'solved' if result.solved else 'not solved'}, {faults}{', unsure' if result.unsure else ''}"


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.1%})" if whole else "-"


def print_table(title: str, rows: Sequence[Sequence[object]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    print(f"\n{title}")
    for row in rows:
        print(" ", "  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)), flush=True)


def write_solutions(dataset: Path, games: Sequence[str], skins: int, seed: int) -> None:
    for name in games:
        for index in range(skins):
            difficulty = difficulties(name)[index % len(difficulties(name))]
            game = draw_game(name, difficulty, Random(f"solutions/{seed}/{name}/{index}"))
            skin_name = f"seed-{FIRST_UNSEEN_SKIN + seed * skins + index}"
            folder, level = dataset / name / skin_name / difficulty, f"{difficulty}_0001"
            (folder / "states").mkdir(parents=True)
            write_level(game.level, folder / "states" / f"{level}.json")
            write_media(game, find_skin(game.skin_spec, skin_name), folder, level)


def report_solutions(title: str, dataset: Path) -> None:
    results = score(
        Pairing(video, video.relative_to(dataset.resolve()).as_posix(), "solutions", level, None, None)
        for level in find_levels(dataset.resolve())
        for video in level.solutions
    )
    checks = {
        name: (result.solved is True, result.faults == [], result.sr == 1, result.em == 1)
        for name, result in results.items()
    }
    passed = [share(sum(column), len(results)) for column in zip(*checks.values(), strict=True)]
    print_table(f"Solution videos: {title}", [("solved", "no fault", "SR 1", "EM 1"), passed])
    for name, result in results.items():
        if not all(checks[name]):
            print(f"  miss {name}: {describe(result)}, SR {result.sr}, EM {result.em}")


def confusion_row(judge: str, calls: Mapping[str, bool | None], truths: Truths) -> list[object]:
    """A call of None is a video that could not be scored, and counts as wrong."""
    pairs = [(truths[name]["solved"], call) for name, call in calls.items()]
    cells = [pairs.count(pair) for pair in ((True, True), (True, False), (False, True), (False, False))]
    return [judge, *cells, len(pairs) - sum(cells), share(cells[0] + cells[3], len(pairs))]


def report_confusion(title: str, data: Path, trackers: Sequence[str] = (), stored: Collection[str] = ()) -> None:
    """`stored` trackers are not run: their SR is the published scorer's, on the videos that its file covers."""
    truths, results = sure_truths(data), score_outputs(data, "robust")
    rows: list[Sequence[object]] = [
        ("judge", "solved, passed", "solved, failed", "unsolved, passed", "unsolved, failed", "errors", "right"),
        confusion_row("referee", {name: result.solved for name, result in results.items()}, truths),
    ]
    for tracker in trackers:
        if tracker in stored and (data / f"reference-{tracker}.json").exists():
            reference = json.loads((data / f"reference-{tracker}.json").read_bytes())
            rates = {name: row["sr"] for name, row in reference.items() if name in truths}
            judge = f"SR, {tracker} (stored, {len(rates)} of {len(truths)} videos)"
        else:
            rates = {name: result.sr for name, result in score_outputs(data, tracker).items()}
            judge = f"SR, {tracker}"
        rows.append(confusion_row(judge, {name: None if sr is None else sr == 1 for name, sr in rates.items()}, truths))
    print_table(f"Solved or not: {title}", rows)
    print(f"  the referee is unsure of {share(sum(bool(result.unsure) for result in results.values()), len(results))}")
    for name, result in results.items():
        if result.solved != truths[name]["solved"]:
            print(f"  miss {name}: {describe(result)}")


def report_faults(title: str, data: Path) -> None:
    truths = {name: truth for name, truth in sure_truths(data).items() if truth.get("exact", True)}
    results = score_outputs(data, "robust")
    pairs = {name: (set(truth["faults"]), kinds(results[name])) for name, truth in truths.items()}
    rows: list[Sequence[object]] = [("fault", "precision", "recall")]
    for kind in sorted({kind for true, found in pairs.values() for kind in true | found}):
        marks = [(kind in true, kind in found) for true, found in pairs.values()]
        hits, false_alarms, misses = (marks.count(mark) for mark in ((True, True), (False, True), (True, False)))
        rows.append((kind, share(hits, hits + false_alarms), share(hits, hits + misses)))
    print_table(f"Faults: {title}, the {len(truths)} whose faults are known", rows)
    arrivals = sum(results[name].reached_goal == truth["reaches_goal"] for name, truth in truths.items())
    print(f"  reached_goal is right on {share(arrivals, len(truths))}")
    for name, (true, found) in pairs.items():
        if true != found:
            print(
                f"  miss {name}: missed {sorted(true - found)}, extra {sorted(found - true)}; {describe(results[name])}"
            )


def judge_in_colour_and_grey(pairing: Pairing) -> list[Verdict]:
    assert pairing.level
    with av.open(str(pairing.video)) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    colour = torch.from_numpy(np.stack(frames)).permute(0, 3, 1, 2)
    luma = torch.from_numpy(np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]))
    return Reward()([colour, luma[:, None].expand_as(colour)], pairing.level).verdicts


def report_grey(title: str, data: Path, pool: Executor) -> None:
    pairings, counts, misses = sure_pairings(data), defaultdict[str, Counter[str]](Counter), []
    for pairing, (colour, grey) in zip(pairings, pool.map(judge_in_colour_and_grey, pairings), strict=True):
        assert pairing.level
        if grey.solved == colour.solved:
            outcome = "unsure, same" if grey.unsure else "same"
        else:
            outcome = "unsure, different" if grey.unsure else "confidently different"
            misses.append(f"  miss {pairing.name}: {describe(colour)}; in grey {describe(grey)}")
        counts[pairing.level.game][outcome] += 1
        counts[pairing.level.game]["same faults too"] += outcome == "same" and kinds(grey) == kinds(colour)
    counts["all"] = sum(counts.values(), Counter[str]())
    rows = [(game, *(count[name] for name in GREY_COLUMNS)) for game, count in counts.items()]
    print_table(f"Solved or not, in grey against colour: {len(pairings)} {title}", [("game", *GREY_COLUMNS), *rows])
    print(*misses, sep="\n")


def report_boxes(levels: int, seed: int, more_skins: Sequence[Path], scratch: Path) -> None:
    """Every other level has an unseen procedural skin."""
    known = [*shipped_skins(Sokoban.skin_spec), *map(str, more_skins)]
    counts, misses = {play: Counter[str]() for play in boxes.PLAYS}, []
    for index in range(levels):
        random = Random(f"boxes/{seed}/{index}")
        puzzle = boxes.draw_puzzle(random.randint(4, 6), random.randint(8, 10), random)
        name = f"seed-{FIRST_UNSEEN_SKIN + seed * levels + index}" if index % 2 else known[index // 2 % len(known)]
        skin, frames_a_move = find_skin(Sokoban.skin_spec, name), random.randint(3, 12)
        for play, verdict in boxes.trials(puzzle, skin, frames_a_move, random, scratch / "boxes.mp4"):
            right = boxes.is_right(verdict, play, puzzle.actions)
            counts[play].update(videos=1, solved=verdict.solved, right=right, unsure=verdict.unsure)
            if not right:
                misses.append(f"  miss level {index}, skin {name}, {play}: {describe(verdict)}")
    columns = "videos", "solved", "right", "unsure"
    rows = [(play, *(count[name] for name in columns)) for play, count in counts.items()]
    title = (
        f"Sokoban with 4 to 6 boxes: {levels} levels. Right is the moves and no fault, or else the first fault's name"
    )
    print_table(title, [("play", *columns), *rows])
    print(*misses, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--sample", type=Path, help="imitation outputs, whose truth is known by construction")
    parser.add_argument("--real", type=Path, help="real models' videos, with model-labelled truth")
    parser.add_argument("--trackers", nargs="*", choices=PUBLISHED_TRACKERS, default=PUBLISHED_TRACKERS)
    parser.add_argument(
        "--run-csrt", action="store_true", help="track with CSRT (slow) instead of reading its stored SR"
    )
    parser.add_argument("--games", nargs="+", default=default_games(), help="of the generated videos")
    parser.add_argument("--skins", type=int, default=20, help="unseen procedural skins for each game")
    parser.add_argument("--count", type=int, default=500, help="generated videos")
    parser.add_argument("--grey-count", type=int, default=60, help="generated videos to turn grey")
    parser.add_argument("--box-levels", type=int, default=60, help="Sokoban levels with several boxes")
    parser.add_argument("--box-skins", type=Path, nargs="*", default=(), help="more skins' folders for those")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--generated", type=Path, help="keep the generated set here, or reuse the one that is here")
    arguments = parser.parse_args()
    sample, real = arguments.sample or find_test_data("sample"), arguments.real or find_test_data("real")
    print(describe_machine())
    for part, folder in ("sample", sample), ("real", real):
        if folder is None:
            say_left_out(f"the tables of the {part} videos", f"--{part}", part)
    with TemporaryDirectory() as scratch:
        if "solutions" in arguments.only:
            for data in filter(None, (sample, real)):
                report_solutions(f"{data.name}/dataset", data / "dataset")
            if arguments.skins:
                write_solutions(Path(scratch, "solutions"), arguments.games, arguments.skins, arguments.seed)
                report_solutions(f"{arguments.skins} unseen skins of each game", Path(scratch, "solutions"))
        if "confusion" in arguments.only:
            stored = () if arguments.run_csrt else ("csrt",)
            if sample:
                report_confusion("imitation outputs", sample, arguments.trackers, stored)
            if real:
                report_confusion("the sure real videos (model-labelled)", real, arguments.trackers, stored)
        if "generated" in arguments.only:
            generated = arguments.generated or Path(scratch, "faulty")
            if not (generated / "truth.json").exists():
                write_faulty_set(generated, count=arguments.count, seed=arguments.seed, games=arguments.games)
            report_confusion("generated videos", generated)
            report_faults("generated videos", generated)
        if "real" in arguments.only and real:
            report_faults("the sure real videos (model-labelled)", real)
        if "boxes" in arguments.only:
            report_boxes(arguments.box_levels, arguments.seed, arguments.box_skins, Path(scratch))
        if "grey" in arguments.only:
            write_faulty_set(
                Path(scratch, "grey"), count=arguments.grey_count, seed=arguments.seed, games=arguments.games
            )
            spawn = multiprocessing.get_context("spawn")
            with ProcessPoolExecutor(
                min(usable_cores(), MAX_GREY_PROCESSES), spawn, torch.set_num_threads, (1,)
            ) as pool:
                report_grey("generated videos", Path(scratch, "grey"), pool)
                if real:
                    report_grey("real videos", real, pool)


if __name__ == "__main__":
    main()
