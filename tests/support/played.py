"""A dataset of real levels, with a perfect, a half and a wall-crossing video of each."""

from random import Random

from tests.support.levels import drawn
from vrbench import Scorer, ScoreSettings, find_levels, pair_videos
from vrbench.games.filming import film, write_media
from vrbench.levels.state_file import write_level
from vrbench.models.scripted import perfect, wall_crossing
from vrbench.render.look import Look
from vrbench.render.skins.lookup import find_skin
from vrbench.scoring.settings import Hardware


def write_played(root, games=("maze", "sokoban")):
    for name in games:
        game = drawn(name, "easy", 1)
        skin, folder = find_skin(game.skin_spec), root / "dataset" / name / "plain/easy"
        (folder / "states").mkdir(parents=True)
        write_level(game.level, folder / "states/easy_0001.json")
        write_media(game, skin, folder, "easy_0001", Look((192, 192)))
        route = perfect(game, Random(0))
        ways = {"perfect": route, "half": route[: len(route) // 2], "cheat": wall_crossing(game, Random(0))}
        for side, (model, way) in zip((192, 208, 224), ways.items(), strict=True):
            film(root / "videos" / model / name / "plain/easy_0001.mp4", game, skin, way, (side, side))
    return root


def score_played(root, batch_size=1, isolate=True, **settings):
    hardware = Hardware("cpu", workers=1, batch_size=batch_size, isolate=isolate)
    with Scorer(ScoreSettings(**settings), hardware) as scorer:
        return list(scorer.score(pair_videos(root / "videos", find_levels(root / "dataset"))))
