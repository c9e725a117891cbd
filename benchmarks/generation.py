"""Hard levels a second through job=generate, filming against H.264 encoding alone, and rendering on the device.

python -m benchmarks.generation [--games maze,sokoban] [--workers 2] [--scale 0.1]
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.common import describe_machine, run_vrbench
from vrbench.games.filming import frames_of
from vrbench.games.registry import default_games, load_game
from vrbench.kernels.devices import resolve_device
from vrbench.render.film import i420_frames
from vrbench.render.skins import find_skin
from vrbench.video.encode import write_i420_video
from vrbench.workers.cores import usable_cores

# Levels a core, and the settings that choose what is written.
OUTPUTS = {
    "states": (500, ("images=false", "video=false")),
    "pictures": (150, ("video=false",)),
    "videos": (30, ()),
}
MAZE_STATES_FACTOR = 10
RENDERED_LEVELS = 8


def generate(game: str, count: int, settings: list[str], out: Path) -> float:
    arguments = "job=generate", f"game={game}", "difficulty=hard", f"count={count}", f"out={out}", *settings
    return run_vrbench(*arguments, cache=out.with_name("cache")).seconds


def encoding_seconds(state: Path, skin_name: str) -> float:
    """Only the encoder's time, on frames that wait in memory. They must give the very file that the job wrote."""
    torch.set_num_threads(1)
    game = load_game(state)
    scene = game.draw(find_skin(game.skin_spec, skin_name))
    frames = [frame.copy() for frame in i420_frames(scene, scene.corners(game.motion(game.solution.states())))]
    alone = state.with_suffix(".mp4")
    started = time.perf_counter()
    write_i420_video(alone, frames)
    seconds = time.perf_counter() - started
    if alone.read_bytes() != (state.parents[1] / "videos" / alone.name).read_bytes():
        raise RuntimeError(f"{state}: the encoder was not timed on the job's frames")
    return seconds


def rendering_rate(states: list[Path], skin_name: str, device: torch.device) -> float:
    """Whole RGB frames a second, left on the device, the drawing of each background included."""
    games = [load_game(state) for state in states]
    skin = find_skin(games[0].skin_spec, skin_name)
    motions = [(game, game.motion(game.solution.states())) for game in games]

    def timed() -> float:
        started = time.perf_counter()
        count = sum(len(chunk) for game, xy in motions for chunk in frames_of(game, skin, xy, device=device))
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return count / (time.perf_counter() - started)

    timed()
    return timed()


def measure(game: str, options: argparse.Namespace, root: Path) -> list[str]:
    cells, workers = [game], options.workers
    for kind, (per_core, written) in OUTPUTS.items():
        factor = MAZE_STATES_FACTOR if (game, kind) == ("maze", "states") else 1
        count = max(round(per_core * factor * options.scale), 1) * workers
        settings = [*written, f"workers={workers}", f"skin={options.skin}", f"device={options.device}"]
        seconds = generate(game, count, settings, root / kind)
        cells.append(f"{count / seconds:,.1f} ({count:,})")
    # A job's fixed cost: imports, one worker's start and a single picture.
    start_up = generate(game, 1, [*settings, "video=false"], root / "start-up")
    states = sorted((root / "videos").glob("**/states/*.json"))
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        alone = sum(pool.map(encoding_seconds, states, [options.skin] * len(states))) / workers
    steady = f"{alone / (seconds - start_up):.0%}" if seconds > 2 * start_up else "too short a run"
    rate = rendering_rate(states[:RENDERED_LEVELS], options.skin, resolve_device(options.device))
    return [*cells, f"{len(states) / alone:,.1f}", f"{alone / seconds:.0%}", steady, f"{rate:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", default=",".join(default_games()))
    parser.add_argument("--skin", default="plain")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of levels")
    options = parser.parse_args()
    print(f"{describe_machine()}; {options.workers} workers, skin {options.skin}.")
    print("Levels/s (levels made) by the whole command's wall time, start-up included.\n")
    columns = ["Game", "States", "With pictures", "With videos", "Encoding alone", "Share", "Share after start-up"]
    columns.append(f"RGB frames/s on {resolve_device(options.device)}")
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for game in options.games.split(","):
        with TemporaryDirectory() as folder:
            print("|", " | ".join(measure(game, options, Path(folder))), "|", flush=True)


if __name__ == "__main__":
    main()
