"""The question pages in Chromium, on runs made through a loopback server."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace
from random import Random

import pytest

from tests.questions.test_physvista_job import chatty, root  # noqa: F401
from tests.support.browser import browser, open_site, page  # noqa: F401
from tests.support.chat_server import ChatServer, Reply, prompt_of
from tests.support.vladbench_folder import annotation_path, right_answer, write_dataset
from vrbench.errors import InputError
from vrbench.jobs import ask, generate
from vrbench.jobs.config import Config
from vrbench.questions.vladbench import score_task
from vrbench.questions.vladbench.aggregate import total
from vrbench.questions.vladbench.cost import Prices, TokenRule, video_cost
from vrbench.questions.vladbench.tasks import BOX_TASKS, SCORED_TASKS, TASKS
from vrbench.report.site.build import build_site
from vrbench.report.site.questions.score_files import ModelScores, VladScores
from vrbench.report.site.questions.vladbench import board

# ruff: noqa: F811

HTML = '</script><img src=x onerror="window.ran=1"><b>bold</b>' + " and so on" * 60 + " THE END"
LABEL = "<a href='x'>Grid</a> %{y}"
WHAT_IF_TASKS = ["VRU_Recognition", "Sign_Lane_Relation", "Lane_Change_Relation", "Risk_Prediction", "Light"]
RULES = {
    "flat": {"kind": "flat", "tokens_per_frame": 70},
    "area": {"kind": "area", "tokens_per_pixel": 0.001},
    "pair": {"kind": "pair", "tokens_per_pixel": 0.002},
    "patch": {"kind": "patch", "patch_px": 28, "multiplier": 1.5},
}


def said(model, prompt):
    """`grid` is right but for one reference, in its own units. `mixed` is sometimes wrong or off-format."""
    if model == "grid":
        return "red" if "mauve" in prompt else right_answer(prompt)
    if "mauve" in prompt:
        return HTML
    right = "[8, 6, 32, 24]" if "kite" in prompt else right_answer(prompt)
    return Random(prompt).choice([right, right, "no", "['True', 'False']"])


def reply(body):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "cost": 0.02 if body["model"] == "grid" else 0.001}
    return Reply(text=said(body["model"], prompt_of(body)), usage=usage)


def put_questions(config):
    """In a thread, as Playwright holds this one's event loop."""
    with ThreadPoolExecutor() as pool:
        pool.submit(ask.run, replace(config, report=False)).result()


def ask_vladbench(folder, out, names, reword=None, **settings):
    with ChatServer(reply) as server:
        for name in names:
            model, options = {"name": name, "endpoint": server.url}, {"registry": str(folder / "registry.json")}
            options["reword"] = reword
            paths = {"dataset": str(folder / "data"), "out": str(folder / out)}
            put_questions(Config(benchmark="vladbench", model=model, options=options, **paths, **settings))
    return folder / out


def published(score, cost_usd, rule):
    prices = {"prompt_price": 2e-6, "completion_price": 7e-6, "cache_write_price": 3e-6, "output_tokens_per_query": 33}
    return {
        "tasks": {name: {"score": score, "questions_scored": TASKS[name].questions} for name in SCORED_TASKS},
        "grid_task_scores": dict.fromkeys(BOX_TASKS, score),
        "cost_usd": cost_usd,
        "video_cost": {"rule": RULES[rule], **prices},
    }


def save(path, value):
    path.write_text(json.dumps(value, indent=1), encoding="utf-8-sig", newline="\r\n")
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vladbench")
    write_dataset(folder / "data", samples=2)
    for name in WHAT_IF_TASKS:
        samples = json.loads((path := annotation_path(folder / "data", name)).read_text())
        for place, sample in enumerate(samples):
            sample["questions"] = [f"{sample['questions'][index % 2]} ({place}.{index})" for index in range(6)]
            sample["reference"] *= 3
        if name == "Light":
            samples[0]["questions"][0] += " Or mauve?"
            samples[0]["reference"][0] = "mauve"
        save(path, samples)
    save(folder / "registry.json", {"grid": {"label": LABEL, "lab": "Acme", "size_rank": 2, "box_convention": "grid"}})
    ask_vladbench(folder, "whole", ["grid", "mixed"])
    ask_vladbench(folder, "smoke", ["late"], smoke=True, tasks="Light,Weather")
    others = {"flat": (20, 0.01), "area": (90, 0.5), "pair": (99, 0.001), "patch": (30, 50)}
    registry = {"patch": {"label": "patch", "lab": "Acme", "size_rank": 1}}
    registry["pair"] = {"label": "pair", "featured": False, "not_featured_reason": "Made up."}
    scores = {rule: published(*figures, rule) for rule, figures in others.items()}
    imports = [save(folder / "published.json", scores), save(folder / "models.json", registry)]
    build_site([folder / "whole", folder / "smoke"], folder / "site", imports=imports)
    return folder


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def stored(folder, model):
    return json.loads((folder / "whole" / model / "scores.json").read_text())["scores"]


@pytest.mark.slow
def test_standings_leave_out_partial_and_unfeatured_models(page, folder):
    open_site(page, folder / "site/index.html", at="#VLADBench")
    ranked = texts(page, "#vladbench-leaderboard tbody th")
    assert len(ranked) == 5 and ranked[0] == "areaimported" and ranked[3].startswith(LABEL)
    assert texts(page, "#vladbench-leaderboard h3")[0] == "The published 11,193 questions"
    assert texts(page, "#vladbench-leaderboard tbody td:first-child") == ["1", "2", "3", "1", "2"]
    notes = " ".join(texts(page, ".q-notes li"))
    assert "late is not ranked: a partial run" in notes and "pair is not featured: Made up." in notes
    assert texts(page, "#vladbench-matrix thead b") == ["patch", "area", "flat", "pair", LABEL, "mixed"]
    rows = texts(page, "#vladbench-matrix tbody tr:not(.q-section) th")
    assert (len(rows), rows.count("MEAN"), rows[3], rows[-1]) == (39, 10, "MEAN", "TOTAL")
    for reading, value in stored(folder, "grid")["total"].items():
        page.select_option("#vladbench-matrix select", reading)
        assert texts(page, ".q-total td")[4] == f"{value:.1f}"
    assert texts(page, ".q-total .q-best") == ["99.0"]
    page.select_option("#vladbench-wheel [aria-label=View]", "tasks")
    page.select_option("#vladbench-wheel [aria-label=Questions]", "1")
    page.wait_for_selector("#vladbench-wheel .legendtext:text-is('mixed')")
    page.wait_for_selector("#vladbench-wheel .barlayer path", state="attached")
    assert LABEL in texts(page, "#vladbench-wheel .legendtext")


@pytest.mark.slow
def test_the_frontier_follows_the_questions_and_the_box_reading(page, folder):
    open_site(page, folder / "site/index.html", embed="vladbench-frontier")
    assert page.inner_text(".q-lead").endswith(": flat, area.")
    page.select_option("[aria-label=Questions]", "1")
    page.select_option("[aria-label='Box reading']", "grid")
    page.reload()
    page.wait_for_selector("body[data-ready]")
    assert page.inner_text(".q-lead").endswith(f": mixed, {LABEL}.")
    best = stored(folder, "grid")["total"]["grid"]
    page.wait_for_function("best => document.querySelector('.js-plotly-plot').data[0].y.at(-1) === best", arg=best)


@pytest.mark.slow
def test_the_calculator_equals_video_cost(page, folder):
    open_site(page, folder / "site/index.html", embed="vladbench-calculator")
    for clip in [(1280, 720, 1, 8), (1921, 1081, 2.5, 7), (33, 17, 0.1, 1)]:
        for name, value in zip(("width", "height", "fps", "frames"), clip, strict=True):
            page.fill(f"[name={name}]", str(value))
        for name, rule in RULES.items():
            shown = [
                float(td.get_attribute("data-usd")) for td in page.locator(f"[data-model={name}] [data-usd]").all()
            ]
            expected = video_cost(TokenRule(**rule), Prices(2e-6, 7e-6, 3e-6), 33, *clip)
            assert shown == pytest.approx(astuple(expected), rel=1e-12)
    page.fill("[name=frames]", "0")
    assert page.inner_text(".notice").startswith("Frames a clip:") and not page.locator("table").count()


@pytest.mark.slow
def test_an_answer_that_holds_html_stays_text(page, folder):
    open_site(page, folder / "site/index.html", embed="questions")
    page.select_option("[aria-label=Task]", label="Light")
    page.select_option("[aria-label=Show]", "No credit for any")
    page.wait_for_selector(".q-pager :text('1–1 of 1')")
    assert texts(page, "td.q-wrong.q-off") == [HTML[:400]] * 2
    page.click(".q-link")
    assert texts(page, ".q-answer pre") == ["red", HTML, HTML]
    page.wait_for_function("document.querySelector('dialog img').naturalWidth === 64")
    assert page.locator("dialog img").count() == 1 and page.evaluate("window.ran") is None


@pytest.mark.slow
def test_remote_frames_wait_for_a_click(page, folder, tmp_path):
    run, url = shutil.copytree(folder / "smoke", tmp_path / "run"), "http://127.0.0.1/frame.png"
    marks = [json.loads(line) for line in (run / "late/marks.jsonl").read_text().splitlines()]
    frames = {"frames": [url, "javascript:alert(1)", "//127.0.0.1/other.png"]}
    (run / "late/marks.jsonl").write_text("".join(json.dumps(mark | frames) + "\n" for mark in marks))
    page.route(url, lambda route: route.fulfill(path=next((folder / "data").rglob("*.png"))))
    open_site(page, build_site([run], tmp_path / "site"), embed="questions")
    page.click(".q-link")
    assert not page.problems and not page.locator("dialog img, dialog a").count()
    page.click("text=Load 1 frame from 127.0.0.1")
    page.wait_for_function("document.querySelector('dialog img').naturalWidth === 64")
    page.problems.remove(url)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "name", "reading"), [("mixed", "mixed", "pixels"), ("grid", LABEL, "grid")])
def test_the_what_if_equals_the_scorer_on_what_is_left(page, folder, model, name, reading):
    open_site(page, folder / "site/index.html", embed="vladbench-what-if")
    page.select_option("[aria-label='Box reading']", reading)
    scores = {k: (v["grid"]["score"], v["questions"]) for k, v in stored(folder, model)["tasks"].items() if v["family"]}
    for task in WHAT_IF_TASKS:
        page.select_option("[aria-label=Task]", label=task.replace("_", " "))
        page.wait_for_selector(f"thead th:text-is('{task.replace('_', ' ')}')")
        page.get_by_role("checkbox").nth(4).check()
        samples = json.loads(annotation_path(folder / "data", task).read_bytes())
        for index in (4, 1) if "Relation" in task else (4,):
            del samples[0]["questions"][index], samples[0]["reference"][index]
        kinds = {True: "sequence", False: "image"}
        prompts = [
            [f"The {kinds[raw[0] == '[']} is from Utopia. {raw.partition(';')[2]}" for raw in sample["questions"]]
            for sample in samples
        ]
        left = score_task(
            task, samples, [[said(model, each) for each in row] for row in prompts], box_convention=reading
        )
        scores[task] = left.score, left.questions_scored
        row = page.locator(".q-what-if tbody tr").filter(has_text=name)
        shown = [float(row.locator(f"[data-{part}]").get_attribute(f"data-{part}")) for part in ("task", "total")]
        assert shown == pytest.approx([left.score, total(scores)], abs=1e-9)


@pytest.mark.slow
def test_references_that_no_model_matched_are_listed_and_dropped(page, folder):
    open_site(page, folder / "site/index.html", at="#VLADBench%20caveats")
    assert texts(page, "#vladbench-references td:nth-child(2)") == ["mauveno model matched"]
    page.click("text=Drop every reference")
    page.wait_for_selector("[data-model=mixed] td:first-of-type:text-is('1')")


@pytest.mark.slow
def test_a_table_from_elsewhere_is_shown_and_not_ranked(page, folder, tmp_path):
    scores = dict.fromkeys(SCORED_TASKS, 99) | {"Light": 43}
    table = save(tmp_path / "paper.json", {"title": LABEL, "models": {"old": scores, "part": {"Light": 1}}})
    open_site(page, build_site([folder / "whole"], tmp_path / "site", imports=[table]), at="#VLADBench")
    assert texts(page, "#vladbench-tables h3") == [LABEL]
    assert texts(page, "#vladbench-tables .q-total td") == [f"{99 - 56 * 200 / 11_193:.1f}", "–"]
    assert len(texts(page, "#vladbench-leaderboard tbody th")) == len(texts(page, "#vladbench-matrix thead b")) == 2
    light = page.locator("#vladbench-distributions tr", has=page.locator("th:text-is('Light')")).locator("td")
    now = sum(stored(folder, model)["tasks"]["Light"]["score"] for model in ("grid", "mixed")) / 2
    assert [light.nth(column).text_content() for column in (1, -1)] == ["22.0", "–"]  # On other questions.
    assert light.nth(4).text_content() == f"{now:.1f}"


@pytest.mark.slow
def test_a_reworded_run_stands_beside_the_original_and_nowhere_else(page, folder, tmp_path):
    words = save(tmp_path / "words.json", {"Weather": {"blue'].": "blue']. Never mauve."}})
    run = ask_vladbench(folder, tmp_path / "again", ["mixed"], reword=str(words), tasks="Weather")
    open_site(page, build_site([folder / "whole", run], tmp_path / "site"), at="#VLADBench%20caveats")
    before = stored(folder, "mixed")["tasks"]["Weather"]["score"]
    assert before and texts(page, "#vladbench-reworded td.number") == [f"{before:.1f}", "0.0", f"{-before:.1f}"]
    assert [model["name"] for model in page.evaluate("vrbench.load('vladbench')")["models"]] == [LABEL, "mixed"]
    cutin = page.locator("#vladbench-saturation tr", has_text="Vehicle Cutin").locator("td").first
    assert cutin.locator(".q-tag").all_text_contents() == ["lopsided", "faulty questions"]
    assert len(texts(page, "#vladbench-saturation td:first-of-type .q-tag")) == 19
    with pytest.raises(InputError, match="another request"):
        ask_vladbench(folder, run, ["mixed"], tasks="Weather")
    with pytest.raises(InputError, match="no question of Weather has 'fog'"):
        ask_vladbench(folder, run, ["mixed"], reword=str(save(words, {"Weather": {"fog": "mist"}})))


def test_a_partial_run_has_the_means_of_the_groups_that_are_whole_without_boxes():
    tasks = {name: {"score": 40, "questions_scored": 1} for name in ("Vehicle_Status", "Lane_Recognition")}
    readings = board([ModelScores("m", "file", VladScores(tasks=tasks))], [])["models"][0]["readings"]
    assert readings["none"]["groups"] == {"Foreground": 40} and not readings["pixels"]["groups"]
    assert readings["none"]["total"] is None


@pytest.mark.slow
def test_physvista_by_stage_from_a_run_and_an_import(page, root, tmp_path):
    with ChatServer(chatty) as server:
        model, out = {"name": "seer", "endpoint": server.url}, tmp_path / "run"
        put_questions(Config(benchmark="physvista", dataset=str(root), model=model, out=str(out)))
    index = build_site([out], tmp_path / "site", imports=[out / "seer/scores.json"])
    open_site(page, index, at="#PhysVista")
    assert "our own reading" in page.inner_text("#physvista h2")
    assert texts(page, ".q-tasks .q-section") == ["Perception", "Reasoning", "Assessment"]
    assert texts(page, ".q-mean .number") == ["66.7"] * 6
    assert texts(page, ".q-standings .q-tag") == ["imported"] and len(texts(page, ".q-standings .q-section")) == 1
    open_site(page, index, embed="questions")
    page.click(".q-link")
    assert page.locator("dialog img").count() == 5


def test_a_puzzle_opens_with_its_plan(page, tmp_path):
    generate.run(Config(game="maze", difficulty="easy", count=1, out=str(tmp_path / "levels")))
    model, out = {"kind": "scripted", "name": "perfect"}, tmp_path / "run"
    put_questions(Config(benchmark="puzzles", dataset=str(tmp_path / "levels"), model=model, out=str(out)))
    open_site(page, build_site([out], tmp_path / "site"), at="#Questions")
    assert texts(page, "#puzzle-scores td") == ["100.0", "100.0", "1 of 1"]
    page.click(".q-link")
    page.wait_for_function("document.querySelector('.q-answer img').naturalWidth > 0")


def test_imported_published_scores_give_the_published_figures(page, shared, folder, tmp_path):
    imports = [shared / "vladbench/published.json", shared / "vladbench/models.json", folder / "whole/grid/scores.json"]
    open_site(page, build_site([folder / "smoke"], tmp_path, imports=imports), embed="vladbench-leaderboard")
    models = {model["name"]: model for model in page.evaluate("vrbench.load('vladbench')")["models"]}
    labels = {name: entry["label"] for name, entry in json.loads(imports[1].read_bytes()).items()} | {"grid": LABEL}
    for name, given in (json.loads(imports[0].read_bytes()) | {"grid": stored(folder, "grid")}).items():
        assert {k: v["total"] for k, v in models[labels[name]]["readings"].items()} == pytest.approx(given["total"])
        if video := given.get("video_cost"):
            hourly = "cost_per_video_hour_usd"
            assert models[labels[name]]["video"][hourly] == pytest.approx(video[hourly])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("{", "not JSON"),
        ("[]", "not a scores.json"),
        ('{"m": 3}', "m: Input should be"),
        ('{"m": {"tasks": {}}}', "no task has a score"),
        ('{"m": {"label": "M", "box_convention": "inches"}}', "box_convention"),
        ('{"m": {"tasks": {"Fog": {"score": 1, "questions_scored": 1}}}}', "Fog"),
        ('{"m": {"tasks": {"Light": {"score": NaN, "questions_scored": 1}}}}', "finite"),
        ('{"m": {"tasks": {"Light": {"score": 1, "questions_scored": 1}}, "total": {"pixels": 9}}}', "tasks give 1"),
        ('{"models": {"m": {"Light": 1}}}', "title: Field required"),
        ('{"title": "T", "models": {"m": {"Light": 101}}}', "Light"),
        ('{"format_version": 2, "id": "m", "scores": {}}', "format_version"),
        ('{"format_version": 1, "id": "m", "scores": {"tasks": 3}}', "not the scores of"),
    ],
)
def test_a_bad_import_is_named(folder, tmp_path, content, cause):
    path = tmp_path / "bad.json"
    if content:
        path.write_text(content)
    with pytest.raises(InputError, match=f"{re.escape(str(path))}.*{cause}"):
        build_site([folder / "smoke"], tmp_path / "site", imports=[path])
