import asyncio

import pytest

from tests.support.chat_server import ChatServer, Reply
from vrbench.models.chat.client import ChatClient
from vrbench.models.chat.failures import TransientError, UnusableError
from vrbench.models.chat.spec import ModelSpec


async def complete(server, key=None):
    client = ChatClient(ModelSpec(id="m", name="m", endpoint=server.url, max_attempts=1), key)
    try:
        return await client.complete(b"{}")
    finally:
        await client.close()


@pytest.mark.parametrize(
    "reply", [Reply(finish_reason=None), Reply(body={"choices": [{}]}), Reply(text="Let me", finish_reason="abort")]
)
def test_a_reply_that_the_server_gave_up_on_is_no_answer(reply):
    with ChatServer(lambda _: reply) as server, pytest.raises(TransientError):
        asyncio.run(complete(server))


@pytest.mark.parametrize("authorization", ["Authorization", "authorization"])
def test_openais_account_settings_go_to_no_other_host(monkeypatch, authorization):
    monkeypatch.setenv("OPENAI_ORG_ID", "private-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private-project")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: private-a\n{authorization}: Bearer private-b")
    with ChatServer() as server:
        asyncio.run(complete(server, "own-key"))
    assert "private" not in str(server.headers[0]) and server.headers[0]["Authorization"] == "Bearer own-key"


def test_a_404_from_an_endpoint_with_no_path_suggests_one():
    with ChatServer(lambda _: Reply(404)) as server:
        with pytest.raises(UnusableError, match=r"scripted failure$"):
            asyncio.run(complete(server))
        server.url = server.url.removesuffix("/v1")
        with pytest.raises(UnusableError, match="end in /v1"):
            asyncio.run(complete(server))
