"""The files of a site. A manifest lists them, so that a rebuild replaces these and touches no other."""

import json
import os
import shutil
import zlib
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from vrbench.errors import InputError
from vrbench.levels.folders import SITE_LINKS, SITE_MANIFEST
from vrbench.records.files import write_atomically
from vrbench.records.store import Format
from vrbench.report.site.private_paths import PrivatePaths
from vrbench.report.site.sharing import Sharing

MANIFEST = Format()
MANIFEST_FILE = SITE_MANIFEST


class SiteData:
    """Files take their places when the `with` block ends well, so a build that fails leaves the earlier site whole.

    `notices` are for the terminal and the top of the page.
    """

    def __init__(self, out: Path, sharing: Sharing | None = None, private: PrivatePaths | None = None) -> None:
        self.out, self.private, self.notices = out.resolve(), private or PrivatePaths(), list[str]()
        manifest = MANIFEST.read(self.out / MANIFEST_FILE) if (self.out / MANIFEST_FILE).exists() else {}
        self.sharing = sharing or Sharing.chosen(manifest.get("bundle_videos"), manifest.get("videos_url")) or Sharing()
        self._earlier, self._written = set[str](manifest.get("files", ())), set[str]()
        self._pending, self._links = ExitStack(), dict[Path, str]()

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
        text = self._json(value).replace("\\", "\\\\").replace("'", "\\'")
        self.put(f"data/{name}.js", f"vrbench.receive({json.dumps(name)},JSON.parse('{text}'));\n".encode())

    def deflated(self, value: Any) -> str:
        """As text that can be part of what is written. assets/entries.js reads it back."""
        return b64encode(zlib.compress(self._json(value).encode())).decode()

    def link(self, path: Path | str) -> str | None:
        """The URL of a file or folder, relative to the site's pages.

        It names no folder on the way there. Where a plain one would have to, it leads through a symbolic link,
        and is None on a disk that has none.
        """
        target = Path(os.path.realpath(path))
        way = Path(os.path.relpath(target, self.out))
        named = [] if target.is_relative_to(self.out) else [part for part in way.parts if part != os.pardir]
        if not named or (len(named) == 1 and target != Path.home()):
            return quote(os.fsencode(way.as_posix()))
        if target not in self._links:
            suffix = "" if target.is_dir() else target.suffix.lower()
            names = (f"{SITE_LINKS}/{number}{suffix}" for number in count(len(self._links)))
            name = next(each for each in names if each not in self._written and not self._is_real_folder(each))
            try:
                with self.draft(name) as draft:
                    draft.symlink_to(os.pardir / way, target.is_dir())
            except OSError:
                return None
            self._links[target] = quote(name)
        return self._links[target]

    def put(self, name: str, content: bytes) -> None:
        with self.draft(name) as draft:
            draft.write_bytes(content)

    def copy(self, name: str, source: Path) -> str:
        """Returns `name`. On the same disk it is a hard link, which takes no room."""
        if name not in self._written:
            with self.draft(name) as draft:
                try:
                    draft.hardlink_to(source.resolve())
                except OSError:
                    shutil.copyfile(source, draft)
        return name

    def keep(self, name: str) -> bool:
        """Whether this build has the file already, or can take over the last one's."""
        if name in self._earlier and (self.out / name).is_file():
            self._written.add(name)
        return name in self._written

    @contextmanager
    def draft(self, name: str) -> Iterator[Path]:
        """Where to write a file. It is dropped if the block fails."""
        self.require_own(name)
        with ExitStack() as writing:
            yield writing.enter_context(write_atomically(self.out / name))
            self._pending.push(writing.pop_all())
        self._written.add(name)

    def require_own(self, name: str) -> None:
        if name not in self._earlier and name not in self._written and os.path.lexists(self.out / name):
            raise InputError(f"{self.out / name}: the report would overwrite this file; choose another out folder")

    def _is_real_folder(self, name: str) -> bool:
        """A copy of the site that followed links has the videos themselves where a link was. They are left alone."""
        return (self.out / name).is_dir() and not (self.out / name).is_symlink()

    def _json(self, value: Any) -> str:
        return self.private.from_json(json.dumps(value, allow_nan=False, separators=(",", ":")))

    def _remove_stale(self) -> None:
        for name in self._earlier - self._written:
            if (self.out / name).parent.resolve().is_relative_to(self.out) and not self._is_real_folder(name):
                (self.out / name).unlink(missing_ok=True)

    def _write_manifest(self, files: set[str]) -> None:
        MANIFEST.write(self.out / MANIFEST_FILE, asdict(self.sharing) | {"files": sorted(files)})
