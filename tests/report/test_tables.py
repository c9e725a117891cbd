import io
from dataclasses import replace

import pytest
from rich.console import Console

from vrbench.records.results import VideoResult
from vrbench.report.tables import print_results, summarise

GOOD = VideoResult("a/1.mp4", "a", game="pathfinder", difficulty="hard", pr=1.0, sr=1.0, sd=0.04, em=1.0, mf=0.9)
POOR = replace(GOOD, difficulty="medium", pr=0.5, sr=0.0, sd=None, em=0.0, mf=0.7)
BROKEN = VideoResult("b/1.mp4", "b", status="error", error="no frames")
MISSING = VideoResult(None, "a", game="maze", skin="1", difficulty="easy", level="easy_0002", status="missing")
RESULTS = [GOOD, POOR, BROKEN, MISSING]


def printed(results, unscored_as_zero=True):
    file = io.StringIO()
    print_results(
        Console(file=file, width=80), results, tracker="ncc", protocol="paper", unscored_as_zero=unscored_as_zero
    )
    return file.getvalue()


@pytest.mark.parametrize(("unscored_as_zero", "videos"), [(True, 4), (False, 2)])
def test_means(unscored_as_zero, videos):
    summary = summarise(RESULTS, unscored_as_zero=unscored_as_zero)
    assert summary["counts"] == {"scored": 2, "unreadable": 1, "missing": 1}
    assert summary["means"] == pytest.approx(
        {"pr": 1.5 / videos, "sr": 1 / videos, "sd": 0.04, "em": 1 / videos, "mf": 0.8}
    )
    assert [row["difficulty"] for row in summary["by_difficulty"]] == ["easy", "medium", "hard", None]
    assert summary["by_model"][1]["means"]["sr"] == (0 if unscored_as_zero else None)


def test_no_results_have_no_means():
    assert set(summarise([], unscored_as_zero=True)["means"].values()) == {None}
    assert "Tracker ncc, protocol paper" in printed([])


def test_table_has_totals_and_lists_unscored_videos():
    text = printed(RESULTS)
    assert "all 2/3 0.500 0.333 0.040 0.333 0.800" in " ".join(text.split())
    assert "count as 0 in PR, SR, EM" in text
    assert "b/1.mp4: no frames" in text
    assert "a/maze/1/easy_0002" in text
    assert "left out of the means" in printed(RESULTS, unscored_as_zero=False)


def test_long_names_fit_80_columns_and_lose_nothing():
    text = printed([replace(POOR, model="Z" * 90, sd=123.0)] * 1000)
    assert max(map(len, text.splitlines())) <= 80
    assert text.count("Z") == 90
    assert "pathfinder medium 1000/1000 0.500 0.000 123.000 0.000 0.700" in " ".join(text.split())


def test_long_lists_end_with_a_count():
    text = printed([BROKEN] * 23)
    assert text.count("no frames") == 20
    assert "and 3 more" in text


def test_names_stay_text():
    text = printed([replace(BROKEN, model="[/b]:x:", video="\x1b[2J\udce9", error="[red]bad")])
    assert "[/b]:x:" in text
    assert r"\x1b[2J\udce9: [red]bad" in text
