"""A site's copies of its imported scores. It may name no local path, so by these alone can job=review rebuild it."""

import json
from collections.abc import Iterable
from pathlib import Path

from vrbench.records.documents import read_json
from vrbench.report.site.questions.score_files import MAX_FILE_MIB, read_imports
from vrbench.report.site.site_data import MANIFEST, MANIFEST_FILE, SiteData

_FOLDER = "imports"


def keep_imports(imports: Iterable[Path | str], data: SiteData) -> None:
    for number, path in enumerate(dict.fromkeys(Path(each).expanduser() for each in imports)):
        # A scores.json goes by the name of the folder two above it, so its copy lies as deep in one of that name.
        source = next((each.source for each in read_imports([path])[0]), path.name).replace("..", "_")
        text = data.private.from_json(json.dumps(read_json(path, object, max_mib=MAX_FILE_MIB)))
        data.put(f"{_FOLDER}/{number:04d}/{source}/copy/{path.name}", text.encode())


def kept_imports(site: Path) -> list[str]:
    """In the order in which they were given."""
    files = MANIFEST.read(site / MANIFEST_FILE).get("files", ()) if (site / MANIFEST_FILE).exists() else ()
    return [str(site / name) for name in sorted(files) if name.startswith(f"{_FOLDER}/")]
