"""The folder of a question run: run.json and summary.json, and a folder for each model."""

import json
import logging
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from vrbench import __version__
from vrbench.errors import InputError, invalid
from vrbench.records.answers import MARKS_FILE, Answer, Mark, answer_files, each_answer, safe_name
from vrbench.records.documents import read_file
from vrbench.records.files import write_atomically
from vrbench.records.store import Format

RUN_FILE = "run.json"
SUMMARY_FILE = "summary.json"
SCORES_FILE = "scores.json"
META_FILE = "meta.json"
FORMATS = {name: Format(optional=True) for name in (RUN_FILE, SUMMARY_FILE, SCORES_FILE, META_FILE)}
MARKS = Format()
UNFINISHED_FOLDER = "unfinished"  # Draws that were paid for and discarded, where no further one came.
# What other steps and jobs write beside the models' folders.
SHARED_NAMES = ("report", "levels", "tables", "tensorboard", "wandb", "wandb-logged.json", "corrections.json")
SELECTING_SETTINGS = ("tasks", "games", "difficulties", "skins", "split", "samples", "max_levels")

_MARK = TypeAdapter(Mark)
log = logging.getLogger(__name__)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def model_folder(out: Path, model_id: str) -> Path:
    """A name that the run needs for something else gets a %, unless the model's answers already lie under it."""
    name = safe_name(model_id)
    if name.lower() not in (RUN_FILE, SUMMARY_FILE, *SHARED_NAMES):
        return out / name
    marked = out / f"%{name}"
    return out / name if not marked.exists() and has_records(out / name) else marked


def has_records(folder: Path) -> bool:
    """Whether a model was ever paid for or scored. One that was not, such as a mistyped name, is no part of a run."""
    if any(path.stat().st_size for each in (folder, folder / UNFINISHED_FOLDER) for path in answer_files(each)):
        return True
    return (folder / SCORES_FILE).is_file() and read_versioned(folder / SCORES_FILE, "counts")["counts"]["answered"] > 0


def write_versioned(path: Path, value: dict[str, Any]) -> None:
    FORMATS[path.name].write(path, value)


def read_versioned(path: Path, *required: str) -> dict[str, Any]:
    value = FORMATS[path.name].read(path)
    if not value.keys() >= set(required):
        raise InputError(f"{path}: not a file of job=ask")
    return value


def read_run(out: Path) -> dict[str, Any]:
    if not (out / RUN_FILE).is_file():
        raise InputError(f"{out}: no {RUN_FILE} here; out must be a folder that job=ask wrote")
    return read_versioned(out / RUN_FILE, "benchmark", "settings", "models")


def begin_run(out: Path, benchmark: str, settings: dict[str, Any], models: list[dict[str, Any]]) -> None:
    """Earlier runs' models stay, with their scores, if they have any. There is no summary until the next grading."""
    earlier = []
    if (out / RUN_FILE).exists() or (out / SUMMARY_FILE).exists():
        run = read_run(out)
        require_compatible(out, run, benchmark, settings)
        earlier = [model for model in run["models"] if has_records(model_folder(out, model["id"]))]
    by_id = {model["id"]: model for model in (*earlier, *models)}
    for model in earlier:
        if model.get("endpoint") != by_id[model["id"]].get("endpoint"):
            log.warning(
                "%s has another endpoint now, and keeps its stored answers; set model.id to ask afresh", model["id"]
            )
    if len({name.lower() for name in by_id}) < len(by_id):
        raise InputError(f"{out}: model ids must differ by more than letter case: {', '.join(by_id)}")
    write_versioned(out / RUN_FILE, {"benchmark": benchmark, "settings": settings, "models": list(by_id.values())})
    (out / SUMMARY_FILE).unlink(missing_ok=True)
    for model in models:
        update_meta(model_folder(out, model["id"]), model=model, started=now(), vrbench=__version__, stopped=None)


def require_compatible(out: Path, run: dict[str, Any], benchmark: str, settings: dict[str, Any]) -> None:
    """`run` is the one that `out` holds."""
    if run["benchmark"] != benchmark:
        raise InputError(f"{out} holds answers to {run['benchmark']}; choose another out for {benchmark}")
    if any(next(each_answer(model_folder(out, model["id"])), None) for model in run["models"]):
        _require_no_narrower(out, run["settings"], settings)


def _require_no_narrower(out: Path, before: dict[str, Any], after: dict[str, Any]) -> None:
    """One set of settings grades all of a folder's models, so a narrower one would drop answers from their scores."""
    if narrowed := [name for name in SELECTING_SETTINGS if not _covers(after.get(name), before.get(name))]:
        were = ", ".join(f"{name}: {before.get(name) or 'all'}" for name in narrowed)
        raise InputError(
            f"{out} holds a run of questions that these settings leave out ({were}). "
            "Ask for those too, which repeats no stored answer, or choose another out"
        )


def _covers(after: Any, before: Any) -> bool:
    """Each is a list of names, a name or a limit. An empty one stands for all."""
    if not after or not before:
        return not after
    if isinstance(after, list):
        return set(after) >= set(before)
    return after >= before if isinstance(after, int) else after == before


def read_meta(folder: Path) -> dict[str, Any]:
    return read_versioned(folder / META_FILE) if (folder / META_FILE).is_file() else {}


def update_meta(folder: Path, **values: Any) -> None:
    write_versioned(folder / META_FILE, read_meta(folder) | values)


def each_paid_for(folder: Path) -> Iterator[Answer]:
    yield from each_answer(folder)
    yield from each_answer(folder / UNFINISHED_FOLDER)


def write_marks(folder: Path, marks: Iterable[Mark]) -> None:
    with write_atomically(folder / MARKS_FILE) as partial, partial.open("w", encoding="ascii") as file:
        encode = json.JSONEncoder(check_circular=False).encode
        file.writelines(encode(MARKS.stamp(vars(mark))) + "\n" for mark in marks)


def each_mark(folder: Path) -> Iterator[Mark]:
    for number, line in enumerate(read_file(folder / MARKS_FILE).splitlines(), start=1):
        if line.strip():
            place = f"{folder / MARKS_FILE}, line {number}"
            try:
                yield _MARK.validate_python(MARKS.parse(line, place))
            except ValidationError as error:
                raise invalid(place, error) from error
