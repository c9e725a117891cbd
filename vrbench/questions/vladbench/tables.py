"""A whole run as five parquet tables and a dataset card."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vrbench.errors import InputError
from vrbench.models.chat.completion import cost_usd, usage_figure
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.grading import answers_hash, current_answers, stored_models
from vrbench.questions.vladbench.aggregate import task_wins
from vrbench.questions.vladbench.benchmark import VladBench
from vrbench.questions.vladbench.card import dataset_card
from vrbench.questions.vladbench.cost import read_rule, run_cost
from vrbench.questions.vladbench.dataset import sample_id
from vrbench.questions.vladbench.results import rule_record, weighted_scores
from vrbench.records.answers import Answer
from vrbench.records.ask_folder import SCORES_FILE, SUMMARY_FILE, model_folder, read_versioned
from vrbench.records.files import write_atomically

FORMAT_VERSION = 1
CARD_FILE = "README.md"
_WEIGHTS = "weight_other weight_accuracy weight_instruction"
_TEXT, _REAL, _WHOLE, _FLAG = pa.string(), pa.float64(), pa.int64(), pa.bool_()

Row = dict[str, Any]


def _schema(*runs: tuple[str, Any]) -> pa.Schema:
    fields = [(name, kind) for names, kind in runs for name in names.split()]
    return pa.schema(fields, metadata={"format_version": str(FORMAT_VERSION)})


SCHEMAS = {
    "models": _schema(
        ("model_id label provider_model parameters lab", _TEXT),
        ("featured", _FLAG),
        ("reasoning_effort input_transport single_frame_policy oversize_fallback", _TEXT),
        ("completion_cap truncated_answers oversize_fallback_requests", _WHOLE),
        ("protocol_complete", _FLAG),
        ("carried_from_512", _WHOLE),
        ("cost_usd", _REAL),
        ("cost_basis", _TEXT),
        ("input_cost_per_frame_usd output_cost_per_query_usd cost_per_video_hour_usd", _REAL),
        ("latency_p25 latency_p50 latency_p75 latency_p95 mean_task_score median_task_score", _REAL),
        ("task_wins", _WHOLE),
        ("total total_grid total_without_boxes", _REAL),
    ),
    "tasks": _schema(
        ("task category group scorer_function accuracy_name other_name", _TEXT),
        (_WEIGHTS, _REAL),
        ("samples questions", _WHOLE),
    ),
    "questions": _schema(
        ("question_id task sample_id", _TEXT),
        ("sample_index question_index", _WHOLE),
        ("sequence", _FLAG),
        ("country prompt raw_question reference", _TEXT),
        ("image_urls", pa.list_(_TEXT)),
        ("frames", _WHOLE),
    ),
    "answers": _schema(
        ("model_id question_id answer", _TEXT),
        ("answer_chars", _WHOLE),
        ("finish_reason", _TEXT),
        ("attempt", _WHOLE),
        ("served_provider served_model", _TEXT),
        ("elapsed_seconds", _REAL),
        ("prompt_tokens completion_tokens reasoning_tokens", _WHOLE),
        ("cost_usd", _REAL),
        ("condition", _TEXT),
        ("lossy_fallback", _FLAG),
        ("protocol_sha256 timestamp", _TEXT),
    ),
    "task_scores": _schema(
        ("model_id task", _TEXT),
        (f"score accuracy instruction_following other {_WEIGHTS}", _REAL),
        ("samples_scored questions_scored", _WHOLE),
    ),
}


def write_tables(benchmark: VladBench, run: Path, folder: Path, *, allow_subset: bool) -> list[Path]:
    """The files written. Nothing is written unless every model is whole and freshly graded."""
    models, scores, answer_rows, problems = stored_models(run), {}, [], []
    if benchmark.is_subset and not allow_subset:
        raise InputError(f"{run}: partial run: it has only some of the tasks; options.allow_subset=true accepts that")
    if not (run / SUMMARY_FILE).is_file():  # Its settings may have changed, though no answer has.
        raise InputError(f"{run}: stale scores: the last job=ask did not finish; run it again, or job=grade")
    for model in models:
        answers, _ = current_answers(benchmark, model_folder(run, model.id), model, benchmark.questions())
        path = model_folder(run, model.id) / SCORES_FILE
        stored = read_versioned(path, "scores") if path.is_file() else {}
        if stored.get("answers_sha256") != answers_hash(answers):
            problems.append(
                f"{model.id}: stale scores: these answers have not been graded as they are now; run job=grade"
            )
        elif stored["scores"]["cost"]["token_rule"] != rule_record(read_rule(path.parent, model.id)):
            problems.append(f"{model.id}: stale scores: the token rule changed since they were made; run job=grade")
        elif unscored := [name for name in benchmark.data if stored["scores"]["tasks"][name]["score"] is None]:
            problems.append(f"{model.id}: partial run: no full score for {', '.join(unscored)}")
        else:
            usd, basis = run_cost(stored)
            scores[model.id] = stored["scores"] | {"cost_usd": usd, "cost_basis": basis}
            condition = (stored["scores"]["condition"] or {}).get("name")
            answer_rows += [_answer_row(model, answers[each.id], condition) for each in benchmark.questions()]
    if problems:
        raise InputError(f"{run}: {'; '.join(problems)}")
    by_task = {name: {task: each["tasks"][task] for task in benchmark.data} for name, each in scores.items()}
    wins = task_wins({name: weighted_scores(tasks) for name, tasks in by_task.items()})
    rows = {
        "models": [_model_row(model, scores[model.id], wins[model.id]) for model in models],
        "tasks": [{"task": name, **task, **_weights(task)} for name, task in by_task[models[0].id].items()],
        "questions": _question_rows(benchmark),
        "answers": answer_rows,
        "task_scores": [
            {"model_id": model_id, "task": name, **task, **_weights(task)}
            for model_id, tasks in by_task.items()
            for name, task in tasks.items()
        ],
    }
    tables = {folder / f"{name}.parquet": _table(rows[name], schema) for name, schema in SCHEMAS.items()}
    for path, table in tables.items():
        with write_atomically(path) as partial:
            pq.write_table(table, partial, compression="zstd")
    with write_atomically(folder / CARD_FILE) as partial:
        partial.write_text(dataset_card(rows, scores[models[0].id]["dataset"]), "utf-8", "backslashreplace")
    return [*tables, folder / CARD_FILE]


def _table(rows: Sequence[Row], schema: pa.Schema) -> pa.Table:
    columns = {field.name: [row[field.name] for row in rows] for field in schema}
    for field in schema:
        if field.type == _TEXT:  # JSON can hold half of a surrogate pair, and parquet can't.
            texts = columns[field.name]
            columns[field.name] = [v if v is None else str(v).encode(errors="backslashreplace") for v in texts]
    return pa.table(columns, schema=schema)


def _weights(task: Mapping[str, Any]) -> Row:
    return {f"weight_{name}": weight for name, weight in task["weights"].items()}


def _model_row(model: ModelSpec, scores: Mapping[str, Any], wins: int) -> Row:
    video, cost = model.transport == "video_mp4", scores["cost"]
    return {
        **scores["registry"],
        **scores,
        "model_id": model.id,
        "provider_model": model.name,
        "single_frame_policy": "as_is" if video else "not_applicable",
        "oversize_fallback": model.oversize_fallback if video else "not_applicable",
        "carried_from_512": scores["carried_answers"],
        **cost["video"],
        **{f"latency_{name}": seconds for name, seconds in scores["latency_seconds"].items()},
        "task_wins": wins,
        "total": scores["total"]["pixels"],
        "total_grid": scores["total"]["grid"],
        "total_without_boxes": scores["total"]["none"],
    }


def _question_rows(benchmark: VladBench) -> list[Row]:
    return [
        {
            "question_id": question.id,
            "task": question.task,
            "sample_id": sample_id(sample, question.indexes["sample_index"]),
            **question.indexes,
            "sequence": question.sequence,
            "country": sample["country"],
            "prompt": question.text,
            "raw_question": sample["questions"][index],
            "reference": str(sample["reference"][index]),
            "image_urls": [frame.name for frame in question.frames],
            "frames": len(question.frames),
        }
        for data in benchmark.data.values()
        for question, sample, index in data.each_question()
    ]


def _answer_row(model: ModelSpec, answer: Answer, condition: str | None) -> Row:
    response = answer.response if isinstance(answer.response, dict) else {}
    details = (answer.usage or {}).get("completion_tokens_details")
    return vars(answer) | {
        "model_id": model.id,
        "question_id": answer.id,
        "answer_chars": len(answer.answer),
        "served_provider": response.get("provider"),
        "served_model": response.get("model"),
        "prompt_tokens": _tokens(answer.usage, "prompt_tokens"),
        "completion_tokens": _tokens(answer.usage, "completion_tokens"),
        "reasoning_tokens": _tokens(details if isinstance(details, dict) else None, "reasoning_tokens"),
        "cost_usd": cost_usd(answer.usage, model),
        "condition": answer.condition or condition,
    }


def _tokens(usage: dict[str, Any] | None, name: str) -> int | None:
    """A host may send any number, and the column holds 64-bit integers."""
    count = usage_figure(usage, name)
    return round(count) if count is not None and count < 2**63 else None
