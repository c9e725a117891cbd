"""The Questions page in Chromium: boxes, verdicts in words, and addresses."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser, open_site, page  # noqa: F401
from tests.support.chat_server import ChatServer, Reply
from tests.support.vladbench_folder import write_dataset
from vrbench.jobs import ask, generate
from vrbench.jobs.config import Config
from vrbench.records.answers import Mark
from vrbench.records.ask_folder import each_mark, write_marks
from vrbench.report.site.build import build_site
from vrbench.report.site.private_paths import PrivatePaths
from vrbench.report.site.questions.words import failure_cause, plan_verdict, publishable

# ruff: noqa: F811

TASK = "VRU_Recognition"
# The frame is 64 by 48, and the reference is [8, 6, 32, 24]. Each of these is [16, 6, 32, 24] in its own convention.
BOXES = {"pixels": "[16, 6, 32, 24]", "grid": "[250, 125, 500, 500]", "grid_yx": "[125, 250, 500, 500]"}
SECRET = "sk-0123456789abcdefghij"


def put_questions(reply, names, out, **settings):
    """In a thread, as Playwright holds this one's event loop. A run with unanswered questions ends in an exit."""
    with ChatServer(reply) as server, ThreadPoolExecutor() as pool:
        model = {"name": ",".join(names), "endpoint": server.url, "max_attempts": 1}
        pool.submit(ask.run, Config(model=model, out=str(out), report=False, **settings)).exception()
    assert (out / "summary.json").is_file()
    return out


@pytest.fixture(scope="module")
def boxes(tmp_path_factory):
    """A run of 26 questions, with its site beside it."""
    folder = tmp_path_factory.mktemp("boxes")
    write_dataset(folder / "data", [TASK], samples=13)
    registry = folder / "registry.json"
    registry.write_text(json.dumps({name: {"label": name, "box_convention": name} for name in BOXES}))
    settings = {"dataset": str(folder / "data"), "tasks": TASK, "options": {"registry": str(registry)}}
    run = put_questions(lambda body: BOXES[body["model"]], BOXES, folder / "run", benchmark="vladbench", **settings)
    build_site([run], folder / "site")
    return folder


@pytest.fixture(scope="module")
def plans(tmp_path_factory):
    """Sixteen models on one maze: the site, and the length of the shortest plan."""
    folder = tmp_path_factory.mktemp("plans")
    generate.run(Config(game="maze", difficulty="easy", count=1, out=str(folder / "levels")))
    settings = {"benchmark": "puzzles", "dataset": str(folder / "levels")}
    best = next(each_mark(put_questions(lambda body: "?", ["probe"], folder / "probe", **settings) / "probe")).reference
    back = {"up": "down", "down": "up", "left": "right", "right": "left"}[best[0]]
    walks = {"detour": [best[0], back, *best], "short": best[:1], "wall": [best[0]] * 99, "word": [best[0], "jump"]}
    replies = {name: json.dumps({"path": plan}) for name, plan in walks.items()}
    replies |= {"mute": "I can't.", "cut": Reply(text="Let me think", finish_reason="length")}
    replies |= {"refused": Reply(400, text=f"Flagged by moderation for {SECRET} in {folder}/levels/a.png")}
    replies |= {"locked": Reply(401, text="Who are you?")}
    replies |= {
        f"a_lab_with_a_very_long_name_and_its_quantised_model_{number}": json.dumps({"path": best})
        for number in range(8)
    }
    run = put_questions(lambda body: replies[body["model"]], replies, folder / "run", **settings)
    for name, flag in {"detour": "several_plans", "short": "from_reasoning"}.items():
        [mark] = each_mark(run / name)
        mark.detail[flag] = True
        write_marks(run / name, [mark])
    return build_site([run], folder / "site"), len(best)


def drawn(page, holder):
    """Each outline on the first picture, as x1, y1, x2, y2 in the frame's pixels."""
    picture = page.locator(f"{holder} .q-picture").first
    picture.locator(".q-outline").first.wait_for()
    frame = picture.locator("img").bounding_box()
    assert frame["width"] / frame["height"] == pytest.approx(64 / 48, abs=0.01)
    found = []
    for outline in picture.locator(".q-outline").all():
        box, scale = outline.bounding_box(), 64 / frame["width"]
        x, y = (box["x"] - frame["x"]) * scale, (box["y"] - frame["y"]) * scale
        found.append([round(each) for each in (x, y, x + box["width"] * scale - 1, y + box["height"] * scale - 1)])
    return found


def verdicts(page):
    names, said = (page.locator(f".q-answer header {part}").all_text_contents() for part in ("strong", "span"))
    return dict(zip(names, said, strict=True))


@pytest.mark.slow
def test_a_box_is_drawn_where_its_convention_puts_it(page, boxes):
    open_site(page, boxes / "site/index.html", at="#Questions")
    assert page.locator("td.q-right").count() == 75
    page.click(".q-link")
    assert drawn(page, ".q-open") == [[8, 6, 32, 24]] + [[16, 6, 32, 24]] * 3
    assert drawn(page, ".q-answer:last-child") == [[8, 6, 32, 24], [16, 6, 32, 24]]
    assert verdicts(page)["pixels"] == f"IoU {17 / 25:.2f} read as pixels"
    assert verdicts(page)["grid"] == "IoU 0.68 read on the 0–1000 grid; 0.00 read as pixels"
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    page.select_option("[aria-label='Read boxes']", "pixels")
    expect(page.locator("td.q-right")).to_have_count(25)
    page.click(".q-link")
    expect(page.get_by_text("This box lies outside the frame.")).to_have_count(2)


@pytest.mark.slow
def test_one_click_loads_a_remote_frame_under_every_box(browser, boxes, tmp_path):
    frame, fetched = next((boxes / "data").rglob("*.png")), []
    shutil.copy(frame, tmp_path / "frame.png")

    class Frames(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            fetched.append(self.path)

    run = shutil.copytree(boxes / "run", tmp_path / "run")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Frames, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        for name in BOXES:
            marks = list(each_mark(run / name))
            marks[0].frames = [f"http://127.0.0.1:{server.server_port}/frame.png"]
            write_marks(run / name, marks)
        with browser.new_page() as online:
            open_site(online, build_site([run], tmp_path / "site"), embed="questions")
            online.click(".q-link")
            button = online.get_by_text("Load 1 frame from 127.0.0.1")
            button.wait_for()
            assert not fetched and not online.locator("dialog img").count()
            button.click()
            assert drawn(online, ".q-answer:last-child") == [[8, 6, 32, 24], [16, 6, 32, 24]]
        server.shutdown()
    assert set(fetched) == {"/frame.png"}


@pytest.mark.slow
def test_an_address_reopens_the_view_and_back_closes_a_question(page, boxes):
    open_site(page, boxes / "site/index.html", at="#Questions")
    page.select_option("[aria-label=Model]", "grid")
    page.focus("[aria-label=Show]")
    page.select_option("[aria-label=Show]", "full")
    expect(page.locator("[aria-label=Show]")).to_be_focused()
    page.fill("[type=search]", "KITE")
    page.wait_for_url("**search=KITE*")
    page.click(".q-pager >> text=Next")
    expect(page.locator(".q-pager output")).to_have_text("26–26 of 26")
    page.click(".q-link")
    last = page.inner_text("#question-title")
    for url in page.url, page.locator("dialog .embed-link").evaluate("link => link.href"):
        page.goto("about:blank")
        page.goto(url)
        expect(page.locator("#question-title")).to_have_text(last)
        assert list(verdicts(page)) == ["grid"]
        page.click("dialog >> text=Close")
        expect(page.locator(".q-link")).to_be_focused()
        assert [page.input_value(each) for each in ("[aria-label=Show]", "[type=search]")] == ["full", "KITE"]
        assert "page=2" in page.url and "open=" not in page.url
    page.click(".q-link")
    page.click("dialog >> text=Previous")
    expect(page.locator(".q-title")).to_contain_text("25 of 26")
    page.go_back()
    expect(page.locator(".q-link").nth(24)).to_be_focused()
    assert not page.locator("dialog").count()
    page.go_forward()
    expect(page.locator(".q-title")).to_contain_text("25 of 26")


def test_an_address_that_the_report_lacks_says_so(page, boxes):
    open_site(page, boxes / "site/index.html", at="#Questions?task=Fog&open=<b>&page=99&show=constructor")
    assert page.inner_text("#questions .notice") == "This report has no task named Fog, and no question named <b>."
    assert page.inner_text(".q-pager output") == "26–26 of 26"


@pytest.mark.slow
def test_verdicts_and_causes_are_in_words(page, plans):
    index, shortest = plans
    open_site(page, index, embed="questions")
    page.click(".q-link")
    page.wait_for_selector(".q-answer")
    said = verdicts(page)
    assert said["detour"] == f"Wins in {shortest + 2} moves; the shortest has {shortest}"
    assert said["short"] == f"Stops short after 1 move; the shortest has {shortest}"
    assert said["wall"].endswith("runs into a wall or off the board")
    assert (said["mute"], said["cut"]) == ("No plan found", "Cut off at the token limit")
    assert said["refused"] == "The provider's moderation refused the request"
    assert said["locked"] == "Not answered: the model was stopped"
    remarks = " ".join(page.locator(".q-remark").all_text_contents())
    assert all(each in remarks for each in ("several plans", "its reasoning was graded", "HTTP 401: Who are you?"))
    published = "".join(path.read_text() for path in (index.parent / "data").glob("questions*.js"))
    assert SECRET not in published and str(index.parents[1]) not in published


def test_a_folder_of_the_first_release_has_verdicts(page, tmp_path):
    run = shutil.copytree(Path(__file__).parents[1] / "released/0.1.0/asked", tmp_path / "run")
    shortest = len(next(each_mark(run / "perfect")).reference)
    open_site(page, build_site([run], tmp_path / "site"), embed="questions")
    expect(page.locator(".q-cell").first).to_have_text(f"Wins in {shortest} moves; the shortest has {shortest}")


@pytest.mark.slow
def test_flags_are_filters(page, plans):
    shows = {"several-plans": "detour", "reasoning": "short", "cut-off": "cut", "failed": "refused"}
    open_site(page, plans[0], at="#Questions")
    for show, flagged in shows.items():
        page.select_option("[aria-label=Show]", show)
        for model, rows in (flagged, 1), ("mute", 0):
            page.select_option("[aria-label=Model]", model)
            expect(page.locator(".q-link")).to_have_count(rows)


@pytest.mark.parametrize("width", [1280, 390])
@pytest.mark.slow
def test_sixteen_models_fit_the_screen(page, plans, width):
    page.set_viewport_size({"width": width, "height": 800})
    open_site(page, plans[0], embed="questions")
    cells = [cell.bounding_box() for cell in page.locator(".q-cell").all()]
    assert len(cells) == 16 and all(cell["width"] > 18 and cell["x"] + cell["width"] <= width for cell in cells)
    page.locator(".q-cell").last.click()
    expect(page.locator(".q-answer").last).to_be_in_viewport()
    assert page.locator("dialog").evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    open_site(page, plans[0], at="#Questions")
    assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize(
    ("game", "credit", "detail", "published", "words"),
    [
        ("trapfield", 0, {"moves_made": 2, "illegal": "up"}, False, "Move 3 (up) runs into a trap or off the board"),
        ("maze", 0, {"moves_made": 0, "illegal": "jump"}, False, "Move 1 (jump) is not a move"),
        ("maze3d", 0, {"moves_made": 1, "illegal": "up"}, False, "Move 2 (up) is not possible there"),
        ("sokoban", 1, {"moves_made": 3}, True, "Wins in 3 moves, then goes on for 1 more; the reference has 2"),
        ("pathfinder", 1, {"step": 0.125}, False, "Wins by a route 12.5% longer than the shortest"),
        ("pathfinder", 0, {"illegal": "K"}, False, "No road leads on to K"),
    ],
)
def test_each_game_has_its_own_words(game, credit, detail, published, words):
    mark = Mark("id", game, "id", "marked", credit, "", [], "", ["up"] * 4, ["up"] * 2, detail=detail)
    assert plan_verdict(mark, published) == words


def test_a_message_loses_what_is_private():
    message = "HTTP 400: Timeout while downloading https://me:pw@frames.test/a.png?sig=abc for org-0123456789abcdef"
    assert failure_cause(message) == "The provider could not fetch a frame"
    cleaned = "HTTP 400: Timeout while downloading https://[hidden]@frames.test/a.png?[hidden] for [hidden]"
    assert publishable(message, PrivatePaths()) == cleaned
    died = "/opt/env/bin/vllm exited with code 1. The end of /data/run/vllm.log:\napi_key=hunter2"
    assert publishable(died, PrivatePaths()) == "vllm exited with code 1"
