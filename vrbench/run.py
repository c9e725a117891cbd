"""`python -m vrbench.run`: compose the config with Hydra and run the job that it names."""

import os
import re
import sys
from contextlib import nullcontext
from dataclasses import fields
from difflib import get_close_matches
from hashlib import sha256
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import cast
from urllib.parse import quote

import hydra
from hydra._internal.utils import get_args_parser
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from vrbench import __version__
from vrbench.errors import InputError, import_extra, require_choice
from vrbench.jobs.config import LIST_KEYS, TEXT_KEYS, TEXT_LIST_KEYS, Config
from vrbench.jobs.console import one_line_errors
from vrbench.scoring.settings import WORKER_MODULE
from vrbench.workers.process_worker import start_spare

JOBS = (
    "score",
    "judge",
    "experiment",
    "generate",
    "import",
    "render",
    "skin",
    "check_skin",
    "download",
    "export",
    "serve",
    "profile",
    "ask",
    "grade",
    "validate",
    "tables",
    "fit_tokens",
    "sample",
    "report",
    "review",
    "paper",
    "curves",
    "compare",
    "study",
)
GROUPS = ("protocol", "experiment", "hydra")
MAX_NAME = 200
_OVERRIDE = r"[+~]*(\w[\w-]*)[\w./@]*="
_LIST_ITEM = r"""\s*(?:('[^']*'|"[^"]*")|([^,]*?))\s*(?:,|$)"""


def _presets(group: str) -> str:
    """For --help. Hydra's own list would include conf/games, which is not a group."""
    names = (file.name for file in (files("vrbench.conf") / group).iterdir())
    return ", ".join(sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml")))


ConfigStore.instance().store(name="schema", node=Config)
OmegaConf.register_new_resolver("vrbench.presets", _presets, replace=True)


@hydra.main(config_path="pkg://vrbench.conf", config_name="config", version_base="1.3")
def _run(composed: DictConfig) -> None:
    hydra_config = HydraConfig.get()
    sweeping = hydra_config.mode == RunMode.MULTIRUN
    # Here as well as in main, or Hydra would put a line of its own before ours. A sweep goes on to its other jobs.
    with nullcontext() if sweeping else one_line_errors():
        config = cast(Config, OmegaConf.to_object(composed))
        require_choice("job", config.job, JOBS)
        if sweeping and config.out:
            config.out = str(Path(config.out, _folder_name(hydra_config.job.override_dirname)))
        if config.needs_worker:
            start_spare(WORKER_MODULE)
        import_module(f"vrbench.jobs.{config.job}").run(config)


def _folder_name(swept: str) -> str:
    """The settings that set a job apart, as one name: the same job then finds its folder again, and resumes."""
    name = quote(os.fsencode(swept.replace("'", "")), safe="=,+")
    return name if len(name) <= MAX_NAME else f"{name[: MAX_NAME - 17]}-{sha256(name.encode()).hexdigest()[:16]}"


def _sweep_arguments(arguments: list[str]) -> list[str]:
    """A comma list means one run for each item. Hydra is told to name a job by the swept settings alone."""
    arguments = [_quote(argument, TEXT_KEYS, each_item=True) for argument in arguments]
    places = [index for index, argument in enumerate(arguments) if re.match(_OVERRIDE, argument)]
    if not places:
        return arguments
    overrides = OverridesParser.create().parse_overrides([arguments[index] for index in places])
    if any(each.key_or_group == "hydra/launcher" and "submitit" in str(each.value()) for each in overrides):
        import_extra("hydra_plugins.hydra_submitit_launcher", extra="slurm", needed_by="Hydra's submitit launcher")
    fixed = ["out", *(each.key_or_group for each in overrides if not each.is_sweep_override())]
    arguments.insert(places[0], f"hydra.job.config.override_dirname.exclude_keys={fixed}")
    return arguments


def _check_key(argument: str) -> None:
    """Hydra would advise adding a mistyped key with a +, and then take it without a word."""
    keys = [*(field.name for field in fields(Config)), *GROUPS]
    if (override := re.match(_OVERRIDE, argument)) and override[1] not in keys:
        close = get_close_matches(override[1].lower(), keys, n=1)
        raise InputError(f"there is no setting {override[1]}; {f'did you mean {close[0]}?' if close else 'see --help'}")


def _check_flags(arguments: list[str]) -> None:
    """Hydra would print the usage of its own flags, which says nothing of settings."""
    _, unknown = get_args_parser().parse_known_args(arguments)
    for flag in (argument.partition("=")[0] for argument in unknown if argument.startswith("-")):
        raise InputError(f"there is no flag {flag}; settings are written key=value, see --help")


def _check_slip(argument: str) -> None:
    if argument in JOBS:
        raise InputError(f"a job is chosen with job={argument}")
    if argument.startswith("video=") and Path(argument.removeprefix("video=")).is_dir():
        raise InputError(f"video is true or false; did you mean {argument.replace('video', 'videos', 1)}?")


def _plainly_scores(arguments: list[str]) -> bool:
    others = "-", "+", "job=", "isolate=", "executor="
    return any(one.startswith("videos=") for one in arguments) and not any(one.startswith(others) for one in arguments)


def _open_key(argument: str) -> str:
    """Hydra wants a + before a key that no YAML file lists. These are checked where they are used."""
    return f"++{argument}" if re.match(r"(model|options|sampler)\.[\w.]+=", argument) else argument


def _quote(argument: str, keys: tuple[str, ...], *, each_item: bool = False) -> str:
    """Hydra's grammar refuses accents, brackets and commas unless they are quoted, and paths and lists have them."""
    key, _, value = argument.partition("=")
    if key.lstrip("+") == "prompt" and value != "null":
        # Prose may open with a quote, and holds commas even in a sweep. Only quotes round the whole of it are Hydra's.
        whole = re.fullmatch(r"""'[^']*'|"[^"]*\"""", value)
        return f"{key}={_literal(value[1:-1] if whole else value)}"
    if key.lstrip("+") not in keys or value in ("", "null") or value[0] in "'\"":
        return argument
    items = value.split(",") if each_item else [value]
    return f"{key}={','.join(map(_literal, items))}"


def _quote_list(argument: str) -> str:
    """The same for each item of [a,b], unless it has quotes already. With no brackets, the value is one item."""
    key, _, value = argument.partition("=")
    if key.lstrip("+") not in TEXT_LIST_KEYS or not value:
        return argument
    if not (value.startswith("[") and value.endswith("]")):
        return f"{key}=[{_literal(value)}]"
    items = [quoted or _literal(bare) for quoted, bare in re.findall(_LIST_ITEM, value[1:-1]) if quoted or bare]
    return f"{key}=[{','.join(items)}]"


def _literal(text: str) -> str:
    text = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)  # or OmegaConf would look up ${name}
    return QuotedString(text, Quote.single).with_quotes()


def _one_line(error: Exception) -> str:
    """Hydra's message and its cause's, without the search path, links and types that they end with."""
    text = "\n".join(str(part) for part in (error, error.__cause__) if part)
    return " ".join(re.split(r"Config search path|See https:|full_key:", text)[0].split())


def main() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors instead of printing them.
    with one_line_errors():
        if "--version" in sys.argv:  # Hydra would give its own.
            print(f"vrbench {__version__}")
            return
        _check_flags(sys.argv[1:])
        for argument in sys.argv[1:]:
            _check_key(argument)
            _check_slip(argument)
        if _plainly_scores(sys.argv[1:]):
            start_spare(WORKER_MODULE)  # It loads torch while Hydra composes.
        sys.argv[1:] = [_quote_list(_open_key(argument)) for argument in sys.argv[1:]]
        try:
            if {"-m", "--multirun"}.isdisjoint(sys.argv):
                sys.argv[1:] = [_quote(argument, TEXT_KEYS + LIST_KEYS) for argument in sys.argv[1:]]
            else:
                sys.argv[1:] = _sweep_arguments(sys.argv[1:])
            _run()
        except (HydraException, OmegaConfBaseException) as error:
            raise InputError(_one_line(error)) from error


if __name__ == "__main__":
    main()
