"""A reader can follow the README and each tutorial from the top, and sees what the page shows."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.chat_server import ChatServer
from vrbench import run

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
FENCE = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
READERS_ENDPOINT = "http://127.0.0.1:8000/v1"


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    """Runs a page's blocks in order in an empty folder, and returns all that they printed.

    A `text` block is an excerpt of what the block before it printed, and a comment after `print` is its output.
    A Python block that starts with a file's name is saved as that file.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setattr(sys, "path", [*sys.path])

    def command(line):
        program, *arguments = shlex.split(line, comments=True)
        assert program in ("vrbench", "./vr")
        if arguments != ["test"]:
            monkeypatch.setattr(sys, "argv", ["vrbench", *arguments])
            run.main()

    def follow(page, endpoint=None):
        text = (ROOT / page).read_text(encoding="utf-8")
        names, printed, everything = {}, [], []
        for language, body in FENCE.findall(text):
            if READERS_ENDPOINT in body:
                body = body.replace(READERS_ENDPOINT, endpoint)
            shown = lines_of(body) if language == "text" else re.findall(r"print\(.*\)  # (.*)", body)
            if language == "sh":
                for line in body.splitlines():
                    command(line)
            elif saved := re.match(r"# (\w+\.py)\n", body):
                Path(saved[1]).write_text(body, encoding="utf-8")
            elif language == "python":
                exec(compile(body, page, "exec"), names)
            if language != "text":
                printed = lines_of(capsys.readouterr().out)
                everything += printed
            assert [line for line in printed if line in shown] == shown, "\n".join(printed)
        return "\n".join(everything)

    return follow


def test_the_readme_completes_the_four_tasks(follow):
    shutil.copytree(ROOT / "docs/examples", "docs/examples")
    printed = follow("README.md")
    assert "Not solved: it went through the wall" in printed
    assert re.search(r"^mine 0\.000 .* 4/4 covered$", printed, re.MULTILINE)
    assert "perfect on puzzles: 4/4 answered" in printed
    assert all(Path("runs", name, "report/index.html").is_file() for name in ("maze_hard", "one", "mine", "plans"))


def test_judge_one_video(follow):
    follow("docs/tutorials/judge-one-video.md")
    assert Path("verdict/reading.png").is_file() and Path("verdict/evidence/easy_0001.mp4.png").is_file()


def test_benchmark_a_model(follow):
    follow("docs/tutorials/benchmark-a-model.md")
    assert len(Path("results/results.jsonl").read_text().splitlines()) == 4


def test_train_with_the_reward(follow):
    assert "jumps to the goal" in follow("docs/tutorials/train-with-the-reward.md")


def test_examine_a_language_model(follow):
    with ChatServer(lambda body: '{"path": ["up"]}') as server:
        printed = follow("docs/tutorials/examine-a-language-model.md", server.url)
    assert [request["model"] for request in server.requests] == ["my-model"] * 3
    leaderboard = printed.rpartition("plans/report/index.html")[2]
    assert all(model in leaderboard for model in ("perfect", "random", "my-model"))
