"""The explorer's data: every answer to every question, in one file for each task."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from vrbench.levels.folders import PICTURE_SUFFIXES, SITE_MEDIA
from vrbench.questions.vladbench.boxes import is_box
from vrbench.questions.vladbench.choice import is_multi_answer
from vrbench.questions.vladbench.tasks import TASKS
from vrbench.records.answers import Mark
from vrbench.records.files import file_sha256
from vrbench.report.locations import question_file
from vrbench.report.runs import ModelRun, Run
from vrbench.report.site.questions import vladbench as vladbench_data
from vrbench.report.site.questions.explainer import Explainer
from vrbench.report.site.questions.score_files import ModelScores
from vrbench.report.site.sharing import Sharing
from vrbench.report.site.site_data import SiteData

Row = dict[str, Any]
REWORDED = "vladbench-reworded"  # Its answers are kept out of the figures of the benchmark proper.
TITLES = {"vladbench": "VLADBench", REWORDED: "VLADBench, reworded", "physvista": "PhysVista", "puzzles": "Puzzles"}
_PICTURE_SUFFIXES = (*PICTURE_SUFFIXES, ".gif", ".bmp")
# Parts of a mark's detail that describe its question, and so are stored once for all models.
_OF_THE_QUESTION = {
    *("sample_index", "question_index", "sample_id", "sequence", "dimension"),
    *("stage", "metric", "parser"),
    *("game", "skin", "difficulty", "sample"),
}


def write_grids(
    asked: Mapping[str, Sequence[tuple[ModelRun, ModelScores]]], runs: Sequence[Run], data: SiteData
) -> Row:
    """`asked` is by benchmark, and so is the index of tasks that is returned."""
    located: dict[str, Row] = {}

    def locate(place: str) -> Row:
        return located.get(place) or located.setdefault(place, _locate(place, runs, data))

    grids = {benchmark: _write_grids(benchmark, models, locate, data) for benchmark, models in asked.items()}
    if lost := sum("missing" in each and Path(p).suffix.lower() in _PICTURE_SUFFIXES for p, each in located.items()):
        where = "Put the benchmark's data back where it was when they were asked, and build the report again."
        data.notices.append(f"{lost:,} of the questions' {len(located):,} pictures were not found. {where}")
    return grids


def _write_grids(
    benchmark: str, models: Sequence[tuple[ModelRun, ModelScores]], locate: Callable[[str], Row], data: SiteData
) -> Row:
    """One file for each task. Runs share a row only where they asked the same thing."""
    by_task: dict[str, dict[tuple[str, str, str], Row]] = defaultdict(dict)
    about = []
    for column, (model, _) in enumerate(models):
        explainer = Explainer(benchmark, model, data.private)
        about.append({"convention": explainer.convention, "stopped": explainer.stopped})
        for mark in model.marks():
            key = mark.id, mark.prompt, repr(mark.reference)
            if (question := by_task[mark.task].get(key)) is None:
                question = by_task[mark.task][key] = _question(benchmark, mark)
            cell = question["cells"][column] = _cell(benchmark, mark) | explainer.explain(mark)
            if "boxes" in cell:  # Only an answered question's mark has the frame's size.
                question |= {"box": True, "size": mark.detail.get("dimension")}
            if mark.frames != question["frames"] and benchmark == "puzzles":  # Such as a picture with labels drawn in.
                cell["frames"] = [locate(frame) for frame in mark.frames]
            if mark.picture:
                cell["picture"] = locate(str(model.folder / mark.picture))
    tasks = []
    for index, (task, by_key) in enumerate(by_task.items()):
        questions, file = list(by_key.values()), f"questions-{benchmark}-{index}"
        data.write(file, [question | {"frames": list(map(locate, question["frames"]))} for question in questions])
        references = vladbench_data.reference_accuracy(questions) if benchmark == "vladbench" else []
        tasks.append({"name": task, "file": file, "references": references})
    names = [scored.name for _, scored in models]
    return {"title": TITLES[benchmark], "models": names, "about": about, "tasks": tasks}


def _question(benchmark: str, mark: Mark) -> Row:
    """`group` is the reference as the accuracy by reference answer counts it."""
    question = {name: getattr(mark, name) for name in ("id", "prompt", "reference", "frames")}
    if benchmark == "vladbench":
        question["group"] = "(a box)" if is_box(mark.reference) else str(mark.reference).lower()
    return question | {"detail": {k: v for k, v in mark.detail.items() if k in _OF_THE_QUESTION}, "cells": {}}


def _cell(benchmark: str, mark: Mark) -> Row:
    detail = {k: v for k, v in mark.detail.items() if k not in _OF_THE_QUESTION and v is not None and v is not False}
    if mark.parsed is not None:
        detail["parsed"] = mark.parsed
    if benchmark == "vladbench" and TASKS[mark.task].family == "lane_change" and is_multi_answer(mark.answer or ""):
        detail["unpaired"] = True
    return {"status": mark.status, "credit": mark.credit, "answer": mark.answer, "detail": detail}


def _locate(place: str, runs: Sequence[Run], data: SiteData) -> Row:
    """Whatever is neither an http(s) URL nor a picture on this machine is only named."""
    if place.lower().startswith(("http://", "https://")):
        return {"remote": place}
    path = Path(place)
    if path.suffix.lower() in _PICTURE_SUFFIXES and (found := question_file(path, runs)):
        path = found
        if data.sharing == Sharing():
            return {"local": url} if (url := data.link(path)) else {"missing": path.name}
        # A site that is to be published needs its own copy, as `videos_url` is only where the videos are.
        with suppress(PermissionError):
            name = f"{SITE_MEDIA}/{file_sha256(path)[:20]}{path.suffix.lower()}"
            return {"local": name if data.keep(name) else data.copy(name, path)}
    return {"missing": path.name}
