"""`python -m vrbench.run`: compose the config with Hydra and run the job that it names."""

import sys
from importlib import import_module
from typing import cast

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import DictConfig, OmegaConf

from vrbench.errors import require_choice
from vrbench.jobs.config import PATH_KEYS, Config
from vrbench.jobs.console import one_line_errors

JOBS = ("score", "experiment")

ConfigStore.instance().store(name="schema", node=Config)


@hydra.main(config_path="pkg://vrbench.conf", config_name="config", version_base="1.3")
def _run(composed: DictConfig) -> None:
    with one_line_errors():
        config = cast(Config, OmegaConf.to_object(composed))
        require_choice("job", config.job, JOBS)
        import_module(f"vrbench.jobs.{config.job}").run(config)


def _quote_path(argument: str) -> str:
    """Hydra's grammar refuses accents, brackets and commas unless they are quoted, and paths have them."""
    key, _, value = argument.partition("=")
    if key not in PATH_KEYS or value in ("", "null") or value[0] in "'\"":
        return argument
    return f"{key}={QuotedString(value, Quote.single).with_quotes()}"


def main() -> None:
    sys.argv[1:] = map(_quote_path, sys.argv[1:])
    _run()


if __name__ == "__main__":
    main()
