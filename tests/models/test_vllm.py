import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import openai
import psutil
import pytest

from tests.support import vllm_stand_in
from vrbench.errors import InputError
from vrbench.models.chat.spec import ModelSpec
from vrbench.models.chat.vllm import serve


@pytest.fixture
def executable(tmp_path):
    return vllm_stand_in.install(tmp_path / "another env" / "bin")


@pytest.fixture
def log_path(tmp_path):
    return tmp_path / "out" / "vllm.log"


def spec_for(executable, name="org/model", **server):
    return ModelSpec(id="local", name=name, kind="vllm", server={"executable": str(executable), **server})


def started(executable):
    return json.loads(executable.with_name("started.json").read_text())


def living(executable):
    found = []
    for process_id in started(executable)["process_ids"]:
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE:
                found.append(process_id)
    return found


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def ask(spec):
    with openai.OpenAI(base_url=spec.endpoint, api_key="none", max_retries=0) as client:
        return client.chat.completions.create(model=spec.name, messages=[]).choices[0].message.content


def test_the_server_answers_and_then_nothing_is_left(executable, log_path, caplog):
    children = set(psutil.Process().children())
    with serve(spec_for(executable), log_path) as running:
        assert (running.kind, running.id) == ("endpoint", "local")
        assert ask(running) == '["up"]'
        assert len(living(executable)) == 2
    assert not living(executable)
    assert set(psutil.Process().children()) <= children
    assert log_path.read_text().count('/health HTTP/1.1" 503') == 2
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_settings_become_flags_and_a_name_stays_one_word(executable, log_path):
    name = "my model; echo $HOME"
    settings = {"gpus": 4, "max_images": 7, "max_videos": 0, "max_model_len": 4096, "extra_args": ["--seed", 5]}
    with serve(spec_for(executable, name, **settings), log_path) as running:
        arguments = started(executable)["arguments"]
    flags = dict(zip(arguments[::2], arguments[1::2], strict=True))
    assert running.endpoint == f"http://127.0.0.1:{flags.pop('--port')}/v1"
    assert flags == {
        "serve": name,
        "--host": "127.0.0.1",
        "--served-model-name": name,
        "--tensor-parallel-size": "4",
        "--limit-mm-per-prompt": '{"image": 7, "video": 0}',
        "--max-model-len": "4096",
        "--seed": "5",
    }
    assert started(executable)["path"].startswith(str(executable.parent))


def test_death_at_the_start_shows_the_end_of_the_log(executable, log_path):
    with pytest.raises(InputError, match="code 3 before") as caught, serve(spec_for(executable, "too-big"), log_path):
        pass
    message = str(caught.value)
    assert message.endswith("CUDA out of memory")
    assert str(log_path) in message and "\x1b" not in message and message.count("\n") == 40
    assert not living(executable)


@pytest.mark.slow
def test_a_server_that_never_gets_ready_is_stopped_and_an_older_log_is_kept_apart(executable, log_path):
    log_path.parent.mkdir()
    log_path.write_text("an older run\n")
    spec = spec_for(executable, "never-ready", startup_seconds=2)
    with pytest.raises(InputError, match="startup_seconds=2") as caught, serve(spec, log_path):
        pass
    assert "an older run" not in str(caught.value)
    assert log_path.read_text().startswith("an older run")
    assert not living(executable)


@pytest.mark.parametrize("caller_raises", [False, True])
def test_death_during_the_run_is_logged_at_once_and_raised(executable, log_path, caplog, caller_raises):
    expected = pytest.raises(InputError, match=r"(?s)code 4 during the run.*the engine is dead")
    with expected, serve(spec_for(executable, "dies-when-asked"), log_path) as running:
        with pytest.raises(openai.APIConnectionError) as outage:
            ask(running)
        logged = eventually(lambda: "exited with code 4" in caplog.text)
        if caller_raises:
            raise outage.value
    assert logged
    assert not living(executable)


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_an_error_passes_through_and_a_server_that_ignores_sigterm_is_killed(executable, log_path, error):
    with pytest.raises(error), serve(spec_for(executable, "stubborn", stop_seconds=0.2), log_path):
        raise error
    assert not living(executable)


OWNER = """
import pathlib, sys, time
from vrbench.models.chat.vllm import ModelSpec, serve
with serve(ModelSpec.model_validate_json(sys.argv[1]), pathlib.Path(sys.argv[2])):
    print("ready", flush=True)
    time.sleep(120)
"""


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_the_server_ends_when_its_owner_is_killed(executable, log_path, signal_number):
    command = [
        sys.executable,
        "-c",
        OWNER,
        spec_for(executable, "stubborn", stop_seconds=0.2).model_dump_json(),
        log_path,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as owner:
        assert owner.stdout.readline() == b"ready\n"
        assert len(living(executable)) == 2
        os.killpg(owner.pid, signal_number)
    assert eventually(lambda: not living(executable))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gpus": 0}, "model.server: gpus"),
        ({"gpu": 2}, "model.server: gpu"),
        ({"name": "--help"}, "read as a flag"),
        ({"extra_args": ["--port=1"]}, "can't hold --port"),
        ({"extra_args": ["--served_model_name", "x"]}, "can't hold --served-model-name"),
    ],
)
def test_bad_settings_start_nothing(executable, log_path, changes, message):
    with pytest.raises(InputError, match=message), serve(spec_for(executable, **changes), log_path):
        pass
    assert not log_path.exists()


def test_a_missing_program_gives_the_install_command(tmp_path, log_path):
    with pytest.raises(InputError, match="pip install vllm"), serve(spec_for(tmp_path / "vllm"), log_path):
        pass


def test_a_program_whose_environment_is_gone_is_named(executable, log_path):
    executable.write_text(f"#!{executable.parent / 'python'}\n".replace(" ", "_"))
    with pytest.raises(InputError, match="vllm can't be started"), serve(spec_for(executable), log_path):
        pass
