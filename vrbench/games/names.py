"""The names that games' folders go by."""

from collections.abc import Mapping

# Folder name -> `game_type`. Games map to themselves, so that pairing knows those that a dataset lacks.
GAME_ALIASES: Mapping[str, str] = {
    **{game: game for game in ("maze", "maze3d", "pathfinder", "sokoban", "trapfield")},
    "regular_maze": "maze",
    "irregular_maze": "pathfinder",
    **dict.fromkeys(("3d_maze", "3dmaze", "maze3d_new"), "maze3d"),
}
