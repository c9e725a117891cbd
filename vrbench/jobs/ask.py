"""job=ask: put a benchmark's questions to models, store the answers, and grade them."""

from dataclasses import asdict
from math import inf
from pathlib import Path

from rich.console import Console
from rich.markup import escape

from vrbench.errors import InputError, require_range
from vrbench.jobs.chat_models import chosen_models
from vrbench.jobs.config import Config
from vrbench.jobs.console import progress_bar, say
from vrbench.jobs.grade import require_complete, say_remedies
from vrbench.jobs.report import report_on
from vrbench.models.chat.keys import read_keys
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.asker import Asker, require_players
from vrbench.questions.grading import current_answers, grade_run, listed_models, require_scores_kept, stored_models
from vrbench.questions.question import Benchmark
from vrbench.questions.registry import open_benchmark, plan_run
from vrbench.questions.request import require_frames, require_schemas
from vrbench.questions.runner import ask_models
from vrbench.questions.spending import Budget
from vrbench.records.ask_folder import RUN_FILE, begin_run, model_folder, read_run, require_compatible
from vrbench.records.store import only_writer
from vrbench.report.question_tables import print_grades
from vrbench.report.tables import print_list, printable

_SOURCE_SETTINGS = ("dataset", "repo", "commit")


def run(config: Config) -> None:
    if config.max_cost is not None:
        require_range("max_cost", config.max_cost, 0, inf)
    plan = plan_run(config.benchmark, asdict(config), chosen_models(config))
    out, ids = plan.out or config.path("out"), [model.id for model in plan.models]
    if not ids:
        raise InputError("job=ask needs a model, such as model=perfect or model=openai model.name=ID; see --help")
    if len({name.lower() for name in ids}) < len(ids):
        raise InputError(f"each model needs an id of its own, and these are {', '.join(ids)}")
    keys = read_keys(plan.models)
    benchmark = open_benchmark(config.benchmark, plan.settings)
    questions = benchmark.questions()
    wanted = benchmark.smoke() if config.smoke else questions
    if not wanted:
        raise InputError(f"these settings leave {config.benchmark} with no questions")
    require_frames(wanted)
    require_schemas(questions, plan.models)
    require_players(benchmark, plan.models, wanted[0])
    print_list(Console(), "Warnings", benchmark.warnings())
    wanted_ids = {question.id for question in wanted}

    def open_budget() -> Budget:
        return Budget(config.max_cost, out, stored_models(out))

    with only_writer(out):
        Budget(config.max_cost, out, plan.models).require_costs(plan.models)
        _require_nothing_lost(benchmark, out, plan.models, wanted_ids)
        begin_run(out, config.benchmark, plan.settings, [model.model_dump(mode="json") for model in plan.models])
        askers = [Asker(benchmark, model, wanted, model_folder(out, model.id)) for model in plan.models]
        with progress_bar() as progress:
            bars = {
                asker.model.id: progress.add_task(
                    escape(printable(asker.model.id)), total=len(wanted), completed=len(wanted) - len(asker.due)
                )
                for asker in askers
            }
            ask_models(askers, keys, open_budget, lambda model_id: progress.advance(bars[model_id]))
        summary = grade_run(benchmark, questions, out, listed_models(out))
        lacking = [
            asker.model.id
            for asker in askers
            if not config.smoke
            or not wanted_ids <= current_answers(benchmark, asker.folder, asker.model, questions)[0].keys()
        ]
    print_grades(Console(), summary, estimate=config.smoke)
    say_remedies(summary, benchmark)
    say(f"\nResults: {out}")
    report_on(out, config)
    require_complete([model for model in summary["models"] if model["id"] in lacking])


def _require_nothing_lost(benchmark: Benchmark, out: Path, models: list[ModelSpec], wanted_ids: set[str]) -> None:
    """Before anything is changed or paid for. A new answer may replace an old one, but not one from another dataset."""
    earlier = read_run(out) if (out / RUN_FILE).is_file() else None
    if earlier:
        require_compatible(out, earlier, benchmark.name, benchmark.settings)
    moved = earlier and any(earlier["settings"].get(name) != benchmark.settings.get(name) for name in _SOURCE_SETTINGS)
    for model in {model.id: model for model in (*(stored_models(out) if earlier else ()), *models)}.values():
        asked_again = wanted_ids if model in models and not moved else set()
        require_scores_kept(benchmark, model_folder(out, model.id), model, asked_again)
