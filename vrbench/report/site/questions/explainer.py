"""What the explorer shows of one model's answers."""

from typing import Any

from vrbench.questions.vladbench.boxes import box_in_pixels
from vrbench.records.answers import Mark, each_answer
from vrbench.records.ask_folder import read_meta
from vrbench.report.runs import ModelRun
from vrbench.report.site.private_paths import PrivatePaths
from vrbench.report.site.questions.words import failure_cause, plan_verdict, publishable


class Explainer:
    """Adds to a mark what the model's folder knows besides. `stopped` is why the model was asked no further."""

    def __init__(self, benchmark: str, model: ModelRun, private: PrivatePaths) -> None:
        meta, scores = read_meta(model.folder), model.scores.get("scores", {})
        self._is_puzzle, self._published, self._private = benchmark == "puzzles", "published" in scores, private
        self._failures: dict[str, str] = meta.get("failures") or {}
        self.stopped = publishable(meta["stopped"], private) if meta.get("stopped") else None
        self.convention: str = (scores.get("registry") or {}).get("box_convention") or "pixels"
        answers = each_answer(model.folder) if model.scores.get("counts", {}).get("truncated") else ()
        self._truncated = {(answer.id, answer.answer): answer.truncated for answer in answers}

    def explain(self, mark: Mark) -> dict[str, Any]:
        """`boxes` are in pixels: as the answer reads in pixels, and in the model's own convention."""
        if mark.answer is None:
            if not (message := self._failures.get(mark.id)):
                return {}
            return {"cause": failure_cause(message), "message": publishable(message, self._private)}
        added: dict[str, Any] = {}
        if self._truncated.get((mark.id, mark.answer)):
            added["truncated"] = True
        if self._is_puzzle:
            added["verdict"] = plan_verdict(mark, self._published)
        if mark.detail.get("kind") == "box":
            size_wh, readings = mark.detail.get("dimension"), {"pixels": "pixels", "own": self.convention}
            added["boxes"] = {name: box_in_pixels(mark.answer, each, size_wh) for name, each in readings.items()}
        return added
