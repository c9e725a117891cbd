"""Where the dataset's files are: in a local folder, or in the hub's cache."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from huggingface_hub import HfApi

from vrbench.errors import InputError
from vrbench.questions.physvista.tasks import COMMIT, TASKS, Settings


@contextmanager
def _hub(repo: str) -> Iterator[HfApi]:
    try:
        yield HfApi()
    except Exception as error:  # The hub's errors, and those of its HTTP library, share no narrower base.
        cause = " ".join(str(error).split())
        raise InputError(f"can't fetch {repo} (dataset=DIR reads a local copy): {cause}") from error


def resolve_commit(repo: str, revision: str | None) -> str:
    if revision and re.fullmatch(COMMIT, revision.lower()):
        return revision.lower()
    with _hub(repo) as hub:
        return str(hub.dataset_info(repo, revision=revision or "main").sha)


def dataset_root(settings: Settings) -> Path:
    if settings.dataset:
        if not settings.dataset.is_dir():
            raise InputError(f"dataset={settings.dataset}: no such folder")
        return settings.dataset
    if not settings.commit:
        raise InputError("physvista needs dataset=DIR, or a commit of the hub's dataset")
    wanted = ["*.[jJ][sS][oO][nN]", "*.jpg", *settings.files.values()]
    with _hub(settings.repo) as hub:
        return Path(
            hub.snapshot_download(settings.repo, repo_type="dataset", revision=settings.commit, allow_patterns=wanted)
        )


def inside(name: str) -> str:
    """`name` with forward slashes, if it stays under the root. Links are followed: the hub's cache is made of them."""
    path = PureWindowsPath(name)  # reads both kinds of slash
    if path.anchor or ".." in path.parts or not path.parts or not name.isprintable():
        raise InputError(f"{name!r} is not a path inside the dataset's folder")
    return path.as_posix()


def json_files(root: Path) -> list[Path]:
    """Relative to `root`, without hidden ones."""
    found = (path.relative_to(root) for path in root.rglob("*.[jJ][sS][oO][nN]") if path.is_file())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.parts))


def annotation_file(task: str, files: list[Path]) -> Path:
    """The file named after the task, or else the one whose name, or else whose path, has it as a word."""
    for matches in (
        [file for file in files if file.stem.lower() == task.lower()],
        [file for file in files if _tasks_named(file.stem) == {task}],
        [file for file in files if not _tasks_named(file.stem) and task in _tasks_named(str(file.parent))],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            names = ", ".join(file.as_posix() for file in matches)
            raise InputError(f"several annotation files fit ({names}); choose one with +options.files.{task}=FILE")
    raise InputError(f"no annotation file has its name; give +options.files.{task}=FILE, or leave it out of tasks=")


def _tasks_named(name: str) -> set[str]:
    named = {word.capitalize() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)} & TASKS.keys()
    # Localization and Critique are of a violation, and their files may say so.
    return named - {"Violation"} or named
