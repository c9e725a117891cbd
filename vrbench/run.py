"""`python -m vrbench.run`: compose the config with Hydra and run the job that it names."""

import os
import re
import sys
from dataclasses import fields
from difflib import get_close_matches
from importlib import import_module
from typing import cast

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from vrbench.errors import InputError, require_choice
from vrbench.jobs.config import LIST_KEYS, TEXT_KEYS, Config
from vrbench.jobs.console import one_line_errors

JOBS = ("score", "experiment", "generate", "render", "skin", "check_skin", "download", "export", "profile")
GROUPS = ("protocol", "experiment", "hydra")

ConfigStore.instance().store(name="schema", node=Config)


@hydra.main(config_path="pkg://vrbench.conf", config_name="config", version_base="1.3")
def _run(composed: DictConfig) -> None:
    # Here as well as in main, or Hydra would put a line of its own before ours.
    with one_line_errors():
        config = cast(Config, OmegaConf.to_object(composed))
        require_choice("job", config.job, JOBS)
        import_module(f"vrbench.jobs.{config.job}").run(config)


def _check_key(argument: str) -> None:
    """Hydra would advise adding a mistyped key with a +, and then take it without a word."""
    keys = [*(field.name for field in fields(Config)), *GROUPS]
    if (override := re.match(r"[+~]*(\w+)[\w./@]*=", argument)) and override[1] not in keys:
        close = get_close_matches(override[1], keys, n=1)
        raise InputError(f"there is no setting {override[1]}; {f'did you mean {close[0]}?' if close else 'see --help'}")


def _quote(argument: str, keys: tuple[str, ...]) -> str:
    """Hydra's grammar refuses accents, brackets and commas unless they are quoted, and paths and lists have them."""
    key, _, value = argument.partition("=")
    if key.lstrip("+") not in keys or value in ("", "null") or value[0] in "'\"":
        return argument
    value = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)  # or OmegaConf would look up ${name}
    return f"{key}={QuotedString(value, Quote.single).with_quotes()}"


def _one_line(error: Exception) -> str:
    """Hydra's message and its cause's, without the search path, links and types that they end with."""
    text = "\n".join(str(part) for part in (error, error.__cause__) if part)
    return " ".join(re.split(r"Config search path|See https:|full_key:", text)[0].split())


def main() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors instead of printing them.
    with one_line_errors():
        for argument in sys.argv[1:]:
            _check_key(argument)
        sweeping = not {"-m", "--multirun"}.isdisjoint(sys.argv)  # A comma list then means one run for each item.
        keys = TEXT_KEYS if sweeping else TEXT_KEYS + LIST_KEYS
        sys.argv[1:] = [_quote(argument, keys) for argument in sys.argv[1:]]
        try:
            _run()
        except (HydraException, OmegaConfBaseException) as error:
            raise InputError(_one_line(error)) from error


if __name__ == "__main__":
    main()
