"""The reward server and its client, on loopback."""

import base64
import gzip
import io
import json
import multiprocessing
import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import asdict
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import av
import numpy as np
import psutil
import pytest
import torch
from PIL import Image

from tests.support.reward_server import reward_server
from tests.support.videos import encode
from vrbench import InputError, Reward, generate_levels
from vrbench.client import CONTENT_TYPE, Client, RequestError, ServerError
from vrbench.games.filming import picture, solution_clip, write_png
from vrbench.games.registry import play
from vrbench.jobs import serve
from vrbench.jobs.config import Config
from vrbench.levels.state_file import write_level
from vrbench.render.look import Look
from vrbench.render.skins import find_skin
from vrbench.training.level_ids import LevelSource
from vrbench.training.server import batcher, lent_memory, levels

TOKEN = "s3cret-t0ken"


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("VRBENCH_TOKEN", raising=False)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Two levels, and of each a clip that solves it and one that stops halfway."""
    root, clips, ids = tmp_path_factory.mktemp("served") / "dataset", [], []
    for number, level in enumerate(generate_levels("maze", "easy", 2)):
        game, name = play(level), f"maze/plain/easy/states/easy_{number}.json"
        skin = find_skin(game.skin_spec, "plain")
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write_level(level, root / name)
        write_png(root / f"maze/plain/easy/images/easy_{number}.png", picture(game, skin))
        solving = solution_clip(game, skin, Look((160, 128), frames=33, hold=2)).permute(0, 2, 3, 1).numpy()
        clips += [solving, solving[np.arange(33).clip(max=15)]]
        ids += [name, name]
    frames = np.ascontiguousarray(np.stack(clips))
    states = [(root / name).read_text() for name in ids]
    expected = in_process(frames, [root / name for name in ids])
    assert [verdict.solved for verdict in expected.verdicts] == [True, False, True, False]
    return SimpleNamespace(root=root, frames=frames, ids=ids, states=states, rewards=expected.reward.tolist())


@pytest.fixture(scope="module")
def url(data):
    with reward_server(data.root) as url:
        yield url


def in_process(frames, levels, **more):
    return Reward(preset="train")(torch.from_numpy(frames), levels, layout="BTHWC", **more)


def connect(url):
    return closing(HTTPConnection(urlsplit(url).netloc, timeout=30))


def post(url, path, body, kind=CONTENT_TYPE, **headers):
    with connect(url) as connection:
        connection.request("POST", path, body, {"Content-Type": kind} | headers)
        response = connection.getresponse()
        return response.status, json.load(response)


@contextmanager
def announced(url, length):
    """A request whose body is never sent."""
    with connect(url) as connection:
        connection.request("POST", "/reward", headers={"Content-Type": CONTENT_TYPE, "Content-Length": str(length)})
        yield connection


def await_requests(url, count):
    while Client(url).health()["requests"] != count:
        time.sleep(0.01)


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def compute(url, **fields):
    body = json.dumps({"prompt": ["go"], "image": None} | fields, default=lambda raw: base64.b64encode(raw).decode())
    return post(url, "/compute", body, "application/json")


def mp4(path, frames):
    encode(path, torch.from_numpy(frames).permute(0, 3, 1, 2))
    return path


@pytest.mark.parametrize("shared_memory", [True, False])
def test_rewards_terms_and_verdicts_are_those_in_process(data, url, shared_memory):
    expected = in_process(data.frames, [data.root / name for name in data.ids])
    client = Client(url, shared_memory=shared_memory)
    rewards, verdicts = result = client(data.frames, data.ids)
    assert rewards.dtype == np.float32 and rewards.tolist() == data.rewards
    assert {name: term.tolist() for name, term in result.terms.items()} == {
        name: term.tolist() for name, term in expected.terms.items()
    }
    assert json.dumps(verdicts, default=vars) == json.dumps([asdict(verdict) for verdict in expected.verdicts])
    assert len(client._idle) == shared_memory
    assert pickle.loads(pickle.dumps(result)).terms.keys() == result.terms.keys()
    strided = [np.asfortranarray(clip) for clip in data.frames[:2]]
    assert client(strided, data.ids[0]).reward.tolist() == data.rewards[:2]


def test_a_state_serves_with_a_picture_or_with_the_first_frame(data, url):
    expected = in_process(data.frames, [LevelSource().get(state) for state in data.states]).reward.tolist()
    client, firsts = Client(url), data.frames[:, 0]
    assert client(data.frames, data.states).reward.tolist() == expected
    assert client(data.frames, list(map(json.loads, data.states)), pictures=firsts).reward.tolist() == expected
    assert client(data.frames, data.states, pictures=list(map(png, firsts))).reward.tolist() == expected
    planes = torch.from_numpy(firsts).permute(0, 3, 1, 2)
    assert client(data.frames, data.states, pictures=planes).reward.tolist() == expected
    assert not client(data.frames[:1], data.states[0], pictures=firsts[2]).verdicts[0].solved


def test_a_first_frame_is_not_taken_on_trust_as_a_picture_is(data, url):
    client, clip, other = Client(url), data.frames[:1], data.states[2]
    assert "wrong_level" in client(clip, other).verdicts[0].doubts
    noise = np.random.default_rng(0).integers(256, size=(1, 1, 128, 128, 3), dtype=np.uint8).repeat(5, 1)
    assert "wrong_level" not in client(noise, other, pictures=noise[0, 0]).verdicts[0].doubts
    rewards, (verdict,) = client(noise, other)
    assert rewards[0] < 0 and verdict.doubts == ["wrong_level"]


def test_the_client_lends_nothing_to_another_user(data, url, monkeypatch):
    """Anyone can learn the socket's name, and take it on a machine where the server is not."""
    sent, user = [], os.geteuid()
    monkeypatch.setattr(socket, "send_fds", lambda *arguments: sent.append(arguments))
    monkeypatch.setattr(os, "geteuid", lambda: user + 1)
    assert Client(url)(data.frames[:1], data.ids[0]).reward.tolist() == data.rewards[:1] and not sent


def test_a_client_uploads_to_a_server_that_never_knows_its_memory(data, url, monkeypatch):
    """As behind a balancer, where the server that answers is not the one that borrowed."""
    known = lent_memory.LentMemory.__getitem__
    monkeypatch.setattr(lent_memory.LentMemory, "__getitem__", lambda self, handle: known(self, "another's"))
    assert Client(url, timeout=20)(data.frames[:1], data.ids[0]).reward.tolist() == data.rewards[:1]


def test_the_client_warns_of_levels_out_of_order(data, url):
    with pytest.warns(UserWarning) as warned:
        Client(url)(data.frames, data.ids[::-1])
    assert any(warning.filename == __file__ and "another level" in str(warning.message) for warning in warned)


def test_videos_are_judged_as_their_frames(data, url, tmp_path):
    path = mp4(tmp_path / "a.mp4", data.frames[0])
    with av.open(path) as container:
        decoded = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
    (expected,) = in_process(decoded[None], data.root / data.ids[0]).reward.tolist()
    result = Client(url)([path, data.frames[1], path.read_bytes()], data.ids[0])
    assert result.verdicts[0].solved and result.reward.tolist() == [expected, data.rewards[1], expected]
    assert post(url, f"/reward?level={data.ids[0]}", path.read_bytes(), "video/mp4")[1]["rewards"] == [expected]
    for damaged in (path.read_bytes()[:900], b"#EXTM3U\n#EXTINF:1,\n" + bytes(path)):
        with pytest.raises(RequestError, match="clip 1: the video: it is not a video"):
            Client(url)([data.frames[0], damaged], data.ids[0])


@pytest.mark.slow
def test_a_huge_hanging_or_crashing_video_costs_only_its_request(data, tmp_path):
    good, bomb = mp4(tmp_path / "a.mp4", data.frames[0]), mp4(tmp_path / "b.mp4", np.zeros((60, 256, 256, 3), np.uint8))
    before = set(psutil.Process().children())
    with reward_server(data.root, memory_gb=0.02, decode_s=4) as url, ThreadPoolExecutor() as pool:
        client = Client(url)
        with pytest.raises(RequestError, match="decoded, it is over the limit"):
            client([bomb], data.ids[0])
        (decoder,) = set(psutil.Process().children()) - before
        decoder.suspend()
        hanging = pool.submit(client, [good], data.ids[0])
        assert client(data.frames[:1], data.ids[0]).verdicts[0].solved
        with pytest.raises(RequestError, match="it took over 4 s"):
            hanging.result()
        assert client([good], data.ids[0]).verdicts[0].solved
        (decoder,) = set(psutil.Process().children()) - before
        decoder.suspend()
        crashing = pool.submit(client, [good], data.ids[0])
        await_requests(url, 1)
        time.sleep(0.2)
        decoder.kill()
        with pytest.raises(RequestError, match="it crashed"):
            crashing.result()
    assert set(psutil.Process().children()) <= before


def test_flow_factory_finds_a_level_by_metadata_or_by_picture(data, url):
    video = [list(map(png, clip)) for clip in data.frames[1:3]]
    metadata = [json.dumps({"level": name}) for name in data.ids[1:3]]
    assert compute(url, video=video, metadata=metadata)[1]["rewards"] == data.rewards[1:3]
    assert compute(url, video=video, condition_images=None)[1]["rewards"] == data.rewards[1:3]
    shown = torch.from_numpy(data.frames[1:3, 0]).permute(0, 3, 1, 2)
    expected = in_process(data.frames[1:3], [data.root / name for name in data.ids[1:3]], pictures=shown)
    assert compute(url, video=video, condition_images=[clip[:1] for clip in video])[1]["rewards"] == (
        expected.reward.tolist()
    )
    blank, huge = png(np.zeros((64, 64, 3), np.uint8)), png(np.zeros((16, 5000), np.uint8))
    for fields, cause in [
        ({"video": [[blank]]}, "its picture is of none"),
        ({"video": None}, "needs `video`"),
        ({"video": [["not base64!"]]}, "video.0.0"),
        ({"video": [[huge]]}, "over the limit of 4096"),
        ({"video": [[blank]], "condition_images": [[huge]]}, "16 to 4096"),
        ({"video": [[blank, video[0][0]]]}, "size changes at frame 1"),
        ({"video": [[blank]], "metadata": ["[1]"]}, "JSON object"),
        ({"video": video, "metadata": metadata[:1]}, "1 entries for 2"),
    ]:
        status, answer = compute(url, **fields)
        assert status == 400 and cause in answer["error"]


def test_requests_share_batches_and_one_that_fails_spares_the_others(data, url, monkeypatch):
    judge, sizes, gathered = batcher.Batcher._judge, [], threading.Event()

    def held(self, batch):
        sizes.append(len(batch))
        gathered.wait(30)
        if any(len(clip.frames) == 2 for clip in batch):
            raise RuntimeError("a fault in the referee")
        return judge(self, batch)

    monkeypatch.setattr(batcher.Batcher, "_judge", held)
    client = Client(url)
    with ThreadPoolExecutor(6) as pool:
        good = [pool.submit(client, data.frames[row : row + 1], data.ids[row]) for row in range(4)]
        fatal = pool.submit(client, data.frames[:1, :2], data.ids[0])
        with pytest.raises(RequestError, match="clip 1: the state: game_type"):
            client(data.frames[:2], [data.ids[0], {}])
        await_requests(url, 5)
        time.sleep(0.5)
        gathered.set()
        assert [one.result().reward.item() for one in good] == data.rewards
        with pytest.raises(ServerError, match="RuntimeError"):
            fatal.result()
    assert max(sizes) > 1


def test_costly_states_wait_for_each_other_and_hold_up_no_other_level(data, url, monkeypatch):
    build, building, go_on = levels.ServerLevels._build, [], threading.Event()

    def held(self, key, level, *more):
        if not isinstance(level, Path):
            building.append(key)
            go_on.wait(30)
        return build(self, key, level, *more)

    monkeypatch.setattr(levels, "CHEAP_PIXELS", 0)
    monkeypatch.setattr(levels.ServerLevels, "_build", held)
    with ThreadPoolExecutor(5) as pool:
        costly = [pool.submit(Client(url), data.frames[:1], data.states[0] + " " * count) for count in range(1, 6)]
        await_requests(url, 5)
        assert Client(url)(data.frames, data.ids).reward.tolist() == data.rewards
        assert len(building) == 1
        go_on.set()
        assert all(one.result().verdicts[0].solved for one in costly)


def test_no_file_outside_the_dataset_is_read(data, url):
    outside, states = data.root.parent / "states/outside.json", data.root / "linked/states"
    for folder in (outside.parent, states, states.parent / "images"):
        folder.mkdir(parents=True)
    outside.write_text(data.states[0])
    (outside.parent / "a.png").write_bytes(png(data.frames[0, 0]))
    (states / "out.json").symlink_to(outside)
    (states / "in.json").symlink_to(data.root / data.ids[0])
    (states / "pictured.json").write_text(data.states[0])
    (states.parent / "images/pictured.png").symlink_to(outside.parent / "a.png")
    (data.root / "door").symlink_to(outside.parent)
    names = "../states/outside.json", str(outside), "linked/states/out.json", "door/outside.json"
    for name in (*names, "linked/states/pictured.json", "a\0.json", "a" * 500 + ".json", "\ud800.json", ""):
        with pytest.raises(RequestError) as refusal:
            Client(url)(data.frames[:1], name)
        assert str(data.root) not in str(refusal.value)
    assert Client(url)(data.frames[:1], "linked/states/in.json").verdicts[0].solved


def framed(clips, data=b"", **header):
    text = json.dumps({"version": 1, "levels": ["a.json"], "clips": clips} | header).encode()
    return len(text).to_bytes(4, "little") + text + data


def entry(*shape, level=0, offset=0):
    return {"frames": {"offset": offset, "shape": shape}, "level": level}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "header's length"),
        (pickle.dumps(np.zeros(3)), 400, "header's length"),
        (b"\2\0\0\0[]", 400, "the header"),
        (framed([]), 400, "no clips"),
        (framed([entry(1)], version=2), 400, "version"),
        (framed([entry(1)] * 257, bytes(257)), 400, "at most 256"),
        (framed([entry(9999, 4096, 4096, 3)]), 400, "need more than"),
        (framed([entry(1, 16, 16, 3)] * 2, bytes(768)), 400, "need more than"),
        (framed([entry(1, 16, 16, 3, offset=1)], bytes(768)), 400, "ends at byte"),
        (framed([entry(1, 3, 16, 16)], bytes(768)), 400, "not THWC"),
        (framed([entry(1, 8, 8, 3)], bytes(192)), 400, "16 to 4096"),
        (framed([entry(1, -16, -16, 3)], bytes(768)), 400, "shape"),
        (framed([entry(1, level=1)], bytes(1)), 400, "names level 1"),
        (framed([entry(1)], memory="unknown"), 410, "shared memory"),
        (framed([], more=[0] * 1_000_001), 413, "JSON values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_request_is_refused(url, body, status, cause):
    got, answer = post(url, "/reward", body)
    assert got == status and cause in answer["error"]


def test_costly_requests_are_refused_unread(data, url):
    with announced(url, 1 << 40) as connection:
        assert connection.getresponse().status == 413
    assert post(url, "/reward", iter([b"chunked"]))[0] == 411
    assert post(url, "/compute", gzip.compress(b"{}"), "application/json", **{"Content-Encoding": "gzip"})[0] == 415
    giant = json.loads(data.states[0])
    giant["render"] |= {"image_width": 32768, "image_height": 32768}
    with pytest.raises(RequestError, match="4096 px a side"):
        Client(url)(data.frames[:1], giant)


def test_only_sealed_anonymous_memory_is_borrowed(url, tmp_path):
    (tmp_path / "file").write_bytes(bytes(4096))
    with (tmp_path / "file").open("r+b") as regular, os.fdopen(os.memfd_create("unsealed"), "r+b") as unsealed:
        unsealed.truncate(4096)
        for files in ([regular.fileno()], [unsealed.fileno()], []):
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
                link.connect(f"\0vrbench-{Client(url).health()['shared_memory']}")
                socket.send_fds(link, [b"+"], files)
                assert link.recv(64) == b""


def test_a_web_page_cannot_use_a_server_with_no_token(url):
    assert post(url, "/compute", "{}", "application/json", Host="localhost:1")[0] == 400
    for headers in ({"Host": "page.example"}, {"Host": "127.0.0.1.page.example"}, {"Origin": "null"}):
        assert post(url, "/compute", "{}", "application/json", **headers)[0] == 403
    for kind in ("text/plain", "multipart/form-data", "text/plain; application/json"):
        assert post(url, "/compute", "{}", kind)[0] == post(url, "/reward", "{}", kind)[0] == 415


def test_a_token_is_required_and_never_shown(data, monkeypatch, caplog):
    caplog.set_level("DEBUG")
    with reward_server(data.root, token=TOKEN) as url:
        for wrong in (None, TOKEN[:-1], TOKEN + "x", TOKEN + "\nx"):
            with pytest.raises(RequestError, match="token") as refusal:
                Client(url, wrong, shared_memory=False)(data.frames, data.ids)
            assert TOKEN[:-1] not in str(refusal.value)
        assert Client(url, TOKEN)(data.frames, data.ids).reward.tolist() == data.rewards
        password = "Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode()
        for given, status in [(password, 400), ("Basic !", 401), ("Bearer é", 401)]:
            assert post(url, "/compute", "{}", "application/json", Authorization=given, Host="node1")[0] == status
        with connect(url) as connection:
            connection.request("GET", "/health")
            connection.getresponse().read()
            connection.send(f"GET /health HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\0\r\n\r\n".encode())
            assert b" 400 " in connection.sock.recv(100)
        monkeypatch.setenv("VRBENCH_TOKEN", TOKEN)
        assert (client := Client(url))(data.frames[:1], data.ids[0]).verdicts[0].solved
    assert TOKEN not in f"{caplog.text} {client!r} {Client(url, TOKEN)!r} {pickle.dumps(client)} {Config()}"


def test_the_client_follows_no_redirect_and_uses_no_proxy(monkeypatch):
    paths = []

    class Redirecting(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(307)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Redirecting) as server:
        monkeypatch.setenv("http_proxy", url := f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("no_proxy", raising=False)
        threading.Thread(target=server.handle_request).start()
        with pytest.raises(ServerError, match="307"):
            Client(url, TOKEN, timeout=5).health()
    assert paths == ["/health"]


@pytest.mark.slow
@pytest.mark.parametrize("limits", [{"requests": 4}, {"memory_gb": 0.02}])
def test_overload_is_told_and_passes_when_slow_uploads_are_dropped(data, limits):
    with reward_server(data.root, upload_grace_s=2.5, **limits) as url:
        size = int(0.02 * 2**30) // 4
        with announced(url, size) as slow, announced(url, size), announced(url, size), announced(url, size):
            await_requests(url, 4)
            with announced(url, size) as connection:
                response = connection.getresponse()
            assert (response.status, response.getheader("Retry-After")) == (503, "1")
            assert Client(url, shared_memory=False)(data.frames[:1], data.ids[0]).verdicts[0].solved
            assert slow.getresponse().status == 408


@pytest.mark.slow
@pytest.mark.parametrize("shared_memory", [True, False])
def test_a_client_rides_out_a_restart_and_splits_for_the_new_limit(data, shared_memory):
    with reward_server(data.root) as url:
        client = Client(url, shared_memory=shared_memory)
        client(data.frames, data.ids)
    with pytest.raises(ServerError, match=r"gave up after timeout=0.3 s: the server does not answer"):
        Client(url, timeout=0.3)(data.frames, data.ids)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(Client(url, shared_memory=shared_memory), data.frames, data.ids)
        time.sleep(0.2)
        with reward_server(data.root, port=urlsplit(url).port, memory_gb=0.02):
            assert client(data.frames, data.ids).reward.tolist() == waiting.result().reward.tolist() == data.rewards
            with pytest.raises(RequestError, match=r"clip 3: level 'none.json'"):
                client(data.frames, [*data.ids[:3], "none.json"])
            with pytest.raises(RequestError, match="over the limit"):
                client([np.concatenate(data.frames)], data.ids[0])


def test_a_client_is_safe_in_forks_and_pickles(data, url):
    client, fork = Client(url), multiprocessing.get_context("fork")
    client(data.frames, data.ids)
    (lent,), answers = client._idle, fork.Queue()
    before = lent.memory.copy()
    child = fork.Process(target=lambda: answers.put(client(data.frames[::-1], data.ids[::-1]).reward.tolist()))
    child.start()
    assert answers.get(timeout=60) == data.rewards[::-1] and np.array_equal(lent.memory, before)
    child.join()
    assert pickle.loads(pickle.dumps(client))(data.frames, data.ids).reward.tolist() == data.rewards


def test_the_client_refuses_wrong_arguments(data, url):
    for frames, names, cause in [
        (data.frames / 255, "a", "must be uint8"),
        (data.frames.transpose(0, 1, 4, 2, 3), "a", r"\[T, H, W, 3\]"),
        (data.frames[0], "a", "single clip in a list"),
        ([], "a", "no clips"),
        ([data.root / "none.mp4"], "a", "No such file"),
        (data.frames, ["a", "b"], "2 levels for 4 clips"),
        (data.frames, 3, "an id or a state"),
    ]:
        with pytest.raises(RequestError, match=cause):
            Client(url)(frames, names)
    for bad in ("127.0.0.1:1", f"http://me:{TOKEN}@127.0.0.1", "http://127.0.0.1:x", "file:///a"):
        with pytest.raises(RequestError, match="url must be like") as refusal:
            Client(bad)
        assert TOKEN not in str(refusal.value)


def test_the_client_needs_only_numpy(data, url):
    program = f"""
import sys, numpy
before = set(sys.modules)
from vrbench.client import Client
assert not Client({url!r})(numpy.zeros((1, 2, 32, 32, 3), "uint8"), {data.ids[0]!r}).verdicts[0].solved
print(*sorted(name for name in set(sys.modules) - before if name.split(".")[0] not in sys.stdlib_module_names))
"""
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert [name for name in imported if not name.startswith("numpy")] == ["vrbench", "vrbench.client"]


def test_bad_settings_are_refused_before_serving(url, tmp_path):
    for settings, cause in [
        ({"host": "0.0.0.0"}, "needs a token: set VRBENCH_TOKEN"),
        ({"port": urlsplit(url).port}, "Address already in use"),
        ({"port": 70000}, "port=70000"),
        ({"memory_gb": 0}, "memory_gb=0"),
        ({"dataset": str(tmp_path / "none")}, "no such folder"),
    ]:
        with pytest.raises(InputError, match=cause):
            serve.run(Config(job="serve", **settings))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_job_prints_its_port_and_ends_on_a_signal(data, number, monkeypatch):
    def use_then_signal(line):
        try:
            return Client(re.search(r"http://127.0.0.1:[1-9]\d*$", line)[0])(data.frames, data.states)
        finally:
            os.kill(os.getpid(), number)

    with ThreadPoolExecutor() as pool:
        used = []
        monkeypatch.setattr(serve, "say", lambda line: used.append(pool.submit(use_then_signal, line)))
        serve.run(Config(job="serve", port=0, device="cpu", workers=torch.get_num_threads()))
    assert used[0].result().verdicts[0].solved
