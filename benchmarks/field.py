"""Other people's puzzles: real answers with their maps and without, generated boards, Boxoban, and drawn lines.

python -m benchmarks.field [--data DIR] [--boards 1000] [--first-seed 100000] [--only PART ...]

Real answers and Boxoban are read from `--data`, else from field/ in the folder that VRBENCH_TEST_DATA names.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

import vrbench
from benchmarks import lines, reading
from benchmarks.common import describe_machine, find_test_data, run_vrbench, say_left_out
from benchmarks.field_answers import RightAnswer
from vrbench.games.registry import play
from vrbench.models.foreign import FAULTS, foreign_board, write_clip
from vrbench.records.results import Verdict
from vrbench.records.run_folder import read_results
from vrbench.video.frame_decoder import frames_at
from vrbench.video.limits import MAX_FRAMES
from vrbench.video.pictures import read_picture

PARTS = ("maps", "pictures", "boxoban", "reading", "motion", "lines")
# Generated clips are 3 frames a move, and longer routes only make the run slow.
MOST_MOVES = 45


class Answer(NamedTuple):
    file: Path
    picture: Path | None
    map: Path | None
    is_line: bool
    truth: dict[str, Any]

    def judged(self, file: Path | None = None, *, with_map: bool) -> Verdict:
        level, game = (self.map, self.truth["game"]) if with_map else (None, None)
        answer = "line" if self.is_line else None
        return vrbench.judge(file or self.file, level, game=game, picture=self.picture, answer=answer)


def answers_in(data: Path) -> Iterator[Answer]:
    for name, truth in json.loads((data / "truth.json").read_text(encoding="utf-8")).items():
        file = data / name
        beside = file.with_stem(file.stem.removesuffix("_answer"))
        picture, text = (path if path.exists() else None for path in map(beside.with_suffix, (".png", ".txt")))
        yield Answer(file, picture, text, file.parent.name == "lines", truth)


def wrong_files(answer: Answer, verdict: Verdict, folder: Path) -> Iterator[tuple[str, Path]]:
    assert answer.map
    game = play(vrbench.read_levels(answer.map, answer.truth["game"])[0])
    if answer.picture:
        right = RightAnswer(game, read_picture(answer.picture), read_picture(answer.file)[None], verdict.moves, [])
        for fault, pixels in right.wrong_lines().items():
            Image.fromarray(pixels).save(path := folder / f"{answer.file.stem} {fault}.png")
            yield fault, path
    else:
        frames = np.stack(list(frames_at(answer.file, range(MAX_FRAMES))))
        for fault, clip in (
            RightAnswer(game, frames[0], frames, verdict.moves, verdict.move_frames).wrong_clips().items()
        ):
            yield fault, write_clip(folder / f"{answer.file.stem} {fault}.mp4", clip)


def with_maps(data: Path, folder: Path) -> None:
    tally = Counter[str]()
    for answer in (one for one in answers_in(data) if one.map):
        verdict = answer.judged(with_map=True)
        checks = {"verdicts": verdict.solved == answer.truth["solved"], "moves": verdict.moves == answer.truth["moves"]}
        if verdict.solved:
            for fault, file in wrong_files(answer, verdict, folder):
                checks[f"failed when {fault}"] = not answer.judged(file, with_map=True).solved
        tally.update(["answers", *["unsure"] * verdict.unsure, *(name for name, holds in checks.items() if holds)])
        if missed := [name for name, holds in checks.items() if not holds]:
            print(f"  {answer.file.name} misses: {', '.join(missed)} ({verdict.reason})")
    print("With maps:", _counts(tally))


def from_pictures(data: Path) -> None:
    tally = Counter[str]()
    for answer in answers_in(data):
        try:
            verdict = answer.judged(with_map=False)
            outcome = (
                "right" if verdict.solved == answer.truth["solved"] else "wrong"
            ) + " but unsure" * verdict.unsure
            words = verdict.reason
        except vrbench.InputError as error:
            outcome, words = "refused", str(error).removeprefix(f"{answer.picture or answer.file}: ")
        tally.update(["answers", outcome])
        if outcome != "right":
            print(f"  {answer.file.name} is {outcome}: {words}")
    print("With no map:", _counts(tally))


def boxoban(data: Path, folder: Path) -> None:
    dataset, out = folder / "boxoban", folder / "run"
    run_vrbench("job=import", f"source={data / 'levels' / 'boxoban.txt'}", f"out={dataset}", cache=folder / "cache")
    run_vrbench(f"dataset={dataset}", f"videos={dataset}", f"out={out}", "report=false", cache=folder / "cache")
    results = read_results(out)
    print(f"Boxoban: {len(results)} levels imported, {sum(bool(result.solved) for result in results)} judged solved")


def generated_motion(count: int, first_seed: int, folder: Path) -> None:
    """Each board's solution and one wrong answer, through H.264, with the map and without."""
    tally = {"with maps": Counter[str](), "with no map": Counter[str]()}
    for seed in range(first_seed, first_seed + count):
        if (board := foreign_board(seed)).moves > MOST_MOVES:
            continue
        for fault in (None, FAULTS[seed % len(FAULTS)]):
            file = write_clip(folder / "clip.mp4", board.clip(fault, frames_a_move=3))
            for counts, level in zip(tally.values(), (board.level.as_foreign(), None), strict=True):
                try:
                    verdict = vrbench.judge(file, level)
                    outcome = (
                        "right" if verdict.solved == (fault is None) else "wrong"
                    ) + " but unsure" * verdict.unsure
                except vrbench.InputError:
                    outcome = "refused"
                counts.update(["clips", outcome])
                if outcome == "wrong":
                    print(f"  seed {seed}, {fault or 'solution'}, {'map' if level else 'no map'}: {verdict.reason}")
    for name, counts in tally.items():
        print(f"Generated clips {name}:", _counts(counts))


def _counts(tally: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in tally.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=find_test_data("field"))
    parser.add_argument("--boards", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=100_000)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    print(describe_machine())
    has_data = args.data is not None and args.data.is_dir()
    if not has_data:
        say_left_out("real answers and Boxoban", "--data", "field")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        real = {
            "maps": lambda: with_maps(args.data, folder),
            "pictures": lambda: from_pictures(args.data),
            "boxoban": lambda: boxoban(args.data, folder),
        }
        parts = (real if has_data else {}) | {
            "reading": lambda: reading.show(reading.measure_reading(args.boards, args.first_seed)),
            "motion": lambda: generated_motion(args.boards // 20, args.first_seed, folder),
            "lines": lambda: lines.show(args.boards // 5, args.first_seed),
        }
        for name in (name for name in args.only if name in parts):
            parts[name]()


if __name__ == "__main__":
    main()
