import hashlib
import io
import os
import random
import subprocess
import sys
import tarfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from vrbench.errors import InputError
from vrbench.jobs import download
from vrbench.jobs.config import Config
from vrbench.levels.download import unpack


def pack(path, files, odd=None):
    with tarfile.open(path, "w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        if odd:
            member = tarfile.TarInfo(odd[0])
            member.type, member.linkname = odd[1], next(iter(files))
            tar.addfile(member)
    return path


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_existing_files_are_replaced_only_when_asked(tmp_path):
    out = tmp_path / "out"
    old, new = {"train/b": b"old", "train/c": b"mine"}, {"train/a": b"1", "train/b": b"new"}
    assert unpack([pack(tmp_path / "old.tgz", old)], out) == 2
    archive = str(pack(tmp_path / "new.tgz", new))
    with pytest.raises(InputError, match="b: already exists"):
        download.run(Config(out=str(out), archive=archive))
    assert contents(out) == old
    download.run(Config(out=str(out), archive=archive, overwrite=True))
    assert contents(out) == old | new


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../../../escaped", tarfile.REGTYPE),
        ("{tmp}/escaped", tarfile.REGTYPE),
        ("link", tarfile.SYMTYPE),
        ("link", tarfile.LNKTYPE),
        ("pipe", tarfile.FIFOTYPE),
    ],
)
def test_one_unsafe_member_leaves_nothing_of_any_archive(tmp_path, name, kind):
    good = pack(tmp_path / "good.tgz", {"train/a": b"1"})
    bad = pack(tmp_path / "bad.tgz", {"eval/a": b"1"}, (name.format(tmp=tmp_path), kind))
    with pytest.raises(InputError, match=r"bad\.tgz.*(outside|link)"):
        unpack([good, bad], tmp_path / "out")
    assert set(contents(tmp_path)) == {"good.tgz", "bad.tgz"}
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: whole[:9000],
        lambda whole: whole[:-4],
        lambda whole: whole[:9000] + bytes(8) + whole[9008:],
        lambda _: b"<html>",
    ],
)
def test_damaged_archives_are_named(tmp_path, damage):
    archive = pack(tmp_path / "a.tgz", {"a": b"1", "b": random.Random(0).randbytes(99_000)})
    archive.write_bytes(damage(archive.read_bytes()))
    with pytest.raises(InputError, match=r"a\.tgz"):
        unpack([archive], tmp_path / "out")
    assert not contents(tmp_path / "out")


def test_size_limit_and_links_in_the_destination(tmp_path):
    archive, out = pack(tmp_path / "a.tgz", {"train/a": bytes(600), "train/b": bytes(600)}), tmp_path / "out"
    with pytest.raises(InputError, match="1,000 bytes"):
        unpack([archive], out, max_bytes=1000)
    (out / "train").symlink_to(tmp_path)
    with pytest.raises(InputError, match="is a link"):
        unpack([archive], out, overwrite=True)


@pytest.mark.slow
def test_download_from_a_hub_on_loopback(tmp_path):
    served = {
        f"/datasets/me/levels/resolve/v1/{split}.tar.gz": pack(tmp_path / split, {f"{split}/a": b"1"}).read_bytes()
        for split in ("train", "eval")
    }

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = served.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("X-Repo-Commit", "1" * 40)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(served.get(self.path, b""))

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        env = {key: value for key, value in os.environ.items() if not key.startswith(("HF_", "HUGGING"))}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hub")}
        command = [sys.executable, "-m", "vrbench.run", "job=download", "repo=me/levels", f"out={tmp_path / 'out'}"]
        found, missing = (
            subprocess.run([*command, f"revision={revision}"], env=env, capture_output=True, text=True, check=False)
            for revision in ("v1", "v2")
        )
        server.shutdown()
    assert found.returncode == 0, found.stderr
    assert contents(tmp_path / "out") == {"train/a": b"1", "eval/a": b"1"}
    assert "can't fetch train.tar.gz" in missing.stderr
    assert "Traceback" not in missing.stderr


def test_no_mode_is_taken_from_an_archive(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        for name, kind, mode in ("train", tarfile.DIRTYPE, 0), ("train/a", tarfile.REGTYPE, 0o6111):
            member = tarfile.TarInfo(name)
            member.type, member.mode, member.mtime = kind, mode, 1000
            tar.addfile(member)
    assert unpack([tmp_path / "a.tar"], tmp_path / "out") == 1
    status = (tmp_path / "out/train/a").stat()
    assert (status.st_mode & 0o7711, status.st_mtime) == (0o600, 1000)
