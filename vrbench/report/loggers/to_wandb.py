"""A W&B run for each training run.

W&B's history only grows, and only by rising steps. So new checkpoints are appended, and where an earlier one has
changed or arrived late, the whole series goes to a new run, the next revision. A file says what each run has.
Offline folders of one run replace each other when synced, so offline the whole series is written, in one folder.
"""

import hashlib
import os
import shutil
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import wandb
from pydantic import BaseModel

from vrbench.errors import InputError
from vrbench.records.store import Format
from vrbench.report.checkpoints import ChangedLevel
from vrbench.report.loggers.entries import LogEntry
from vrbench.report.tables import printable

STATE_FILE = "wandb-logged.json"
LOGGED = Format(optional=True)
_DESTINATION = ("WANDB_BASE_URL", "WANDB_ENTITY", "WANDB_PROJECT")


class _Logged(BaseModel):
    """`entries` has a digest of each that the run holds."""

    id: str
    revision: int
    entries: list[str] = []


class _State(BaseModel):
    runs: dict[str, _Logged] = {}


def log(series: Mapping[str, Sequence[LogEntry]], out: Path) -> str:
    path, lines = out / STATE_FILE, []
    state = LOGGED.read_as(path, _State, max_mib=64) if path.exists() else _State()
    mode = wandb.setup().settings.mode
    offline = mode in ("offline", "dryrun")
    for name, entries in series.items():
        key, digests = _digest([name, mode, *map(os.environ.get, _DESTINATION)]), list(map(_entry_digest, entries))
        logged = state.runs.get(key)
        if not logged or any(old != new for old, new in zip(logged.entries, digests, strict=False)):
            logged = state.runs[key] = _Logged(id=uuid.uuid4().hex[:12], revision=logged.revision + 1 if logged else 1)
            LOGGED.write(path, state.model_dump())  # If the upload fails, the next goes to the same run.
        title = printable(name) + f" (revision {logged.revision})" * (logged.revision > 1)
        if new := entries[len(logged.entries) :]:
            earlier = set(out.glob(f"wandb/offline-run-*{logged.id}*"))
            written = _send(entries if offline else new, logged.id, title, printable(name), out, resume=not offline)
            for folder in earlier:
                if not folder.samefile(written):
                    shutil.rmtree(folder)
            logged.entries = digests
            LOGGED.write(path, state.model_dump())
        lines.append(f"W&B: {title}, run {logged.id}: {len(new)} of {len(entries)} checkpoints were new")
    return "\n".join(lines)


def _send(entries: Sequence[LogEntry], run_id: str, title: str, group: str, out: Path, *, resume: bool) -> Path:
    """Returns the folder in which W&B kept it."""
    # By default, W&B would also send this machine's load, the command, the packages and the terminal's text.
    private: dict[str, Any] = {"x_disable_stats": True, "x_disable_meta": True, "x_save_requirements": False}
    try:
        with wandb.init(
            project=os.environ.get("WANDB_PROJECT") or "vrbench",
            id=run_id,
            name=title,
            group=group[:128],
            job_type="evaluation",
            dir=str(out),
            resume="allow" if resume else None,
            reinit="create_new",
            settings=wandb.Settings(console="off", disable_git=True, save_code=False, silent=True, **private),
        ) as run:
            for step, scalars, changed in entries:
                rows = [[change, printable(one.level), *one[1:]] for change, its in changed.items() for one in its]
                tables = (
                    {"levels/changed": wandb.Table(columns=["change", *ChangedLevel._fields], data=rows)}
                    if rows
                    else {}
                )
                run.log(scalars | tables, step=step, commit=True)
            return Path(run.dir).parent
    except wandb.Error as error:
        cause = " ".join(str(error).split())
        raise InputError(f"log_to=wandb: {cause} (WANDB_MODE=offline logs without an account)") from error


def _entry_digest(entry: LogEntry) -> str:
    """A fault that first shows at a later checkpoint adds zeros to the earlier ones, which are no news."""
    absent = {tag for tag, value in entry.scalars.items() if tag.startswith("faults/") and not value}
    kept = {tag: round(value, 9) for tag, value in entry.scalars.items() if tag.removesuffix("_high") not in absent}
    return _digest([entry.step, sorted(kept.items()), entry.changed])


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
