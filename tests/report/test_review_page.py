import csv
import json
import shlex
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.report.test_site import HOSTILE, write_run
from tests.support.browser import browser, open_site, page  # noqa: F401
from tests.support.checkpoints import checkpoint
from tests.support.scored_runs import video_run
from vrbench import run as command
from vrbench.jobs import compare, review
from vrbench.jobs.config import Config
from vrbench.questions.vladbench.tasks import SCORED_TASKS
from vrbench.records.run_folder import ResultsWriter, read_results, read_summary, write_summary
from vrbench.report.site.build import build_site
from vrbench.scoring.row_keys import video_digest

# ruff: noqa: F811


@pytest.fixture
def site(tmp_path):
    """Of six videos the first two are solved, and the referee is unsure of the second, third and fourth."""
    run = write_run(tmp_path, {"model": 2}, levels=6)
    results, summary = read_results(run), read_summary(run)
    with ResultsWriter(run) as writer:
        for number, result in enumerate(results):
            content, unsure = f"{video_digest(tmp_path / 'videos' / result.video)}-{number}", number in (1, 2, 3)
            writer.add(replace(result, key=f"{number}" * 32, content=content, unsure=unsure, doubts=["grey"] * unsure))
    write_summary(run, summary)
    return build_site([run], run / "report")


def press(page, key, *, then):
    page.keyboard.press(key)
    expect(page.locator(".viewer .position")).to_have_text(then)
    expect(page.locator(".review-state")).to_be_visible()


def saved(page, folder):
    """The file, and the command that the page shows."""
    with page.expect_download() as download:
        page.get_by_role("button", name="Save corrections").click()
    download.value.save_as(file := folder / download.value.suggested_filename)
    return file, page.locator(".review-saving code").inner_text()


@pytest.mark.slow
def test_a_correction_made_in_the_page_changes_every_figure(page, site, tmp_path, monkeypatch):
    run, rows = tmp_path / "run", (tmp_path / "run/results.jsonl").read_bytes()
    open_site(page, site)
    expect(page.locator(".board .score")).to_contain_text("33")
    open_site(page, site, at="#Review")
    page.get_by_role("link", name="Start reviewing").click()
    expect(page.locator(".viewer")).to_contain_text("has no colour")
    page.get_by_label("Note").fill(HOSTILE)
    press(page, "Enter", then="1 of 3")
    press(page, "x", then="2 of 3")
    press(page, "u", then="1 of 3")
    expect(page.locator(".review-state")).to_have_text("Not reviewed.")
    press(page, "c", then="2 of 3")
    page.get_by_label("Note").fill(HOSTILE)
    press(page, "Enter", then="2 of 3")
    press(page, "x", then="3 of 3")
    press(page, "x", then="3 of 3")
    expect(page.locator(".review-state")).to_contain_text("Overruled: solved")

    open_site(page, site, at="#Review")
    expect(page.locator(".review-pending tbody tr")).to_have_count(3)
    expect(page.locator(".review-pending")).to_contain_text(HOSTILE)
    file, shown = saved(page, tmp_path)
    assert str(tmp_path) not in file.read_text() + shown
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", shlex.split(shown))
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    command.main()

    summary = read_summary(run)
    assert summary["means"]["solved"] == pytest.approx(4 / 6) and summary["review"]["unsure"]["overruled"] == 2
    assert (run / "results.jsonl").read_bytes() == rows
    compare.run(Config(runs=["run"], out="tables", formats="csv"))
    exported = list(csv.DictReader((tmp_path / "tables/results.csv").read_text().splitlines()))
    third = [exported[2][name] for name in ("solved", "referee_solved", "decided_by", "review_note")]
    assert third == ["True", "False", "person", HOSTILE]
    open_site(page, site)
    expect(page.locator(".board .score")).to_contain_text("67")
    open_site(page, site, at="#Review")
    expect(page.locator(".review-agreement")).to_contain_text("1 of 3 (33%)")
    expect(page.locator(".review-saving")).to_contain_text("No decisions to apply")


@pytest.mark.slow
def test_a_fault_is_named_at_its_frame_and_the_decision_withdrawn(page, site, tmp_path):
    def apply():
        file, _ = saved(page, tmp_path)
        review.run(Config(file=str(file), out=str(tmp_path / "run")))
        open_site(page, site, at="#Videos?open=first")
        return json.loads(file.read_bytes())["corrections"]

    open_site(page, site, at="#Videos?open=first&frame=5")
    page.get_by_label("Fault, at this frame").select_option("jump")
    page.get_by_label("Fault, at this frame").focus()
    press(page, "x", then="2 of 6")
    assert [(each["solved"], each["fault"], each["frame"]) for each in apply()] == [(False, "jump", 5)]
    expect(page.locator(".review-part")).to_contain_text("The referee said solved")
    expect(page.locator(".review-state")).to_have_text("Overruled: failed, jump, by a person.")
    press(page, "u", then="1 of 6")
    apply()
    expect(page.locator(".review-state")).to_have_text("Not reviewed.")
    assert "review" not in read_summary(tmp_path / "run")


@pytest.mark.slow
def test_on_a_phone_the_buttons_are_in_view_and_the_filter_is_in_the_address(page, site):
    page.set_viewport_size({"width": 390, "height": 660})
    open_site(page, site, at="#Review")
    page.get_by_label("Verdict").select_option(label="All")
    page.reload()
    page.get_by_role("link", name="Start reviewing").click()
    expect(page.locator(".viewer .position")).to_have_text("1 of 6")
    for name in ("Confirm", "Overrule", "Undo"):
        expect(page.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)


@pytest.mark.slow
def test_corrections_reach_pairs_pass_at_k_and_training_in_a_site_that_keeps_its_settings(page, tmp_path):
    rows = [row for step in (500, 1000) for row in checkpoint(f"lora/step_{step}", "00 00 00 00 11")]
    rows = [replace(row, key=f"{number:02d}" * 16, content=f"{number}-0") for number, row in enumerate(rows)]
    run, table, file = video_run(tmp_path / "run", rows), tmp_path / "table.json", tmp_path / "saved.json"
    table.write_text(json.dumps({"title": "From a paper", "models": {"old": dict.fromkeys(SCORED_TASKS, 50)}}))
    index = build_site([run], tmp_path / "site", imports=[table], videos_url="clips")
    table.unlink()
    decided = [
        {"video": row.video, "content": row.content, "solved": True, "at": "2025-01-01T10:00:00Z"} for row in rows
    ]
    file.write_text(json.dumps({"format_version": 1, "kind": "corrections", "corrections": decided[10:13]}))
    for _ in range(2):
        review.run(Config(file=str(file), runs=[str(run)], out=str(index.parent)))

    assert json.loads((index.parent / ".vrbench-site.json").read_bytes())["videos_url"] == "clips/"
    open_site(page, index, at="#VLADBench")
    expect(page.locator("#vladbench-tables h3")).to_have_text("From a paper")
    open_site(page, index, at="#Comparisons")
    expect(page.locator("#pairs tbody td").first).to_have_text("+30")
    expect(page.locator("#pass-at-k tbody tr").first.locator("td")).to_contain_text(["50%", "60%"])
    open_site(page, index, at="#Training")
    expect(page.locator(".curve-table tbody td:first-of-type a")).to_have_text(["20%", "50%"])
    expect(page.locator("#training-changes .fixed tbody tr")).to_have_text(["maze/plain/easy_00010 of 22 of 2"])
    expect(page.locator("#training .method")).to_contain_text("A person reviewed 3 verdicts")
