"""Rank a group of samples of one prompt as GRPO would. Scripted players stand in for the video model.

python docs/examples/grpo.py
"""

from random import Random

import torch
from torch import Tensor

from vrbench import Reward, generate_levels
from vrbench.games.filming import frames_of, picture
from vrbench.games.game import Game
from vrbench.games.registry import play
from vrbench.models.scripted import perfect, wall_crossing, wandering
from vrbench.render.skin import Skin
from vrbench.render.skins.lookup import find_skin

SIZE_XY = 256, 256


def sample_group(game: Game, skin: Skin, device: str) -> dict[str, Tensor]:
    """Clips [T, 3, H, W] from -1 to 1, as a video decoder gives them."""
    random = Random(0)
    route = perfect(game, random)
    ways = {
        "shortest route": route,
        "detours": wandering(game, random),
        "stops halfway": route[: len(route) // 2],
        "through the walls": wall_crossing(game, random),
        "frozen": route[[0] * 24],
    }
    return {name: torch.cat([*frames_of(game, skin, way, SIZE_XY, device)]) / 127.5 - 1 for name, way in ways.items()}


def main() -> None:
    (level,) = generate_levels("maze", "easy", 1, min_length=8)
    game = play(level)
    skin = find_skin(game.skin_spec)
    group = sample_group(game, skin, "cuda" if torch.cuda.is_available() else "cpu")

    reward = Reward()
    rewards, verdicts = reward([*group.values()], level, pictures=picture(game, skin), value_range=(-1, 1))
    advantages = (rewards - rewards.mean()) / (rewards.std() + 1e-6)

    print(f"{'sample':<18}{'reward':>8}{'advantage':>11}  faults")
    for row in advantages.argsort(descending=True).tolist():
        faults = ", ".join(fault.kind for fault in verdicts[row].faults)
        print(f"{[*group][row]:<18}{rewards[row]:8.2f}{advantages[row]:+11.2f}  {faults}".rstrip())


if __name__ == "__main__":
    main()
