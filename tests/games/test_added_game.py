"""Ice exactly as the manual of 0.1.0 had it, installed as another package, and the mistakes that its author makes."""

import os
import re
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from tests.support.levels import drawn
from vrbench import Reward
from vrbench.errors import InputError
from vrbench.games import registry
from vrbench.games.checks import guard
from vrbench.games.filming import picture, solution_clip
from vrbench.generation.levels import generate_levels
from vrbench.render.look import Look
from vrbench.render.skins import find_skin

HERE = Path(__file__).resolve().parent
MODULE, CONFIG = ((HERE / "ice_0_1_0" / name).read_text() for name in ("ice.py.txt", "ice.yaml"))
IMPORTS = "import torch\nfrom vrbench.games.game import Ground\nfrom vrbench.render.compose import Scene\n"
YIELD = "yield Move(action, (row, col))"
RETURN = "return level if params.min_moves <= cls(level).solution.length < math.inf else None"


def changed(*pairs, text=MODULE):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def with_method(head, body, text=MODULE):
    return f"{IMPORTS if 'draw' in head or 'ground' in head else ''}{text}\n    def {head}:\n        {body}\n"


# The state holds more than the cell.
KEYED = changed(
    *("level.player, PLAYER)", "level.player, PLAYER), False"),
    *("row, col = state\n", "row, col = state[0]\n"),
    *("!= state:", "!= state[0]:"),
    *(YIELD, "yield Move(action, ((row, col), True))"),
    *("state == self.goal", "state[0] == self.goal"),
)
MISTAKES = {
    "asset kind": (changed('kind="wall"', 'kind="rock"'), "skin_spec: rock has kind='rock', not one of: floor"),
    "asset list": (changed('(\n            Asset("ice"', '[\n Asset("ice"', "),\n        ),", ")],"), "tuple of Asset"),
    "no player": (changed('Asset("player"', 'Asset("skater"'), "skin_spec: needs an asset named player"),
    "layer's asset": (changed('("ice", "rock")', '("ice", "stone")'), "layers: 'stone' is not among skin_spec's"),
    "layer's comma": (changed('FLOOR: ("ice",)', 'FLOOR: ("ice")'), "layers: code 0 must have a tuple"),
    "cell code": (changed("grid[rock] = BLOCKED", "grid[rock] = 7"), "generate: grid.data: 7 is not a cell code"),
    "phrase": (changed("['wall']", "['rock']"), r"describe: KeyError: 'rock' \(ice.py, line \d+.*phrases floor, wall"),
    "no prompt": (changed("return grid_prompt", "grid_prompt"), "describe: must return the prompt, not None"),
    "no method": (changed("def is_won", "def won"), "ice.py: the class lacks is_won"),
    "no classmethod": (changed("@classmethod\n    def generate", "def generate"), "generate must be a @classmethod"),
    "no params": (changed("params_type = IceParams", ""), "params_type: AttributeError"),
    "no start": (changed("self.start =", "self.first ="), "__init__: must set self.start"),
    "list start": (changed("level.player, PLAYER)", "level.player, PLAYER), []"), "__init__: .* can't be hashed"),
    "list state": (changed(YIELD, "yield Move(action, [row, col])"), r"moves\(\(\d, \d\)\): .* can't be hashed"),
    "longer state": (KEYED, r"centres\(.*False\)\): .*cells\(state\) must give"),
    "later state": (changed(YIELD, "yield Move(action, (row, col, 1))"), r"centres\(\(\d, \d, 1\)\): .*cells"),
    "bare tuple": (changed(YIELD, "yield action, (row, col)"), r"moves.*: must yield Move\(action, state\)"),
    "return": (changed(YIELD, "return Move(action, (row, col))"), "moves.*: must yield moves"),
    "swapped": (changed(YIELD, "yield Move((row, col), action)"), "moves.*: a move's action must be a string"),
    "cost": (changed(YIELD, "yield Move(action, (row, col), 0)"), "moves.*: .*a cost must be positive"),
    "typo": (changed("== self.goal", "== self.gaol"), r"is_won.*: AttributeError: .*gaol.*ice.py, line \d+"),
    "no level": (changed(RETURN, "return grid"), "generate: must return a Level or None"),
    "unsolvable": (changed(RETURN, "return level", "state == self.goal", "False"), "generate: its level can't be won"),
    "metadata": (changed("player, goal)\n", "player, goal, rocks={*rocks})\n"), "generate: its level can't be stored"),
    "centres": (with_method("centres(self, state)", "return np.zeros(2)"), r"centres.*\[1, 2\], not float64 \[2\]"),
    "trace": (with_method("trace(self, a, b)", "return np.zeros((3, 2))"), r"trace.*\[any, 1, 2\], not"),
    "motion": (with_method("motion(self, states, frames)", "return np.zeros((9, 2))"), r"motion: .*, not .*\[9, 2\]"),
    "fingerprint": (with_method("fingerprint(self)", "return 'text'"), "fingerprint: must return bytes"),
    "solve": (with_method("solve(self)", "return ['up']"), "solve: must return a Solution"),
    "bare ground": (with_method("ground(self)", "return self.grid"), "ground: must return Ground"),
    "ground": (with_method("ground(self)", "return Ground(self.grid > 0, self.fault)"), r"ground: .*not bool \[6, 6\]"),
    "goal zone": (with_method("goal_zone(self)", "return self.grid == GOAL"), r"goal_zone: .*bool \[384, 384\], not"),
    "bare draw": (with_method("draw(self, skin, size_xy)", "return self.grid"), "draw: must return Scene"),
    "draw": (
        with_method("draw(self, skin, size_xy)", "return Scene(torch.zeros(384, 384, 3), ())"),
        r"draw: .*uint8 \[3, 384, 384\], not float32 \[384, 384, 3\]",
    ),
    "sprites": (
        with_method("draw(self, skin, size_xy)", "return Scene(super().draw(skin, size_xy).background, ())"),
        "draw: gave 0 sprites for 1 movers",
    ),
    "actions": (changed("Move(action,", "Move('slide ' + action,"), "planning: a grid's question has no word 'slide"),
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    info = tmp_path / "site/vrbench_ice-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: vrbench-ice\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[vrbench.games]\nice = ice:Ice\n")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        sys.modules.pop("ice", None)
        registry._configs.cache_clear()
        registry._import_game.cache_clear()

    def write(module=MODULE, config=CONFIG):
        (info.parent / "ice.py").write_text(module)
        (info.parent / "ice.yaml").write_text(config)
        monkeypatch.syspath_prepend(info.parent)
        forget()

    yield write
    forget()


def vrbench(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": f"{folder / 'site'}{os.pathsep}{HERE.parents[1]}"}
    command = [sys.executable, "-B", "-m", "vrbench.run", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def use(difficulty="easy"):
    """Each part of the game once, as the jobs call it."""
    game = registry.play(next(generate_levels("ice", difficulty, 1)))
    skin = find_skin(game.skin_spec)
    picture(game, skin), game.motion(game.solution.states(), 9), game.ground(), game.goal_zone()
    return game.planning().legend({})


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_names_the_game_the_method_and_the_cause(install, mistake):
    module, message = MISTAKES[mistake]
    install(module)
    for _ in range(2):
        with pytest.raises(InputError, match=f"^game ice: .*{message}"):
            use()


@pytest.mark.parametrize(
    ("module", "config", "message"),
    [
        (MODULE + "def", CONFIG, r"class: ice:Ice: SyntaxError: .*ice.py, line \d+"),
        (changed("import math", "maths"), CONFIG, r"class: ice:Ice: NameError: .*maths.*ice.py, line 1"),
        (MODULE, "class: ice:Ise\n" + CONFIG, "class: ice:Ise: AttributeError"),
        (MODULE, changed("key: rink_size", "key: size", text=CONFIG), "size_key: IceParams has no field size"),
        (MODULE, changed("easy", "simple", text=CONFIG), "difficulty=easy is not one of: simple"),
        (MODULE, changed("default", "usual", text=CONFIG), "preset=default is not one of: usual"),
        (MODULE, changed("rink_size: 6", "", text=CONFIG), r"rink_size: Field required \(difficulty easy"),
    ],
    ids=["syntax", "name", "class", "size_key", "difficulty", "preset", "parameter"],
)
def test_a_mistake_in_loading_names_the_config(install, module, config, message):
    install(module, config)
    with pytest.raises(InputError, match=rf"ice\.yaml: {message}"):
        use()


def test_an_error_in_a_state_past_those_tried_names_its_line(install, monkeypatch):
    monkeypatch.setattr("vrbench.games.checks.TRIED_LEVELS", 0)
    install(changed(YIELD, "yield {}[action]"))
    with pytest.raises(InputError, match=r"game ice: solve: KeyError: .*\(ice.py, line \d+, in moves\)"):
        use()


def test_a_state_with_more_than_the_cell_can_be_asked(install):
    install(with_method("cells(self, state)", "return state[0]", KEYED))
    assert "- wall: what is drawn 8% of the way across" in use()


@pytest.mark.parametrize("name", registry.game_names())
def test_the_checks_pass_every_shipped_game(name):
    shipped = drawn(name, "easy", 0)
    kind = type(name, (type(shipped),), {"__module__": __name__})
    guard(kind)
    params, random = registry.game_params(name, "easy"), Random(0)
    game = kind(next(filter(None, (kind.generate(params, random) for _ in range(1000)))))
    assert len(solution_clip(game, find_skin(game.skin_spec), Look((160, 96), frames=5))) == 5
    assert game.fingerprint() and game.ground().walkable.any() and game.goal_zone().any() and game.planning().words
    assert "moves" not in vars(kind) and "centres" not in vars(kind), "what runs for each state stays unwrapped"


@pytest.mark.slow
def test_the_reward_judges_the_game_and_names_its_mistake(install):
    install()
    game = registry.play(next(generate_levels("ice", "easy", 1)))
    skin = find_skin(game.skin_spec)
    clip, start = solution_clip(game, skin), picture(game, skin)
    _, verdicts = Reward()([clip, clip[:4]], game.level, pictures=start)
    assert [verdict.solved for verdict in verdicts] == [True, False]
    for mistake in "asset kind", "list state", "ground":
        install(MISTAKES[mistake][0])
        with pytest.raises(InputError, match=f"game ice: .*{MISTAKES[mistake][1]}"):
            Reward()([clip], game.level, pictures=start)


@pytest.mark.slow
def test_the_jobs_run_the_game_and_name_its_mistake(install, tmp_path):
    jobs = {
        "generate": ["game=ice", "difficulty=easy", "count=2"],
        "score": ["dataset=generate", "videos=generate"],
        "ask": ["benchmark=puzzles", "dataset=generate", "models=[perfect]"],
    }
    install()
    for job, settings in jobs.items():
        result = vrbench(tmp_path, f"job={job}", *settings, f"out={job}")
        assert result.returncode == 0, result.stdout + result.stderr
        assert job == "generate" or re.search(r"easy +(2/2|2 +2) +1\.000 +1\.000", result.stdout), result.stdout
    module, message = MISTAKES["list state"]
    install(module)
    for job, settings in jobs.items():
        result = vrbench(tmp_path, f"job={job}", *settings, f"out={job}-again")
        said = " ".join((result.stdout + result.stderr).split())
        assert result.returncode == 1
        assert "Traceback" not in said and re.search(f"game ice: {message}", said), said
