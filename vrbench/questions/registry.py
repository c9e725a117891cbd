"""The question benchmarks: each is a package here, with a benchmark.py and a job.py, imported only when named."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from vrbench import questions
from vrbench.errors import require_choice
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.question import Benchmark


@dataclass(frozen=True)
class Plan:
    """A benchmark's settings as plain JSON, and the models to ask. `out` is given where a config file names it."""

    settings: dict[str, Any]
    models: list[ModelSpec]
    out: Path | None = None


def given_settings(options: Mapping[str, Any], model: ModelSpec | None = None) -> dict[str, Any]:
    """What the command line sets for `model`, or for all the models of a config file where it names none."""
    if model:
        return model.model_dump(exclude_unset=True)
    return {name: value for name, value in (options.get("model") or {}).items() if name != "name"}


def benchmark_names() -> list[str]:
    return sorted(path.parent.name for root in questions.__path__ for path in Path(root).glob("*/benchmark.py"))


def open_benchmark(name: str, settings: Mapping[str, Any]) -> Benchmark:
    return _module(name, "benchmark").BENCHMARK(settings)


def plan_run(name: str, options: Mapping[str, Any], models: list[ModelSpec]) -> Plan:
    return _module(name, "job").plan(options, models)


def _module(benchmark: str, part: str) -> ModuleType:
    require_choice("benchmark", benchmark, benchmark_names())
    return import_module(f"vrbench.questions.{benchmark}.{part}")
