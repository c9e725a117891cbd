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
from vrbench.jobs.grade import require_complete
from vrbench.jobs.report import report_on
from vrbench.models.chat.keys import read_keys
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.asker import Asker
from vrbench.questions.grading import current_answers, grade_run, require_no_fewer, stored_models
from vrbench.questions.question import Benchmark
from vrbench.questions.registry import open_benchmark, plan_run
from vrbench.questions.request import require_frames
from vrbench.questions.runner import ask_models
from vrbench.questions.spending import Budget
from vrbench.records.ask_folder import RUN_FILE, begin_run, model_folder, read_run
from vrbench.records.lock import only_writer
from vrbench.report.question_tables import print_grades
from vrbench.report.tables import printable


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

    def open_budget() -> Budget:
        return Budget(config.max_cost, out, stored_models(out))

    with only_writer(out):
        Budget(config.max_cost, out, plan.models).require_costs(plan.models)
        if benchmark.strict:
            _require_one_condition(benchmark, out, plan.models)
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
        summary = grade_run(benchmark, questions, out)
        wanted_ids = {question.id for question in wanted}
        lacking = [
            asker.model.id
            for asker in askers
            if not config.smoke
            or not wanted_ids <= current_answers(benchmark, asker.folder, asker.model, questions)[0].keys()
        ]
    print_grades(Console(), summary, estimate=config.smoke)
    say(f"\nResults: {out}")
    report_on(out, config)
    require_complete([model for model in summary["models"] if model["id"] in lacking])


def _require_one_condition(benchmark: Benchmark, out: Path, models: list[ModelSpec]) -> None:
    """What grading would refuse at the end is refused before anything is changed or paid for."""
    same_benchmark = (out / RUN_FILE).is_file() and read_run(out)["benchmark"] == benchmark.name
    for model in {model.id: model for model in (*(stored_models(out) if same_benchmark else ()), *models)}.values():
        folder = model_folder(out, model.id)
        require_no_fewer(folder, len(current_answers(benchmark, folder, model, benchmark.questions())[0]))
