"""Released presets and seeds give the levels that they gave in 0.1.0. Never update a checksum."""

import json
from hashlib import sha256

import pytest

from vrbench.generation.levels import generate_levels
from vrbench.levels.state_file import write_level

CHECKSUMS = {
    "maze": "18c664b9396475f4",
    "maze3d": "765fb8daaca12b08",
    "pathfinder": "ff80817fb49b04bb",
    "sokoban": "a4c826fa934df4a7",
    "trapfield": "0c2ade64909276ca",
}
SIZES = {"maze": 9, "maze3d": 12, "pathfinder": 700, "sokoban": 7, "trapfield": 6}


def checksum(game, path):
    whole = sha256()
    for preset in "default", "published":
        for difficulty, size in ("easy", None), ("medium", None), ("hard", None), ("easy", SIZES[game]):
            for level in generate_levels(game, difficulty, 8, seed=7, preset=preset, size=size):
                write_level(level, path)
                # A float's last digits depend on the machine's maths library.
                whole.update(repr(json.loads(path.read_text(), parse_float=lambda text: f"{float(text):.4f}")).encode())
    return whole.hexdigest()[:16]


@pytest.mark.parametrize("game", CHECKSUMS)
def test_the_state_files_are_the_released_ones(game, tmp_path):
    assert checksum(game, tmp_path / "state.json") == CHECKSUMS[game]
