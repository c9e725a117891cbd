"""Asking several models at once."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import zip_longest

from vrbench.errors import InputError
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.asker import Asker
from vrbench.questions.spending import Budget

SERVER_LOG = "vllm.log"


def ask_models(
    askers: Sequence[Asker],
    keys: Mapping[str, str | None],
    open_budget: Callable[[], Budget],
    advance: Callable[[str], None] = lambda model_id: None,
) -> None:
    """Models that vLLM serves take turns, as each fills the GPUs; the others run beside the first of them."""
    by_kind = {
        kind: [asker for asker in askers if asker.due and asker.model.kind == kind]
        for kind in ("scripted", "endpoint", "vllm")
    }
    for asker in by_kind["scripted"]:
        asker.play(partial(advance, asker.model.id))

    async def together(running: list[tuple[Asker, ModelSpec]]) -> None:
        budget = open_budget()
        await asyncio.gather(
            *(asker.ask(model, keys[model.id], budget, partial(advance, model.id)) for asker, model in running)
        )

    for hosted, served in zip_longest([by_kind["endpoint"]], by_kind["vllm"]):
        running = [(asker, asker.model) for asker in hosted or ()]
        with ExitStack() as server:
            if served:
                from vrbench.models.chat.vllm import serve

                with _stopping(served):
                    running.append((served, server.enter_context(serve(served.model, served.folder / SERVER_LOG))))
            asyncio.run(together(running))
            if served:
                with _stopping(served):
                    server.close()


@contextmanager
def _stopping(asker: Asker) -> Iterator[None]:
    """A server that fails to start, or is found dead at the end, stops its own model and no other."""
    try:
        yield
    except InputError as error:
        asker.stopped = str(error)
        asker.save_outcome()
