"""Stands in for the `vllm` program: a real HTTP server with a worker process. The model's name picks its fault."""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


def install(folder):
    """Writes the program into `folder`. When run, it leaves its arguments and process ids in started.json there."""
    folder.mkdir(parents=True)
    executable = folder / "vllm"
    executable.write_text(f"#!{sys.executable}\n{Path(__file__).read_text()}")
    executable.chmod(0o755)
    return executable


class Handler(BaseHTTPRequestHandler):
    health_checks = 0

    def do_GET(self):
        Handler.health_checks += 1
        ready = self.path == "/health" and Handler.health_checks > 2 and options.model != "never-ready"
        self.send_response(200 if ready else 503)
        self.end_headers()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if options.model == "dies-when-asked":
            print("the engine is dead", flush=True)
            os._exit(4)
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": '["up"]'}}
        key = os.environ.get("VLLM_API_KEY")
        allowed = not key or self.headers["Authorization"] == f"Bearer {key}"
        self.send_response(404 if self.path != "/v1/chat/completions" else 200 if allowed else 401)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"model": body["model"], "choices": [choice]}).encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("verb", choices=["serve"])
    parser.add_argument("model")
    parser.add_argument("--host")
    parser.add_argument("--port", type=int)
    options, _ = parser.parse_known_args()
    if options.model == "stubborn":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    worker = subprocess.Popen(["sleep", "120"])
    started = {"arguments": sys.argv[1:], "process_ids": [os.getpid(), worker.pid], "path": os.environ["PATH"]}
    Path(__file__).with_name("started.json").write_text(json.dumps(started))
    print(f"loading {options.model}", flush=True)
    if options.model == "too-big":
        sys.stdout.buffer.write(b"a shard\n" * 10_000 + b"\x1b[31m\xff CUDA out of memory\n")
        sys.exit(3)
    time.sleep(0.1)
    HTTPServer((options.host, options.port), Handler).serve_forever()
