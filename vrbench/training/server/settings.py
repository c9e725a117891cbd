"""Where the server listens, and its limits. Nothing heavy is imported, so that a bad setting is refused at once."""

import re
import socket
from dataclasses import dataclass, field
from ipaddress import ip_address

from vrbench.errors import InputError, require_range

# The client has it too: it imports nothing of ours, and importing it here would load NumPy for --help.
TOKEN_VARIABLE = "VRBENCH_TOKEN"
MAX_CLIPS = 256
MAX_CONNECTIONS = 512


class Refusal(Exception):
    """A request that is answered with this HTTP status. An InputError is answered with 400."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Limits:
    """`memory_gb` is the room for requests' bodies, in GiB. An upload may lag `upload_grace_s` behind `upload_rate`."""

    memory_gb: float = 4
    requests: int = 128
    upload_grace_s: float = 10
    upload_rate: int = 1 << 20
    decode_s: float = 60

    def __post_init__(self) -> None:
        require_range("memory_gb", self.memory_gb, 0.001, 1024)

    @property
    def memory_bytes(self) -> int:
        return int(self.memory_gb * (1 << 30))

    @property
    def request_bytes(self) -> int:
        """Also the most that one clip may decode to."""
        return self.memory_bytes // 4


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int = 8470
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        require_range("port", self.port, 0, 65535)
        if self.token and not re.fullmatch(r"[!-~]{1,1024}", self.token):
            raise InputError(f"{TOKEN_VARIABLE} must be up to 1,024 ASCII characters, with no spaces")
        if not (self.token or is_loopback(self.host)):
            raise InputError(f"host={self.host} is open to other machines, so it needs a token: set {TOKEN_VARIABLE}")

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        listener = socket.socket(family)
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((self.host, self.port))
            listener.listen(MAX_CONNECTIONS)
        except OSError as error:
            listener.close()
            raise InputError(f"can't listen on host={self.host} port={self.port}: {error.strerror}") from error
        return listener


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
