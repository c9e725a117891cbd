"""A real, scriptable OpenAI-compatible server on loopback."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    """`body` (JSON or bytes) replaces the completion. `hang_up` drops the connection halfway through the body."""

    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    text: object = ""
    finish_reason: str = "stop"
    usage: dict | None = field(default_factory=lambda: {"prompt_tokens": 100, "completion_tokens": 10})
    body: object = None
    hang_up: bool = False

    def encoded(self):
        if self.body is not None:
            return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()
        if self.status != 200:
            return json.dumps({"error": {"message": self.text or "scripted failure"}}).encode()
        choice = {"index": 0, "message": {"role": "assistant", "content": self.text}}
        choice["finish_reason"] = self.finish_reason
        return json.dumps({"object": "chat.completion", "choices": [choice], "usage": self.usage}).encode()


def prompt_of(body):
    return "".join(part.get("text", "") for part in body["messages"][-1]["content"])


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        sent = self.rfile.read(size)
        if len(sent) < size:
            return
        reply = self.server.owner.answer(self.path, self.headers, json.loads(sent))
        data = reply.encoded()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if reply.hang_up else data)
        self.close_connection = reply.hang_up

    def log_message(self, *_):
        pass


class ChatServer:
    """`reply(body)` gives a text or a Reply. `requests` holds the bodies; `headers` and `paths` go with them.

    `paid` counts the replies that a provider would bill.
    """

    def __init__(self, reply=lambda body: "ok", *, keep=True):
        self.reply, self._keep = reply, keep
        self.requests, self.headers, self.paths = [], [], []
        self.most_at_once = self._at_once = self.paid = 0
        self._lock = threading.Lock()

    def answer(self, path, headers, body):
        with self._lock:
            if self._keep:
                self.requests.append(body)
                self.headers.append(headers)
                self.paths.append(path)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        reply = self.reply(body)
        reply = reply if isinstance(reply, Reply) else Reply(text=reply)
        time.sleep(reply.delay)
        with self._lock:
            self._at_once -= 1
            self.paid += reply.status == 200
        return reply

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def said(finish_reason="stop", **message):
    """A billed reply with these fields in its message."""
    choice = {"message": {"role": "assistant", "content": None} | message, "finish_reason": finish_reason}
    return Reply(body={"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})
