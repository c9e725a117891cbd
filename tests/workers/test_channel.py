import pickle
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from vrbench.workers.child import Channel


def test_messages_of_any_size_arrive_whole_and_in_order():
    sender, receiver = (Channel(end.detach()) for end in socket.socketpair())
    messages = [bytes([index]) * size for index, size in enumerate((0, 5, 65_500, 3, 70_000, 3_000_000, 1))]
    with ThreadPoolExecutor(1) as thread:
        for message in messages:
            thread.submit(sender.send_bytes, pickle.dumps(message))
        assert [receiver.recv() for _ in messages] == messages


@pytest.mark.parametrize("sent", [b"", b"\x09", *(size.to_bytes(8, "little") + b"cut" for size in (9, 1 << 20))])
def test_a_sender_that_ends_mid_message_is_an_end_of_file(sent):
    ours, theirs = socket.socketpair()
    with theirs:
        theirs.sendall(sent)
    with pytest.raises(EOFError):
        Channel(ours.detach()).recv()
