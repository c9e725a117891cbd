"""The files of a site. A manifest lists them, so that a rebuild replaces these and touches no other."""

import json
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from vrbench.errors import InputError
from vrbench.records.files import write_atomically, write_json
from vrbench.records.run_folder import read_record

FORMAT_VERSION = 1
MANIFEST_FILE = ".vrbench-site.json"


class SiteData:
    """Files take their places when the `with` block ends well, so a build that fails leaves the earlier site whole."""

    def __init__(self, out: Path) -> None:
        self.out = out.resolve()
        self._earlier, self._written = self._read_manifest(), set[str]()
        self._pending = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        if exception[0]:
            self._pending.__exit__(*exception)
            return
        with self._pending:
            self._write_manifest(self._earlier | self._written)
        self._remove_stale()
        self._write_manifest(self._written)

    def write(self, name: str, value: Any) -> None:
        """data/<name>.js, for `vrbench.load(name)`. It is a script, as a page on disk may not fetch a file."""
        # JSON.parse is quicker than a literal, and keeps a key named __proto__ as data.
        text = json.dumps(value, allow_nan=False, separators=(",", ":")).replace("\\", "\\\\").replace("'", "\\'")
        self.put(f"data/{name}.js", f"vrbench.receive({json.dumps(name)},JSON.parse('{text}'));\n".encode())

    def link(self, path: Path | str) -> str:
        """The URL of a file or folder, relative to the site's pages."""
        return quote(os.fsencode(os.path.relpath(os.path.realpath(path), self.out).replace(os.sep, "/")))

    def put(self, name: str, content: bytes) -> None:
        self.require_own(name)
        self._written.add(name)
        self._pending.enter_context(write_atomically(self.out / name)).write_bytes(content)

    def require_own(self, name: str) -> None:
        if name not in self._earlier and name not in self._written and os.path.lexists(self.out / name):
            raise InputError(f"{self.out / name}: the report would overwrite this file; choose another out folder")

    def _remove_stale(self) -> None:
        for name in self._earlier - self._written:
            if (self.out / name).resolve().is_relative_to(self.out):
                (self.out / name).unlink(missing_ok=True)

    def _write_manifest(self, files: set[str]) -> None:
        write_json(self.out / MANIFEST_FILE, {"format_version": FORMAT_VERSION, "files": sorted(files)})

    def _read_manifest(self) -> set[str]:
        path = self.out / MANIFEST_FILE
        return set(read_record(path).get("files", ())) if path.exists() else set()
