"""Videos with frames that show nothing, and first frames of the right and the wrong level.

python -m benchmarks.gaps [--seeds 6] [--first-seed 0]
"""

import argparse
from collections import Counter
from random import Random

import cv2
import numpy as np
import torch
from torch import Tensor

from vrbench import Reward
from vrbench.games.filming import picture
from vrbench.games.registry import default_games
from vrbench.models.faulty import script_video
from vrbench.models.faulty.catalogue import GAPS
from vrbench.models.faulty.dataset import draw_game
from vrbench.models.faulty.quality import VideoQuality, roughen
from vrbench.models.faulty.scripted_video import as_picture
from vrbench.render.skins import find_skin

# Of each level's picture, and of other levels' of the same game, difficulty and skin.
FIRST_FRAMES = 5
STILL_FRAMES = 6


def as_generated(image: Tensor, random: Random) -> Tensor:
    """A still clip of a picture, compressed, and maybe cropped by 2 to 3%, blurred, padded and tinted."""
    pixels, side = as_picture(image), random.choice((320, 384, 512))
    if random.random() < 0.5:
        lost_y, lost_x = (int(extent * random.uniform(0.02, 0.03)) for extent in pixels.shape[:2])
        top, left = random.randint(0, lost_y), random.randint(0, lost_x)
        pixels = pixels[top : top + pixels.shape[0] - lost_y, left : left + pixels.shape[1] - lost_x]
    quality = VideoQuality((side, side), blur_px=random.choice((0, 0, random.uniform(0.7, 1.4))))
    roughen(quality, random)
    frame = quality.apply(
        np.asarray(cv2.resize(pixels, quality.size_xy, interpolation=cv2.INTER_AREA), np.uint8), 1, None
    )
    stored = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, random.randint(60, 90)])[1]
    decoded = torch.from_numpy(np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR))).permute(2, 0, 1)
    return decoded.expand(STILL_FRAMES, -1, -1, -1)


def measure(name: str, seed: int, reward: Reward) -> Counter[str]:
    random, difficulty, counts = Random(f"{name}/{seed}"), ("easy", "medium")[seed % 2], Counter[str]()
    game, *others = (draw_game(name, difficulty, random) for _ in range(1 + FIRST_FRAMES))
    skin = find_skin(game.skin_spec, f"seed-{seed}" if seed % 3 else "plain")
    own = picture(game, skin)
    prepared, side = reward.prepare(game.level, own), 256 if game.level.grid is not None else 384
    for scenario in GAPS:
        if scripted := script_video(scenario, game, skin, random, (side, side)):
            (verdict,) = reward([torch.cat([*scripted.frames()])], prepared).verdicts
            clean = not (verdict.faults or verdict.doubts)
            counts.update({"with artefacts": 1, "solved": verdict.solved, "with no fault or doubt": clean})
    for kind, images in ("own", [own] * FIRST_FRAMES), ("other", [picture(other, skin) for other in others]):
        for verdict in reward([as_generated(image, random) for image in images], prepared).verdicts:
            counts.update({f"{kind} level": 1, f"{kind} taken for wrong": "wrong_level" in verdict.doubts})
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=6, help="levels of each game")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--games", nargs="+", default=default_games())
    arguments, reward = parser.parse_args(), Reward()
    for name in arguments.games:
        counts = Counter[str]()
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
            counts.update(measure(name, seed, reward))
        print(f"{name}: {', '.join(f'{count:d} {what}' for what, count in counts.items())}", flush=True)


if __name__ == "__main__":
    main()
