"""A Ray cluster of our own, on loopback, which asks nothing of the network. `ray.init` has a setting for neither.

Ray reads both from the environment, the first when it is imported, so a child process starts the cluster.
"""

import logging
import os
import pickle
import secrets
import site
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vrbench.workers.child import Channel, Child, end_with_parent
from vrbench.workers.supervisor import ClusterError

QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
# Linux takes this for loopback. Given 127.0.0.1, Ray would probe a public address to find this machine's, and use that.
THIS_MACHINE = "0.0.0.0"
# One for all the clusters of this process, since Ray remembers the first that it reads.
_TOKEN = secrets.token_hex(32)


@contextmanager
def private_cluster() -> Iterator[str]:
    """Gives the address to join. The cluster ends with the block, or with this process."""
    with TemporaryDirectory() as home, _one_token(Path(home)), closing(Child(__name__, home)) as head:
        try:
            try:
                port = head.channel.recv()
            except EOFError:
                head.await_exit()
                raise ClusterError(f"Ray can't start a cluster: {head.describe_exit()}") from None
            yield f"{THIS_MACHINE}:{port}"
        finally:
            with suppress(OSError):
                head.channel.send_bytes(b"stop")
            head.await_exit()
            head.kill()


@contextmanager
def _one_token(home: Path) -> Iterator[None]:
    """Ray admits those who have its token, and looks for it in the home folder, which differs for the cluster."""
    if os.environ.keys() & {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"}:
        yield
        return
    if not (path := Path.home() / ".ray" / "auth_token").is_file():
        (path := home / "auth_token").write_text(_TOKEN, encoding="ascii")  # Only its owner can open that folder.
    os.environ["RAY_AUTH_TOKEN_PATH"] = str(path)
    try:
        yield
    finally:
        os.environ.pop("RAY_AUTH_TOKEN_PATH", None)


def _move_home(home: Path) -> None:
    # Without this file in its home, Ray asks cloud metadata services where it is, even with statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("{}", encoding="ascii")
    # Packages and compiled kernels stay in the real home.
    kept = {"PYTHONUSERBASE": site.getuserbase(), "TRITON_HOME": Path.home(), "XDG_CACHE_HOME": Path.home() / ".cache"}
    for name, path in kept.items():
        os.environ.setdefault(name, str(path))
    os.environ["HOME"] = str(home)


def _serve(home: Path, channel: Channel) -> None:
    _move_home(home)
    # Despite its name, the first keeps a cluster on loopback on Linux too.
    os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
    import ray

    ray.init("local", include_dashboard=False, **QUIET)
    with suppress(EOFError, ConnectionError):  # The parent has ended.
        channel.send_bytes(pickle.dumps(int(ray.get_runtime_context().gcs_address.rpartition(":")[2])))
        channel.recv_bytes()
    ray.shutdown()


if __name__ == "__main__":
    end_with_parent()
    _serve(Path(sys.argv[1]), Channel(int(sys.argv[2])))
