"""What a run has cost in money and time, what the whole would cost, and the cap."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from vrbench.errors import InputError
from vrbench.models.chat.completion import cost_usd, usage_figure
from vrbench.models.chat.failures import UnusableError
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.question import Question
from vrbench.records.answers import Answer
from vrbench.records.ask_folder import each_paid_for, model_folder

QUANTILES = (0.25, 0.5, 0.75, 0.95)
_NO_COST = "max_cost can't be kept, as the replies give no cost; set model.prompt_price and model.completion_price"
_ROUNDING_USD = 1e-12


def known_sum(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def answer_cost(answer: Answer, model: ModelSpec) -> float | None:
    """Prices that were given only later apply to the stored tokens."""
    if answer.cost_usd is not None:
        return answer.cost_usd
    if not answer.discarded_usage:
        return cost_usd(answer.usage, model)
    return known_sum(cost_usd(usage, model) for usage in (*answer.discarded_usage, answer.usage))


def cost_basis(answers: Iterable[Answer], model: ModelSpec) -> str | None:
    """Whether the host billed every known cost, or any is tokens at the user's prices."""
    costed = [answer for answer in answers if answer_cost(answer, model) is not None]
    if not costed:
        return None
    return "priced" if any(usage_figure(answer.usage, "cost") is None for answer in costed) else "billed"


def answer_tokens(answer: Answer, name: str) -> float | None:
    if not answer.discarded_usage:
        return usage_figure(answer.usage, name)
    return known_sum(usage_figure(usage, name) for usage in (*answer.discarded_usage, answer.usage))


def latency_percentiles(answers: Iterable[Answer]) -> dict[str, float]:
    """Seconds, as p25, p50, p75 and p95. Empty if no answer was timed."""
    seconds = sorted(answer.elapsed_seconds for answer in answers if answer.elapsed_seconds is not None)
    return {f"p{q * 100:.0f}": seconds[int(len(seconds) * q)] for q in QUANTILES if seconds}


def extrapolate(
    questions: Sequence[Question], answers: Iterable[Answer], figures: Iterable[float | None]
) -> float | None:
    """The total over all questions, each at its task's mean, or at the overall mean if its task has no answer.

    `figures` has one value for each of `answers`.
    """
    by_task = defaultdict(list)
    for answer, value in zip(answers, figures, strict=True):
        if value is not None:
            by_task[answer.task].append(value)
    if not by_task:
        return None
    everything = [value for values in by_task.values() for value in values]
    counts = Counter(question.task for question in questions)
    return sum(count * fmean(by_task.get(task, everything)) for task, count in counts.items())


class Budget:
    """One cap for a folder, over all its models and runs.

    A request in flight counts at its model's dearest reply so far. A model has no more in flight than replies
    seen, and first requests go one at a time, at the dearest of any model.
    """

    def __init__(self, cap_usd: float | None, out: Path, models: Sequence[ModelSpec]) -> None:
        self._cap_usd, self._spent_usd = cap_usd, 0.0
        self._dearest_usd: dict[str, float] = {}
        self._unpriced: set[str] = set()
        self._in_flight, self._priced = Counter[str](), Counter[str]()
        self._settled = asyncio.Event()
        for model in models if cap_usd is not None else ():
            for answer in each_paid_for(model_folder(out, model.id)):
                self._count(model, answer_cost(answer, model), answer.truncated)

    def require_costs(self, models: Sequence[ModelSpec]) -> None:
        if unpriced := [model.id for model in models if self._lacks_cost(model)]:
            raise InputError(f"{', '.join(unpriced)}: {_NO_COST}")

    async def reserve(self, model: ModelSpec) -> None:
        """Wait until one more request fits under the cap. Raises UnusableError if none ever will."""
        while self._cap_usd is not None and not _is_free(model):
            if self._lacks_cost(model):
                raise UnusableError(_NO_COST)
            held_usd = sum(count * self._expected_usd(name) for name, count in self._in_flight.items())
            left_usd = self._cap_usd - self._spent_usd - held_usd
            fits = self._cap_usd > 0 and self._expected_usd(model.id) <= left_usd + _ROUNDING_USD
            first_in_flight = any(count and not self._priced[name] for name, count in self._in_flight.items())
            if fits and self._in_flight[model.id] < (self._priced[model.id] or not first_in_flight):
                break
            if not self._in_flight.total():
                raise UnusableError(f"max_cost={self._cap_usd:g} allows no more: ${self._spent_usd:.4f} is spent")
            self._settled.clear()
            await self._settled.wait()
        self._in_flight[model.id] += 1

    def release(self, model: ModelSpec) -> None:
        self._in_flight[model.id] -= 1
        self._settled.set()

    def charge(self, model: ModelSpec, usage: dict | None, cut_off: bool = False) -> None:
        self._count(model, cost_usd(usage, model), cut_off)

    def _expected_usd(self, model_id: str) -> float:
        return self._dearest_usd.get(model_id, max(self._dearest_usd.values(), default=0))

    def _lacks_cost(self, model: ModelSpec) -> bool:
        return model.id in self._unpriced and model.id not in self._dearest_usd and not _is_free(model)

    def _count(self, model: ModelSpec, cost: float | None, cut_off: bool) -> None:
        if cost is None and cut_off and model.completion_price is not None:  # OpenAI's 400 for this states no usage.
            cost = model.max_tokens * model.completion_price / 1e6
        if cost is None:
            self._unpriced.add(model.id)
            self._spent_usd += self._dearest_usd.get(model.id, 0)
        else:
            self._spent_usd += cost
            self._priced[model.id] += 1
            self._dearest_usd[model.id] = max(cost, self._dearest_usd.get(model.id, 0))


def _is_free(model: ModelSpec) -> bool:
    return model.kind != "endpoint" and model.prompt_price is None
