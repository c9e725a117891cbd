"""job=ask model=vllm, from the command line to a stand-in for the vllm program."""

import json
import subprocess
import sys

import pytest

from tests.support import vllm_stand_in


@pytest.mark.slow
def test_each_model_is_served_in_turn_and_a_failed_one_shows_its_log(tmp_path, monkeypatch):
    monkeypatch.setenv("VLLM_API_KEY", "made-up-key")
    executable, out = vllm_stand_in.install(tmp_path / "another env"), tmp_path / "out"
    command = [sys.executable, "-m", "vrbench.run", "job=ask", "game=maze", "difficulty=easy", "count=2", f"out={out}"]
    command += ["model=vllm", "model.name=too-big,org/model", f"model.server.executable={executable}"]
    command += ["model.server.gpus=2", 'model.server.extra_args=["--dtype","half"]']
    run = subprocess.run(command, capture_output=True, text=True)

    assert run.returncode != 0
    assert "CUDA out of memory" in " ".join((run.stdout + run.stderr).split())
    models = json.loads((out / "summary.json").read_text())["models"]
    assert {model["id"]: model["counts"]["answered"] for model in models} == {"too-big": 0, "org/model": 2}
    arguments = json.loads(executable.with_name("started.json").read_text())["arguments"]
    assert arguments[-4:] == ["--tensor-parallel-size", "2", "--dtype", "half"]
    assert not [path for path in out.rglob("*") if path.is_file() and b"made-up-key" in path.read_bytes()]


@pytest.mark.slow
def test_a_server_that_dies_while_asked_stops_only_its_own_model(tmp_path):
    executable, out = vllm_stand_in.install(tmp_path / "env"), tmp_path / "out"
    command = [sys.executable, "-m", "vrbench.run", "job=ask", "game=maze", "difficulty=easy", "count=1", f"out={out}"]
    command += ["model=vllm", "model.name=dies-when-asked,ok", f"model.server.executable={executable}"]
    assert subprocess.run([*command, "model.backoff_scale=0.05"], capture_output=True).returncode != 0

    dead, ok = json.loads((out / "summary.json").read_text())["models"]
    assert dead["stopped"] and (dead["counts"]["answered"], ok["counts"]["answered"]) == (0, 1)
