import json
import shutil
import subprocess
import sys
import threading
from base64 import b64decode
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import av
import pytest
from huggingface_hub import constants
from PIL import Image

from tests.support.chat_server import ChatServer, Reply, prompt_of
from tests.support.real_model import real_model  # noqa: F401
from vrbench.errors import InputError
from vrbench.jobs import ask, grade
from vrbench.jobs.config import Config
from vrbench.questions.physvista.tasks import TASKS

PERFECT = {"kind": "scripted", "name": "perfect"}
TRUTHS = {"Violation": [["A", "C"], "B", "A, B"], "Score": [1, "3", 4.5], "Order": ["B", [2, 0, 1], "C"]}
SHADES = {"Order": [80, 0, 40], "Prediction": [0, 20], "Comparison": [0, 20, 40, 60, 80, 200, 220]}


def item(task, index):
    fields = {"name": "clips/one.v2.mp4", "source": "WISA-80K", "extract_frames": 5, "frame_select": [4, 0, 2]}
    if task == "Comparison":
        second = {"video2_name": "two.mp4", "video2_source": "cam", "video2_extract_frames": 2}
        fields = {f"video1_{name}": value for name, value in fields.items()} | second
    return fields | {
        "prefix": " Look. ",
        "question": f"{task} {index}?\n",
        "options": "" if task == "Score" else "A. up\nB. down\nC. still",
        "suffix": "Be brief.",
        "options_answer": TRUTHS.get(task, "BBC")[index],
    }


def save(path, items):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(items, indent=1), encoding="utf-8-sig", newline="\r\n")


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "data"
    for start, shades in (("WISA-80K/frames/one.v2", range(0, 100, 20)), ("cam/frames/two", (200, 220))):
        (root / start).parent.mkdir(parents=True)
        for index, shade in enumerate(shades):
            Image.new("RGB", (32, 32), (shade,) * 3).save(root / f"{start}_{index:04d}.jpg")
    names = {"Camera": "CAMERA.JSON", "Critique": "deep/er/violation_critique.json", "Scale": "scale/test.json"}
    for task in TASKS:
        save(root / names.get(task, f"qa/{task.lower()}.json"), [item(task, index) for index in range(3)])
    return root


def run(root, model, **settings):
    out = root.parent / "out"
    settings = {"dataset": str(root)} | settings
    ask.run(Config(job="ask", benchmark="physvista", out=str(out), model=model, **settings))
    return scores_in(out)


def scores_in(out):
    scores = json.loads(next(out.glob("*/scores.json")).read_text())["scores"]
    return {each.get("task", each["stage"]): each for each in scores["tasks"] + scores["stages"]}


def shades_of(body):
    media = body["messages"][0]["content"][:-1]
    files = [BytesIO(b64decode(part[part["type"]]["url"].partition(",")[2])) for part in media]
    if media[0]["type"] == "image_url":
        return [Image.open(file).getpixel((0, 0))[0] for file in files]
    with av.open(files[0]) as video:
        return [int(frame.to_ndarray(format="rgb24")[0, 0, 0]) for frame in video.decode(video=0)]


def chatty(body):
    task, index = prompt_of(body).split("\n")[1].rstrip("?").split()
    replies = {"Score": ["Score: 2", "Hard to say.", "5/5"], "Violation": ["A and B", "Hmm.", "**A, B**"]}
    return replies.get(task, ["The correct answer is (B)", "A ball falls.", "Based on the frames, C."])[int(index)]


@pytest.mark.parametrize(("transport", "part"), [("ordered_image_urls", "image_url"), ("video_mp4", "video_url")])
def test_from_asking_to_the_table(root, transport, part, capsys):
    with ChatServer(chatty) as server:
        scores = run(root, {"name": "seer", "endpoint": server.url, "transport": transport})
    assert len(server.requests) == 39
    for body in server.requests:
        task = prompt_of(body).split()[1]
        assert body["messages"][0]["content"][0]["type"] == part
        assert shades_of(body) == pytest.approx(SHADES.get(task, [0, 20, 40, 60, 80]), abs=2)
    assert "Look.\nScore 0?\nBe brief." in map(prompt_of, server.requests)
    assert "Look.\nScale 1?\nA. up\nB. down\nC. still\nBe brief." in map(prompt_of, server.requests)
    for stage in ("Perception", "Reasoning", "Assessment"):
        assert (scores[stage]["accuracy"], scores[stage]["unparsed_share"]) == pytest.approx((2 / 3, 1 / 3))
    assert scores["Violation"]["micro_f1"] == 6 / 9
    assert [scores["Score"][name] for name in ("srcc", "plcc", "coverage")] == pytest.approx([1, 1, 2 / 3])
    assert "0.667" in capsys.readouterr().out
    grade.run(Config(job="grade", out=str(root.parent / "out")))
    assert scores_in(root.parent / "out") == scores


def test_no_reference_reaches_a_request(root):
    sent = []
    for truth in ("first secret", "second secret"):
        save(root / "qa/spatial.json", [item("Spatial", 0) | {"options_answer": truth}])
        with ChatServer() as server:
            run(root, {"name": "seer", "id": truth, "endpoint": server.url}, tasks="spatial")
        sent += server.requests
    assert len(sent) == 2 and sent[0] == sent[1] and "secret" not in json.dumps(sent)


def test_unanswered_is_not_wrong_and_only_what_changed_is_asked_again(root):
    with ChatServer(lambda body: Reply(503) if "2?" in prompt_of(body) else "B") as server:
        model = {"name": "seer", "endpoint": server.url, "max_attempts": 1}
        with pytest.raises(InputError, match="partial"):
            run(root, model, tasks="Spatial")
        spatial = scores_in(root.parent / "out")["Spatial"]
        assert (spatial["accuracy"], spatial["answered"], spatial["partial"]) == (1, 2, True)
        server.reply = lambda body: "A"
        root = root.rename(root.with_name("moved"))
        assert run(root, model, tasks="Spatial")["Spatial"]["accuracy"] == 2 / 3 and len(server.requests) == 4
        Image.new("RGB", (32, 32), "red").save(root / "WISA-80K/frames/one.v2_0003.jpg")
        assert run(root, model, tasks="Spatial")["Spatial"]["accuracy"] == 0 and len(server.requests) == 7


def test_a_smaller_dataset_does_not_replace_the_scores(root):
    before = run(root, PERFECT, tasks="Spatial")
    smaller = shutil.copytree(root, root.with_name("smaller"))
    save(smaller / "qa/spatial.json", [item("Spatial", 0)])
    with pytest.raises(InputError, match="would lose 2 of its 3 answers"):
        run(smaller, PERFECT, tasks="Spatial")
    assert scores_in(root.parent / "out") == before


@pytest.mark.parametrize(("on_disk", "written"), [("caf\u00e9", "cafe\u0301"), ("cafe\u0301", "caf\u00e9")])
def test_accents_are_found_however_they_are_stored(root, on_disk, written):
    (root / "WISA-80K").rename(root / on_disk)
    save(root / "qa/spatial.json", [item("Spatial", 0) | {"source": written}])
    assert run(root, PERFECT, tasks="Spatial", report=False)["Spatial"]["accuracy"] == 1


def test_all_faults_are_listed_before_any_request(root):
    (root / "WISA-80K/frames/one.v2_0001.jpg").unlink()
    (root / "cam/frames/two_0001.jpg").unlink()
    (root / "cam/frames/two_0000.jpg").write_text("version https://git-lfs")
    (root / "qa/order.json").unlink()
    (root / "qa/score.json").write_text("[{")
    save(root / "copy/Mechanism.json", [])
    faults = [{"source": "../data/cam"}, {"source": "/cam"}, {"source": "C:\\cam"}, {"name": "a\0.mp4"}]
    faults += [{"options_answer": "E"}, {"options_answer": None}, {"extract_frames": 10**9}, {"question": 3}]
    save(root / "qa/spatial.json", [*(item("Spatial", 0) | fault for fault in faults), "text"])
    with ChatServer() as server, pytest.raises(InputError) as caught:
        run(root, {"name": "seer", "endpoint": server.url}, smoke=True, options={"files": {"scale": "../x.json"}})
    expected = ["one.v2_0001.jpg: missing", "two_0001.jpg: missing", "two_0000.jpg: not a JPEG", "Order: no annotation"]
    expected += ["score.json: can't be read", "Mechanism: several", "Scale: '../x.json' is not a path inside"]
    expected += [f"spatial.json[{index}]" for index in range(9)]
    assert [str(caught.value).count(words) for words in expected] == [1] * len(expected)
    assert not server.requests and not (root.parent / "out").exists()


@pytest.mark.parametrize(
    "settings",
    [{"tasks": "Gravity"}, {"samples": 2}, {"revision": "main"}, {"options": {"parsers": {"Score": "text"}}}],
)
def test_bad_settings_are_named(root, settings):
    with pytest.raises(InputError, match=r"Gravity|samples|revision|parsers\.Score"):
        run(root, PERFECT, **settings)


@pytest.mark.slow
def test_the_command_line_maps_files_and_parsers(root):
    save(root / "mine.json", [item("Spatial", 0) | {"options_answer": ["A", "C"]}])
    out = root.parent / "out"
    words = ["job=ask", "benchmark=physvista", f"dataset={root}", f"out={out}", "model=perfect"]
    words += ["+options.files.Spatial=mine.json", "+options.parsers.Spatial=labels"]
    subprocess.run([sys.executable, "-m", "vrbench.run", *words], check=True)
    scores = scores_in(out)
    figures = [each[name] for each in scores.values() for name in ("accuracy", "micro_f1", "srcc") if name in each]
    assert figures == pytest.approx([1] * 16) and scores["Spatial"]["questions"] == 1


class Hub(BaseHTTPRequestHandler):
    """Serves `server.root` at any commit. Its main branch is at `server.main`."""

    def do_GET(self):
        root, path = self.server.root, self.path.partition("?")[0]
        files = {file.relative_to(root).as_posix(): file.read_bytes() for file in root.rglob("*") if file.is_file()}
        revision, _, name = path.split("/PhysVista/")[1].partition("/")[2].partition("/")
        commit = self.server.main if revision == "main" else revision
        if "/resolve/" in path:
            data = files[name]
        elif "/tree/" in path:
            tree = [{"type": "file", "path": n, "size": len(d), "oid": sha1(d).hexdigest()} for n, d in files.items()]
            data = json.dumps(tree).encode()
        else:
            data = json.dumps({"id": "x", "sha": commit, "siblings": [{"rfilename": n} for n in files]}).encode()
        self.send_response(200)
        for header in {"Content-Length": len(data), "ETag": sha1(data).hexdigest(), "X-Repo-Commit": commit}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.mark.slow
def test_a_run_from_the_hub_keeps_to_its_commit(root, monkeypatch):
    def commit_of_run(**settings):
        assert run(root, PERFECT, dataset=None, **settings)["Perception"]["accuracy"] == 1
        return json.loads((root.parent / "out/run.json").read_text())["settings"]["commit"]

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.root, hub.main = root, "a" * 40
        threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{hub.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)  # The endpoint is on loopback.
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(root.parent / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        try:
            assert commit_of_run() == "a" * 40
            hub.main = "b" * 40
            assert commit_of_run() == commit_of_run(revision="main") == "a" * 40
            assert commit_of_run(revision="c" * 40) == commit_of_run() == "c" * 40
        finally:
            hub.shutdown()
    grade.run(Config(job="grade", out=str(root.parent / "out")))


def test_a_real_model_answers(root, real_model):  # noqa: F811
    question = {"extract_frames": 2, "prefix": "", "question": "What colour is the picture?", "options_answer": "B"}
    question |= {"options": "A. yellow\nB. black\nC. red", "suffix": "Answer with the letter."}
    save(root / "qa/prediction.json", [item("Prediction", 0) | question])
    scores = run(root, real_model.model_dump(), tasks="Prediction")
    print(next(root.parent.glob("out/*/marks.jsonl")).read_text())
    assert (scores["Prediction"]["answered"], scores["Prediction"]["unparsed"]) == (1, 0)
