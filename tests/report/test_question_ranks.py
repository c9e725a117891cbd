"""Scores are ranked only on the same questions, and the pages say what is priced, imported or undeclared."""

import json
import shutil
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from tests.questions.test_physvista_job import root  # noqa: F401
from tests.report.test_question_pages import published, put_questions, save, texts
from tests.support.browser import browser, open_site, page  # noqa: F401
from tests.support.chat_server import ChatServer, Reply
from tests.support.vladbench_folder import write_dataset
from vrbench.errors import InputError
from vrbench.jobs import generate, report, tables
from vrbench.jobs.config import Config
from vrbench.report.site.build import build_site
from vrbench.report.statistics import paired

# ruff: noqa: F811

COLOURS = """() => Object.fromEntries([...document.querySelectorAll('th:has(.q-dot)')]
    .map((th) => [th.childNodes[1].textContent, th.firstChild.style.background]))"""


def scripted(name):
    return {"kind": "scripted", "name": name}


@pytest.mark.slow
def test_a_priced_run_shows_its_cost_and_an_undeclared_convention(page, tmp_path, capsys):
    write_dataset(tmp_path / "data", samples=1)
    out, usage = tmp_path / "run", {"prompt_tokens": 1000, "completion_tokens": 100}
    with ChatServer(lambda body: Reply(text="yes", usage=usage)) as server:
        model = {"name": "gemma431", "endpoint": server.url, "prompt_price": 2, "completion_price": 10}
        options = {"registry": str(save(tmp_path / "models.json", {"gemma431": {"label": "gemma431", "lab": "Acme"}}))}
        paths = {"dataset": str(tmp_path / "data"), "out": str(out)}
        put_questions(Config(benchmark="vladbench", model=model, options=options, **paths))
    usd = 0.003 * json.loads((out / "gemma431/scores.json").read_text())["counts"]["answered"]
    assert f"These answers: ${usd:.4f} at your prices (not a bill)," in capsys.readouterr().out
    open_site(page, index := build_site([out], tmp_path / "site"), at="#VLADBench%20cost")
    assert texts(page, "#vladbench-costs td")[::2] == [f"${usd:.3g}priced", "$3.00"]
    assert texts(page, "#vladbench-frontier .q-lead") == ["On the frontier, cheapest first: gemma431."]
    assert float(page.locator("[data-usd]").first.get_attribute("data-usd")) == pytest.approx(74 * 2e-6)
    open_site(page, index, embed="vladbench-leaderboard")
    assert f"${usd:.3g}priced" in texts(page, "td")
    for site in (index, build_site([], tmp_path / "alone", imports=[out / "gemma431/scores.json"])):
        open_site(page, site, embed="vladbench-readings")
        assert texts(page, "td")[0] == "undeclared"
    tables.run(Config(out=str(out)))
    (row,) = pq.read_table(out / "tables/models.parquet").to_pylist()
    assert (row["cost_usd"], row["cost_basis"]) == (pytest.approx(usd), "priced")
    assert f"{usd:.2f} (priced)" in (out / "tables/README.md").read_text()


@pytest.mark.slow
def test_a_physvista_run_of_one_task_wins_no_stage(page, root, tmp_path):
    config = Config(benchmark="physvista", dataset=str(root), model=scripted("random"), out=str(tmp_path / "all"))
    put_questions(config)
    put_questions(replace(config, model=scripted("perfect"), tasks="Spatial", out=str(tmp_path / "one")))
    open_site(page, build_site([tmp_path / "one", tmp_path / "all"], tmp_path / "site"), at="#PhysVista")
    assert not texts(page, ".q-standings .q-best, .q-mean .q-best")
    assert texts(page, ".q-mean .q-apart") == ["100.0"] and texts(page, ".q-tasks .q-best")[-1] == "100.0"
    assert page.inner_text("#physvista-shared .q-lead").startswith("All on the same 3 questions.")
    imports = [tmp_path / "one/perfect/scores.json"]
    open_site(page, build_site([tmp_path / "all"], tmp_path / "site", imports=imports), embed="physvista-shared")
    assert "1 whole task, 3 questions" in page.inner_text(".q-lead") and "no answers" in texts(page, "td")


@pytest.mark.slow
def test_puzzle_plans_are_ranked_on_the_same_levels_and_paired_on_shared_ones(page, tmp_path, capsys):
    generate.run(Config(game="maze", difficulty="easy", count=3, out=str(tmp_path / "levels")))
    out = tmp_path / "run"
    config = Config(benchmark="puzzles", dataset=str(tmp_path / "levels"), out=str(out))
    put_questions(replace(config, model=scripted("perfect")))
    shutil.copytree(out / "perfect", tmp_path / "theirs/perfect")
    answers = next((out / "perfect").glob("maze*.jsonl"), out / "perfect/answers.jsonl")
    answers.write_text("".join(answers.read_text().splitlines(keepends=True)[:2]))
    (out / "perfect/scores.json").unlink()
    with ChatServer(lambda body: Reply(text="No idea.")) as server:
        put_questions(replace(config, model={"name": "lost", "endpoint": server.url}))
    assert "Don't rank these scores: some questions have no answer from perfect." in capsys.readouterr().out
    open_site(
        page, build_site([out], tmp_path / "site", imports=[tmp_path / "theirs/perfect/scores.json"]), at="#Questions"
    )
    assert texts(page, "#puzzle-scores .q-name") == ["lost", "perfect (theirs)imported", "perfect (run)partial"]
    assert not texts(page, "#puzzle-scores .q-best") and "2 of 3" in texts(page, "#puzzle-scores td")
    assert page.inner_text("#puzzle-scores-shared .q-lead").startswith("All on the same 2 levels.")
    page.select_option("[aria-label=Compare]", "with lost")
    page.reload()
    page.wait_for_selector("body[data-ready]")
    low = 100 * paired([1, 1], [0, 1], [0, 0], [0, 1]).low
    row = texts(page, "#puzzle-scores-shared [data-model='perfect (run)'] .number")
    assert row == ["100.0", "0.0", "2 levels", "+100.0", f"{low:+.1f} to +100.0"]
    assert "no whole task" in texts(page, "#puzzle-scores-shared [data-model='perfect (theirs)'] td")


@pytest.mark.slow
def test_sixteen_imports_need_no_run_and_have_one_colour_each_on_a_phone(page, tmp_path):
    scores = {f"m{index}": published(20 + 4 * index, 1 + index, "flat") for index in range(16)}
    registry = {f"m{index}": {"label": f"Model {index}", "color": "#7a7a7a"} for index in range(3)}
    del scores["m15"]["grid_task_scores"]
    imports = [str(save(tmp_path / "scores.json", scores)), str(save(tmp_path / "models.json", registry))]
    report.run(Config(imports=imports, out=str(tmp_path / "site")))
    page.set_viewport_size({"width": 390, "height": 800})
    seen = []
    for name in ("VLADBench", "VLADBench%20cost", "VLADBench%20caveats"):
        open_site(page, tmp_path / "site/index.html", at=f"#{name}")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        seen.append(page.evaluate(COLOURS))
    assert seen[0] == seen[1] == seen[2] and len(set(seen[0].values())) == 16
    assert page.evaluate("['m0', 'Model 0'].map((name) => vrbench.colour(name))") == ["#7a7a7a"] * 2
    open_site(page, tmp_path / "site/index.html", at="#VLADBench%20cost?boxes=grid")
    assert "neither drawn nor on the frontier: m15." in page.inner_text("#vladbench-frontier")
    assert page.locator("#vladbench-frontier .scroll").evaluate("table => table.scrollWidth <= table.clientWidth")
    with pytest.raises(InputError, match="no runs were given"):
        report.run(Config(out=str(tmp_path / "site")))
