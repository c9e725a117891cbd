"""A sampler that runs the user's program once for each video, with no shell."""

import re
import shutil
import subprocess
from contextlib import suppress

import psutil

from vrbench.errors import InputError
from vrbench.models.video.spec import CommandSpec, Request

_PLACEHOLDER = re.compile(r"\{(image|prompt|prompt_file|output|seed)\}")
LAST_LINE_CHARS = 300
DYING_S = 5


class CommandSampler:
    def __init__(self, spec: CommandSpec) -> None:
        if not any("{output}" in argument for argument in spec.command):
            raise InputError("sampler.command needs {output}, the path that it is to write its answer to")
        if not shutil.which(spec.command[0]):
            raise InputError(f"sampler.command: there is no program {spec.command[0]}; give each word as a list item")
        self._spec = spec

    def __call__(self, request: Request) -> None:
        prompt_file, log = request.output.with_name("prompt.txt"), request.output.with_name("log.txt")
        prompt_file.write_text(request.prompt, encoding="utf-8")
        values = vars(request) | {"prompt_file": prompt_file}
        # One pass, so that a placeholder inside a prompt or a path stays text.
        command = [_PLACEHOLDER.sub(lambda found: str(values[found[1]]), word) for word in self._spec.command]
        with log.open("wb") as sink:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink)
        try:
            status = process.wait(self._spec.timeout_s)
        except subprocess.TimeoutExpired:
            raise InputError(f"the command ran past sampler.timeout_s={self._spec.timeout_s:g}") from None
        finally:
            _end(process)
        if status:
            last_line = log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"the command ended with status {status}: {last_line[-LAST_LINE_CHARS:]}")


def _end(process: subprocess.Popen[bytes]) -> None:
    """Its children too: a wrapper script's would go on holding the GPU."""
    if process.poll() is None:
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.wait()
        psutil.wait_procs(children, timeout=DYING_S)
