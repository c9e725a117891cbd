"""A real vision-language model for opt-in tests. Import the fixture `real_model` into a test module to use it.

VRBENCH_TEST_SERVER is the server's command without `--host` and `--port`, which vLLM, `transformers serve` and
llama.cpp all take. VRBENCH_TEST_MODEL is the name that it serves.
"""

import os
import shlex

import pytest

from vrbench.models.chat.spec import ModelSpec
from vrbench.models.chat.vllm_process import HOST, free_port, running_server

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.fixture(scope="module")
def real_model(tmp_path_factory):
    """The running model's spec, with settings that suit a small CPU."""
    command = shlex.split(os.environ.get("VRBENCH_TEST_SERVER", ""))
    if not command:
        pytest.skip("set VRBENCH_TEST_SERVER to a model server's command (see docs/questions.md)")
    name = os.environ.get("VRBENCH_TEST_MODEL", DEFAULT_MODEL)
    port = free_port()
    with running_server(
        [*command, "--host", HOST, "--port", str(port)],
        port=port,
        log_path=tmp_path_factory.mktemp("real_model") / "server.log",
        startup_seconds=900,
        stop_seconds=10,
    ) as endpoint:
        yield ModelSpec(id=name, name=name, endpoint=endpoint, max_tokens=32, temperature=0, concurrency=1)
