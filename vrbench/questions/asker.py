"""Putting questions to one model, a limited number at a time, and storing each answer as it comes."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from vrbench.errors import InputError
from vrbench.models.chat.client import ChatClient
from vrbench.models.chat.completion import Completion, cost_usd
from vrbench.models.chat.failures import ChatError, ParameterError, RefusedError, TransientError, UnusableError
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.grading import as_graded, current_answers
from vrbench.questions.question import Benchmark, Question
from vrbench.questions.request import Request, build_request, request_hash
from vrbench.questions.spending import Budget, known_sum
from vrbench.records.answers import Answer, append_answer, set_torn_lines_aside
from vrbench.records.ask_folder import UNFINISHED_FOLDER, now, read_meta, update_meta

OUTAGE_QUESTIONS = 3  # in a row, each after all its tries
HOPELESS_REFUSALS = 20  # before the model's first answer
DEGENERATE_LENGTH = 64


class Asker:
    """`due` is what the folder lacks. `failures` gives the cause by question id, and `stopped` the model's."""

    def __init__(self, benchmark: Benchmark, model: ModelSpec, questions: Sequence[Question], folder: Path) -> None:
        self.benchmark, self.model, self.folder = benchmark, model, folder
        stored, _ = current_answers(benchmark, folder, model, benchmark.questions() if benchmark.strict else questions)
        for each in (folder, folder / UNFINISHED_FOLDER):
            set_torn_lines_aside(each)
        self.failures: dict[str, str] = read_meta(folder).get("failures", {})
        due = [each for each in questions if each.id not in stored or self._is_passing_blank(stored[each.id])]
        # Those that failed before go last, so that they can't stop every rerun at the same place.
        self.due = sorted(due, key=lambda question: question.id in self.failures)
        self.stopped: str | None = None
        self._has_answered = len(due) < len(questions)
        self._outages = self._refusals = 0
        self._adapted: dict[str, Any] = {}

    def play(self, advance: Callable[[], None]) -> None:
        """Store a scripted player's answers."""
        for question in self.due:
            text = scripted_answer(self.benchmark, self.model, question)
            append_answer(self.folder, self._answer(question, Request(b""), [Completion(text)], 0, 0, {}))
            advance()

    async def ask(self, running: ModelSpec, key: str | None, budget: Budget, advance: Callable[[], None]) -> None:
        """`running` is the model with the endpoint that it has now."""
        client, due = ChatClient(running, key), iter(self.due)
        try:
            await asyncio.gather(*(self._work(due, client, budget, advance) for _ in range(self.model.concurrency)))
        finally:
            self.save_outcome()
            await client.close()

    def save_outcome(self) -> None:
        update_meta(self.folder, stopped=self.stopped, failures=self.failures)

    async def _work(self, due: Iterator[Question], client: ChatClient, budget: Budget, advance: Callable) -> None:
        while not self.stopped and (question := next(due, None)):
            try:
                await self._ask_one(question, client, budget)
            except ChatError as error:
                self._note_failure(question, error)
                if self.stopped:
                    client.stopped.set()
                    return
            else:
                self.failures.pop(question.id, None)
                self._has_answered, self._outages = True, 0
            advance()

    def _note_failure(self, question: Question, error: ChatError) -> None:
        if isinstance(error, RefusedError | TransientError):
            self.failures[question.id] = str(error)
        self._outages += isinstance(error, TransientError)
        self._refusals += isinstance(error, RefusedError)
        if self.stopped:
            return
        if isinstance(error, UnusableError):
            self.stopped = str(error)
        elif self._outages >= OUTAGE_QUESTIONS:
            self.stopped = f"{self._outages} questions in a row failed every try: {error}"
        elif self._refusals >= HOPELESS_REFUSALS and not self._has_answered:
            self.stopped = f"the first {self._refusals} requests were all refused: {error}"

    def _is_passing_blank(self, answer: Answer) -> bool:
        """A blank that a limit or a filter caused would come again, at the same price."""
        lasting = (answer.truncated or answer.filtered) and not self.benchmark.redraws_blanks
        return not answer.answer.strip() and not lasting

    def _wants_again(self, question: Question, answer: Answer) -> bool:
        if not answer.answer.strip():
            return self._is_passing_blank(answer)
        return _is_degenerate(answer.answer) or self.benchmark.wants_again(question, answer.answer)

    async def _ask_one(self, question: Question, client: ChatClient, budget: Budget) -> None:
        """A refused parameter costs nothing, and only the endpoint knows which ones its model takes."""
        while True:
            adapted = dict(self._adapted)
            try:
                return await self._draw(question, client, budget, adapted)
            except ParameterError as error:
                self._adapted |= _way_round(self.model, error.parameter)
                if self._adapted == adapted:
                    raise

    async def _draw(self, question: Question, client: ChatClient, budget: Budget, adapted: dict[str, Any]) -> None:
        try:
            request = await asyncio.to_thread(build_request, question, self.model.model_copy(update=adapted))
        except (InputError, OSError) as error:
            raise RefusedError(str(error)) from error
        draws: list[Completion] = []
        tries, elapsed_s, folder = 0, 0.0, self.folder / UNFINISHED_FOLDER

        def pay_for(draw: Completion) -> None:
            budget.charge(self.model, draw.usage, cut_off=draw.finish_reason == "length")
            draws.append(draw)

        try:
            for _ in range(self.model.max_attempts):
                await budget.reserve(self.model)
                try:
                    started = time.perf_counter()
                    completion, draw_tries = await client.complete(request.body, wasted=pay_for)
                    pay_for(completion)
                finally:
                    budget.release(self.model)
                tries, elapsed_s = tries + draw_tries, elapsed_s + time.perf_counter() - started
                reply = Answer(question.id, question.task, completion.text, finish_reason=completion.finish_reason)
                reply.response = completion.response
                if not self._wants_again(question, as_graded(reply, self.benchmark)):
                    break
            folder = self.folder
        finally:
            if draws:
                folder.mkdir(exist_ok=True)
                append_answer(folder, self._answer(question, request, draws, tries, elapsed_s, adapted))

    def _answer(
        self, question: Question, request: Request, draws: list[Completion], tries: int, elapsed_s: float, adapted: dict
    ) -> Answer:
        *discarded, kept = draws
        answer = Answer(
            id=question.id,
            task=question.task,
            answer=kept.text,
            sample_index=question.indexes.get("sample_index"),
            question_index=question.indexes.get("question_index"),
            protocol_sha256=request_hash(question, self.model),
            finish_reason=kept.finish_reason,
            usage=kept.usage,
            elapsed_seconds=round(elapsed_s, 4),
            attempt=tries,
            video_sha256=request.video_sha256,
            lossy_fallback=request.lossy_fallback,
            response=kept.response,
            timestamp=now(),
            host=kept.host,
            cost_usd=known_sum(cost_usd(draw.usage, self.model) for draw in draws),
            discarded_usage=[draw.usage for draw in discarded],
            indexes=dict(question.indexes),
            adapted=adapted,
            max_tokens=self.model.max_tokens,
        )
        return as_graded(answer, self.benchmark)


def scripted_answer(benchmark: Benchmark, model: ModelSpec, question: Question) -> str:
    try:
        return benchmark.scripted_answer(model.name, question, model.extra_body.get("seed", 0))
    except NotImplementedError:
        raise InputError(f"{benchmark.name} has no scripted player {model.name}") from None


def require_players(benchmark: Benchmark, models: Sequence[ModelSpec], question: Question) -> None:
    for model in models:
        if model.kind == "scripted":
            scripted_answer(benchmark, model, question)


def _way_round(model: ModelSpec, refused: str) -> dict[str, Any]:
    """The settings to send instead, if any."""
    if refused == model.max_tokens_key:
        return {"max_tokens_key": "max_completion_tokens" if refused == "max_tokens" else "max_tokens"}
    if refused == "temperature" and model.drop_refused_temperature and model.temperature is not None:
        return {"temperature": None}
    return {}


def _is_degenerate(text: str) -> bool:
    """One character over and over."""
    return len(text) >= DEGENERATE_LENGTH and len(set(text)) == 1
