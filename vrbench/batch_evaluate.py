"""Score videos with the arguments, defaults and output files of VR-Bench's batch_evaluate.py."""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from rich.console import Console

from vrbench.errors import InputError
from vrbench.jobs.console import one_line_errors, progress_bar, say
from vrbench.scoring.settings import WORKER_MODULE, Hardware, ScoreSettings
from vrbench.workers.process_worker import start_spare

DIFFICULTIES = ("easy", "medium", "hard")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m vrbench.batch_evaluate", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("dataset", type=Path, help="one skin of one game, holding easy/, medium/ and hard/")
    add("output", type=Path, help="the model's videos, at any depth")
    add("result", type=Path, help="where the results go")
    add("--threshold", type=float, default=0.01, help="PR tolerance, in frame widths and heights")
    add("--num-samples", type=int, default=100, help="points resampled along a path")
    add("--tracker-type", choices=("ncc", "optical_flow", "csrt"), default="ncc", help="the paper used csrt")
    add("--search-margin", type=int, default=50, help="NCC search in pixels either way; 0 is the whole frame")
    add("--frame-step", type=int, default=1, help="keep every n-th position")
    add("--fidelity-pixel-threshold", type=int, default=5, help="MF tolerance, in grey levels")
    add("--difficulty", choices=(*DIFFICULTIES, "all"), default="all", help="which levels to score")
    add("--workers", type=int, default=4, help="CPU cores to use")
    add("--gpu", action="store_true", help="has no effect: see --device")
    add("--device", default="auto", help="auto, cpu or cuda")
    add("--decoder", default="auto", help="auto, pyav, decord, nvdec or nvdec+pyav")
    return parser


def _evaluate(arguments: argparse.Namespace) -> None:
    from vrbench.jobs.score import save_picture
    from vrbench.records.files import write_json
    from vrbench.report.published import evaluation_results
    from vrbench.report.tables import print_results
    from vrbench.scoring.pairing import pair_published
    from vrbench.scoring.scorer import Scorer

    settings = ScoreSettings(
        tracker=arguments.tracker_type,
        referee=False,
        threshold=arguments.threshold,
        num_samples=arguments.num_samples,
        search_margin=arguments.search_margin,
        frame_step=arguments.frame_step,
        fidelity_pixel_threshold=arguments.fidelity_pixel_threshold,
        solutions="videos",
    )
    difficulties = DIFFICULTIES if arguments.difficulty == "all" else (arguments.difficulty,)
    found = {
        name: pairs for name in difficulties if (pairs := pair_published(arguments.dataset, arguments.output, name))
    }
    if not found:
        raise InputError(f"{arguments.output}: no .mp4 here whose name starts with {' or '.join(difficulties)}")
    all_results = []
    hardware = Hardware(arguments.device, arguments.decoder, arguments.workers)
    with Scorer(settings, hardware) as scorer, progress_bar() as progress:
        for difficulty, pairings in found.items():
            folder, results = arguments.result / difficulty, []
            stems = Counter(pairing.video.stem for pairing in pairings if pairing.video)
            for scored in progress.track(scorer.score(pairings), len(pairings), description=difficulty):
                results.append(scored.result)
                video = Path(scored.result.video or "")
                # Videos of one name in several folders keep their folders, or one picture would replace the others.
                picture = video if stems[video.stem] > 1 else Path(video.name)
                save_picture(scored, folder / "trajectories" / picture.with_suffix(".png"))
            write_json(folder / "evaluation_results.json", evaluation_results(difficulty, results, asdict(settings)))
            all_results += results
    print_results(
        Console(),
        all_results,
        tracker=settings.tracker,
        protocol="batch_evaluate",
        unscored_as_zero=False,
        stored_in=arguments.result,
    )
    say(f"\nResults: {arguments.result}")


def main(argv: Sequence[str] | None = None) -> None:
    arguments = _parser().parse_args(argv)
    with one_line_errors():
        start_spare(WORKER_MODULE)
        _evaluate(arguments)


if __name__ == "__main__":
    main()
