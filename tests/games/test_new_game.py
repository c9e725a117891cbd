"""The files in docs/new-game.md, installed as another package."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from vrbench.games import registry
from vrbench.levels.state_file import read_level

ROOT = Path(__file__).resolve().parents[2]
BLOCKS = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/new-game.md").read_text(encoding="utf-8"), re.DOTALL))


@pytest.fixture
def site(tmp_path):
    info = tmp_path / "site/vrbench_ice-1.0.dist-info"
    info.mkdir(parents=True)
    project = tomllib.loads(BLOCKS["toml"])["project"]
    [(group, entries)] = project["entry-points"].items()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n")
    (info / "entry_points.txt").write_text(f"[{group}]\nice = {entries['ice']}\n")
    (info.parent / "ice.py").write_text(BLOCKS["python"])
    (info.parent / "ice.yaml").write_text(BLOCKS["yaml"])
    return info.parent


def python(site, *arguments, cwd=ROOT):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, (site, ROOT)))}
    return subprocess.run([sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True)


def documented(program):
    [line] = (line for line in BLOCKS["sh"].splitlines() if line.startswith(program))
    return line.partition("#")[0].split()[1:]


@pytest.mark.slow
def test_the_game_meets_the_contract(site):
    result = python(site, "-m", "pytest", "-v", "-p", "no:cacheprovider", *documented("pytest"))
    assert result.returncode == 0, result.stdout
    assert "brute_force[ice-default] PASSED" in result.stdout


@pytest.mark.slow
def test_the_generate_job_makes_its_levels(site, tmp_path):
    result = python(site, "-m", "vrbench.run", *documented("vrbench"), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert [read_level(path).game for path in tmp_path.glob("levels/**/states/*.json")] == ["ice", "ice"]
    assert len(list(tmp_path.glob("levels/**/*.mp4"))) == len(list(tmp_path.glob("levels/**/*.png"))) == 2
    assert "ice" not in registry.game_names()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "message"),
    [
        (None, r"ice\.yaml: .*No such file"),
        ("difficulties: [", r"ice\.yaml: not YAML: while parsing"),
        ("size_key: rink_size", r"ice\.yaml: difficulties: Field required"),
        ("difficulties: {easy: {rink_size: 2}}", r"ice\.yaml: rink_size: "),
        ("class: ice:IceParams\ndifficulties: {easy: {}}", r"ice\.yaml: class: "),
    ],
)
def test_a_bad_config_names_its_file_and_field(site, config, message):
    (site / "ice.yaml").unlink()
    if config:
        (site / "ice.yaml").write_text(config)
    result = python(site, "-c", "from vrbench.games.registry import game_params; game_params('ice', 'easy')")
    assert re.search(f"InputError: .*{message}", result.stderr)
