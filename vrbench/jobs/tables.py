"""job=tables: a graded VLADBench run as parquet tables and a dataset card, uploaded only on request."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from vrbench.errors import InputError
from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.questions.vladbench.benchmark import VladBench
from vrbench.questions.vladbench.tables import write_tables
from vrbench.records.ask_folder import read_run
from vrbench.records.documents import checked
from vrbench.records.store import only_writer

FOLDER = "tables"


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    upload: str | None = Field(default=None, pattern=r"^[\w.-]+/[\w.-]+$")
    public: bool = False
    allow_subset: bool = False


def run(config: Config) -> None:
    options = checked("options", _Options, config.options)
    out = config.path("out")
    stored = read_run(out)
    if stored["benchmark"] != VladBench.name:
        raise InputError(f"{out} holds answers to {stored['benchmark']}, and job=tables is for {VladBench.name}")
    with only_writer(out):
        paths = write_tables(VladBench(stored["settings"]), out, out / FOLDER, allow_subset=options.allow_subset)
        say(f"Tables: {out / FOLDER}")
        if options.upload:
            _upload(paths, options.upload, public=options.public)
            say(f"Uploaded to the dataset {options.upload}")


def _upload(paths: list[Path], repo: str, *, public: bool) -> None:
    from huggingface_hub import CommitOperationAdd, HfApi

    api, additions = HfApi(), [CommitOperationAdd(path.name, path) for path in paths]
    try:
        api.create_repo(repo, repo_type="dataset", private=not public, exist_ok=True)
        api.create_commit(repo, additions, commit_message="Add VLADBench results", repo_type="dataset")
    except Exception as error:  # Which HTTP library's errors these are depends on the hub client's version.
        raise InputError(f"can't upload to {repo}: {' '.join(str(error).split())}") from error
