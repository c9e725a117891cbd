"""The client of `vrbench job=serve`.

It imports only the standard library and NumPy, and keeps to Python 3.10, so that it runs under a trainer's own pins.
"""

from __future__ import annotations

import http.client
import json
import mmap
import os
import random
import re
import selectors
import socket
import struct
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path, PurePath
from types import SimpleNamespace
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np

__all__ = ["Client", "RequestError", "Rewards", "ServerError"]

CONTENT_TYPE = "application/x-vrbench"
TOKEN_VARIABLE = "VRBENCH_TOKEN"
# The process, user and group at the other end of a Unix socket.
CREDENTIALS = struct.Struct("iII")
_MEMORY_UNKNOWN = 410
_PASSING = (408, _MEMORY_UNKNOWN, 429, 502, 503, 504)
_FIRST_PAUSE_S, _LONGEST_PAUSE_S, _CONNECT_S = 0.1, 5.0, 10.0
_SEND_BYTES = 4 << 20
# A clip's share of the header beside its level, and the most that the levels of one request may take.
_ENTRY_BYTES, _LEVELS_BYTES = 512, 1 << 20
_MANY_WRONG = (
    "Many clips show another level than their own. Are the levels wrong or out of order, are H and W swapped, "
    "or did the colours wrap round when they were cast to uint8?"
)


class RequestError(ValueError):
    """The frames, levels or token are wrong, so asking again would not help."""


class ServerError(RuntimeError):
    """The server failed, or gave no answer in time."""


class Rewards(tuple):
    """Unpacks as `reward`, float32 [B], and `verdicts`. `terms` has the parts that sum to the reward, each [B]."""

    terms: dict[str, np.ndarray]

    @property
    def reward(self) -> np.ndarray:
        return self[0]

    @property
    def verdicts(self) -> list[SimpleNamespace]:
        return self[1]


class _Clip(NamedTuple):
    """A file is an array of one dimension."""

    row: int
    frames: np.ndarray
    level: str
    picture: np.ndarray | None


class _Passing(Exception):
    """A failure that may pass."""

    def __init__(self, cause: str, status: int = 0, pause_s: float = 0) -> None:
        super().__init__(cause)
        self.status, self.pause_s = status, pause_s


class Client:
    """Safe to share between threads, to fork and to pickle. It uses no proxy and follows no redirect.

    `token` defaults to $VRBENCH_TOKEN, which stays out of pickles. A request is tried again while the server is
    overloaded or away, for up to `timeout` seconds. With `shared_memory`, a server on this machine reads the frames
    from a block that the client keeps, until `close`.
    """

    def __init__(self, url: str, token: str | None = None, *, timeout: float = 300, shared_memory: bool = True) -> None:
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"[^!-~]|[@?#]", url):  # It is not quoted, since it may hold a token.
            raise RequestError("url must be like http://127.0.0.1:8470, with no login or query")
        if not 0 < timeout <= 1e6:
            raise RequestError(f"timeout={timeout} must be over 0, and at most a million seconds")
        self.url, self.timeout, self._token, self._shares = url.rstrip("/"), timeout, token, shared_memory
        self._server: dict[str, Any] | None = None
        self._idle: list[_Block] = []

    def __call__(self, frames: Any, levels: Any, *, pictures: Any = None) -> Rewards:
        """`frames` is uint8 [B, T, H, W, 3], or a list of clips: each [T, H, W, 3], or an MP4's path or bytes.

        `levels` and `pictures` are one for all clips, or one each. A level is its id, which is its state file's path
        under the server's dataset, or its state, as a dict or JSON text. A picture is uint8 [H, W, 3] or
        [3, H, W], or an image file's path or bytes.
        """
        clips, answers = _clips(frames, levels, pictures), []
        while clips:
            answers.append(self._insist(partial(self._judge_some, clips)))
            clips = clips[len(answers[-1].rewards) :]
        reward = np.array([value for answer in answers for value in answer.rewards], np.float32)
        result = Rewards((reward, [verdict for answer in answers for verdict in answer.verdicts]))
        result.terms = {
            name: np.array([value for answer in answers for value in getattr(answer.terms, name)], np.float32)
            for name in vars(answers[0].terms)
        }
        # As `Reward` does, whose warning would reach only the server's log.
        if sum("wrong_level" in verdict.doubts for verdict in result.verdicts) >= max(len(reward) / 2, 2):
            warnings.warn(_MANY_WRONG, stacklevel=2)
        return result

    def health(self) -> dict[str, Any]:
        """Waits for the server, and gives its version, limits and counts."""
        return self._insist(lambda deadline, _: self._health(deadline))

    def close(self) -> None:
        """Frees the shared memory. The client can still be used."""
        self._idle = []

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_server": None, "_idle": []}

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def _insist(self, attempt: Callable[[float, bool], Any]) -> Any:
        """`attempt` takes the deadline, and whether it may share memory."""
        deadline, pause_s, shares = time.monotonic() + self.timeout, _FIRST_PAUSE_S, self._shares
        while True:
            try:
                return attempt(deadline, shares)
            except _Passing as failure:
                shares = shares and failure.status != _MEMORY_UNKNOWN
                # The system's generator leaves a trainer's seeded one alone, and differs between forks.
                wait_s = max(pause_s, failure.pause_s) * random.SystemRandom().uniform(1, 1.5)
                left_s = deadline - time.monotonic()
                if left_s <= _FIRST_PAUSE_S:
                    raise ServerError(f"{self.url}: gave up after timeout={self.timeout:g} s: {failure}") from None
                if failure.status != 503:  # The next server may have other limits, and none of our memory.
                    self._server, self._idle = None, []
            time.sleep(min(wait_s, left_s - _FIRST_PAUSE_S))
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    def _health(self, deadline: float) -> dict[str, Any]:
        health = vars(self._ask("GET", "/health", [], deadline))
        if not {"vrbench", "max_bytes", "max_clips"} <= health.keys():
            raise ServerError(f"{self.url}: this is not a vrbench server")
        return health

    def _judge_some(self, clips: list[_Clip], deadline: float, shares: bool) -> SimpleNamespace:
        """As many of the first clips as fit in one request."""
        known = self._server
        server = self._server = known or self._health(deadline)
        clips = list(_fitting(clips, server["max_bytes"], server["max_clips"]))
        header, arrays = _lay_out(clips)
        size = sum(array.size for array in arrays)
        block = self._block(size, server) if shares and size <= server["max_bytes"] else None
        if block:
            block.fill(arrays)
            header["memory"], arrays = block.handle, []
        text = json.dumps(header).encode()
        opening = np.frombuffer(len(text).to_bytes(4, "little") + text, np.uint8)
        try:
            answer = self._ask("POST", "/reward", [opening, *arrays], deadline, clips[0].row, stale=known is not None)
        finally:
            if block:
                self._idle.append(block)
        if len(getattr(answer, "rewards", ())) != len(clips):
            raise ServerError(f"{self.url}: the answer does not have a reward for each clip")
        return answer

    def _block(self, size: int, server: dict[str, Any]) -> _Block | None:
        """None where memory can't be shared: on another machine or system, or as another user."""
        if not (name := server.get("shared_memory")):
            return None
        with suppress(IndexError):
            while True:
                block = self._idle.pop()
                if block.owner == (os.getpid(), name) and len(block.memory) >= size:
                    return block
        try:
            return _Block(name, min(size + size // 8, server["max_bytes"]))
        except (OSError, AttributeError, ImportError):
            return None

    def _ask(
        self, method: str, path: str, body: list[np.ndarray], deadline: float, first_row: int = 0, stale: bool = False
    ) -> SimpleNamespace:
        """With `stale`, the request was sized for limits that an earlier server may have given."""
        try:
            response, content = self._exchange(method, path, body, deadline)
        except (OSError, http.client.HTTPException) as error:
            if hasattr(error, "verify_message"):
                raise ServerError(f"{self.url}: its certificate is not trusted: {error}") from None
            raise _Passing(f"the server does not answer ({type(error).__name__})") from None
        try:
            answer = json.loads(content, object_hook=lambda fields: SimpleNamespace(**fields))
        except ValueError:
            answer = None
        status, cause = response.status, str(getattr(answer, "error", f"HTTP status {response.status}"))
        if status in _PASSING or (status == 413 and stale):
            pause = response.getheader("Retry-After", "")
            raise _Passing(cause, status, float(pause) if pause.isdecimal() else 0)
        if 400 <= status < 500:
            if isinstance(row := getattr(answer, "clip", None), int):
                cause = cause.replace(f"clip {row}", f"clip {first_row + row}", 1)
            raise RequestError(f"{self.url}: {cause}")
        if status != 200 or not isinstance(answer, SimpleNamespace):
            raise ServerError(f"{self.url}: {'this is not a vrbench server' if status == 200 else cause}")
        return answer

    def _exchange(
        self, method: str, path: str, body: list[np.ndarray], deadline: float
    ) -> tuple[http.client.HTTPResponse, bytes]:
        url, headers = urlsplit(self.url), {}
        if body:
            headers = {"Content-Type": CONTENT_TYPE, "Content-Length": str(sum(array.size for array in body))}
            if token := (self._token or os.environ.get(TOKEN_VARIABLE, "")).strip():
                if not re.fullmatch(r"[!-~]+", token):
                    raise RequestError("the token must be ASCII, with no spaces")
                headers["Authorization"] = f"Bearer {token}"

        def left_s() -> float:
            return max(deadline - time.monotonic(), _FIRST_PAUSE_S)

        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        with closing(kind(url.netloc, timeout=min(left_s(), _CONNECT_S))) as connection:
            connection.request(method, url.path + path, headers=headers)
            # A refusal comes before the body is read, and then the rest is not sent.
            with selectors.DefaultSelector() as answered, suppress(ConnectionError):
                answered.register(connection.sock, selectors.EVENT_READ)
                for piece in _pieces(body):
                    if url.scheme == "http" and answered.select(0):
                        break
                    connection.sock.settimeout(left_s())
                    connection.sock.sendall(piece)
            connection.sock.settimeout(left_s())
            with connection.getresponse() as response:
                return response, response.read()


class _Block:
    """Memory that a server on this machine has mapped, and keeps until this is dropped."""

    def __init__(self, server: str, size: int) -> None:
        import fcntl  # Windows has none.

        self.owner, link = (os.getpid(), server), socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        weakref.finalize(self, link.close)
        link.settimeout(_CONNECT_S)
        link.connect(f"\0vrbench-{server}")
        # Where the server is on another machine, anyone here could have taken its socket's name.
        _, user, _ = CREDENTIALS.unpack(link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size))
        if user != os.geteuid():
            raise PermissionError("the socket is another user's")
        with os.fdopen(os.memfd_create("vrbench-clips", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING), "r+b") as file:
            file.truncate(size)
            fcntl.fcntl(file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
            self.memory = np.frombuffer(mmap.mmap(file.fileno(), size), np.uint8)
            socket.send_fds(link, [b"+"], [file.fileno()])
        self.handle = link.recv(64).decode()
        if not self.handle:
            raise ConnectionError("the server borrows no more memory")

    def fill(self, arrays: list[np.ndarray]) -> None:
        offset = 0
        for array in arrays:
            self.memory[offset : offset + array.size].reshape(array.shape)[...] = array
            offset += array.size


def _clips(frames: Any, levels: Any, pictures: Any) -> list[_Clip]:
    if hasattr(frames, "shape") and len(frames.shape) != 5:
        raise RequestError(f"frames has shape {list(frames.shape)}, not [B, T, H, W, 3]; put a single clip in a list")
    given = [frames] if _is_file(frames) else frames
    clips = [_array(clip, f"clip {row}", "[T, H, W, 3]", 4) for row, clip in enumerate(given)]
    if not clips:
        raise RequestError("frames has no clips")
    names = [_level(level) for level in _one_each(levels, len(clips), "levels", 1)]
    shown = _one_each(pictures, len(clips), "pictures", 4)
    distinct = {id(one): one for one in shown if one is not None}
    arrays = {key: _array(_colours_last(one), "a picture", "[H, W, 3]", 3) for key, one in distinct.items()}
    return [_Clip(row, clip, names[row], arrays.get(id(shown[row]))) for row, clip in enumerate(clips)]


def _is_file(given: object) -> bool:
    return isinstance(given, (str, os.PathLike, bytes, bytearray, memoryview))


def _colours_last(picture: Any) -> Any:
    """`Problems` gives [3, H, W]."""
    has_planes = getattr(picture, "ndim", 0) == 3 and len(picture) == 3
    return np.asarray(picture).transpose(1, 2, 0) if has_planes else picture


def _array(given: Any, name: str, axes: str, ndim: int) -> np.ndarray:
    if _is_file(given):
        try:
            content = Path(given).read_bytes() if isinstance(given, (str, os.PathLike)) else given
        except OSError as error:
            raise RequestError(f"{name}: {given}: {error.strerror}") from None
        if not len(content):
            raise RequestError(f"{name}: the file is empty")
        return np.frombuffer(content, np.uint8)
    array = np.asarray(given)
    if array.dtype != np.uint8 or array.ndim != ndim or array.shape[-1] != 3 or not array.size:
        raise RequestError(f"{name} must be uint8 {axes}, not {array.dtype} {list(array.shape)}")
    return array


def _level(level: object) -> str:
    if isinstance(level, Mapping):
        return json.dumps(dict(level))
    if not isinstance(level, (str, PurePath)):
        raise RequestError(f"a level must be an id or a state, not {type(level).__name__}")
    return level.as_posix() if isinstance(level, PurePath) else str(level)


def _one_each(given: Any, count: int, name: str, stacked_ndim: int) -> list[Any]:
    if _is_file(given) or not (isinstance(given, Sequence) or getattr(given, "ndim", None) == stacked_ndim):
        return [given] * count
    if len(given) not in (1, count):
        raise RequestError(f"{len(given)} {name} for {count} clips: give one, or one for each")
    return list(given) * (count // len(given))


def _fitting(clips: list[_Clip], most_bytes: int, most_clips: int) -> Iterator[_Clip]:
    """The first always goes, so that the server says what is wrong with it."""
    seen: set[object] = set()
    data_bytes = levels_bytes = 0
    for count, clip in enumerate(clips[:most_clips]):
        data_bytes += clip.frames.size + _ENTRY_BYTES
        data_bytes += 0 if clip.picture is None or id(clip.picture) in seen else clip.picture.size
        levels_bytes += 0 if clip.level in seen else len(json.dumps(clip.level))
        seen |= {id(clip.picture), clip.level}
        if count and (data_bytes + levels_bytes > most_bytes or levels_bytes > _LEVELS_BYTES):
            return
        yield clip


def _lay_out(clips: list[_Clip]) -> tuple[dict[str, Any], list[np.ndarray]]:
    """The header, and the arrays that follow it. A level or picture that clips share is sent once."""
    arrays: list[np.ndarray] = []

    def place(array: np.ndarray) -> dict[str, Any]:
        arrays.append(array)
        return {"offset": sum(earlier.size for earlier in arrays[:-1]), "shape": array.shape}

    levels = list(dict.fromkeys(clip.level for clip in clips))
    distinct = {id(clip.picture): clip.picture for clip in clips if clip.picture is not None}
    pictures = {key: place(picture) for key, picture in distinct.items()}
    entries = [
        {"frames": place(clip.frames), "level": levels.index(clip.level), "picture": pictures.get(id(clip.picture))}
        for clip in clips
    ]
    return {"version": 1, "levels": levels, "clips": entries}, arrays


def _pieces(arrays: list[np.ndarray]) -> Iterator[memoryview]:
    for array in arrays:
        flat = np.ascontiguousarray(array).reshape(-1).data
        yield from (flat[start : start + _SEND_BYTES] for start in range(0, len(flat), _SEND_BYTES))
