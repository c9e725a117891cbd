import io
from dataclasses import replace

import pytest
from rich.console import Console

from vrbench.records.results import Fault, VideoResult
from vrbench.report.tables import print_results, summarise

GOOD = VideoResult("a/1.mp4", "a", None, "pathfinder", "1", "hard", "1", pr=1.0, sr=1.0, sd=0.04, em=1.0, mf=0.9)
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


@pytest.mark.parametrize(("unscored_as_zero", "videos"), [(True, 3), (False, 2)])
def test_means(unscored_as_zero, videos):
    summary = summarise(RESULTS, unscored_as_zero=unscored_as_zero)
    assert summary["counts"] == {"scored": 2, "unreadable": 0, "missing": 1} and summary["unpaired"] == 1
    assert summary["means"] == pytest.approx(
        {"pr": 1.5 / videos, "sr": 1 / videos, "sd": 0.04, "em": 1 / videos, "mf": 0.8}
    )
    assert [row["difficulty"] for row in summary["by_difficulty"]] == ["easy", "medium", "hard"]
    unreadable = summarise([replace(BROKEN, level="1")], unscored_as_zero=unscored_as_zero)
    assert unreadable["by_model"][0]["means"]["sr"] == (0 if unscored_as_zero else None)


def test_no_results_have_no_means():
    assert set(summarise([], unscored_as_zero=True)["means"].values()) == {None}
    assert not printed([])


def test_table_has_totals_and_lists_unscored_videos():
    text = printed(RESULTS)
    assert "all 2/3 0.500 0.333 0.040 0.333 0.800 2/3" in " ".join(text.split())
    assert "count as 0 in PR, SR, EM" in text
    assert "b/1.mp4: no frames" in text
    assert "a/maze/1/easy_0002" in text
    assert "left out of the means" in printed(RESULTS, unscored_as_zero=False)


def test_long_names_stay_whole_and_the_rest_fits_80_columns():
    text = printed([replace(POOR, model="Z" * 90, sd=123.0)] * 1000)
    assert max(len(line) for line in text.splitlines() if line != "Z" * 90) <= 80
    assert text.count("Z" * 90) == 2  # in the table, and beside its interval
    assert "pathfinder medium 1000/1000 0.500 0.000 123.000 0.000 0.700" in " ".join(text.split())


def test_long_lists_end_with_a_count():
    text = printed([BROKEN] * 23)
    assert text.count("no frames") == 20
    assert "and 3 more" in text


def test_names_stay_text():
    text = printed([replace(BROKEN, level="1", model="[/b]:x:", video="\x1b[2J\udce9", error="[red]bad")])
    assert "[/b]:x:" in text
    assert r"\x1b[2J\udce9: [red]bad" in text


VERDICT = {"reached_goal": True, "unsure": False, "faults": [], "progress": 1.0}
SOLVED = replace(GOOD, **VERDICT, solved=True, efficiency=0.8)
CHEAT = replace(POOR, solved=False, reached_goal=True, unsure=True, faults=[Fault("jump", 3)], progress=0.2)


def test_the_summary_has_the_verdicts():
    summary = summarise([SOLVED, CHEAT, replace(CHEAT, level="2"), MISSING], unscored_as_zero=True)
    means = {"solved": 0.25, "reached_goal": 0.75, "progress": 0.35, "efficiency": 0.8}
    assert dict([*summary["means"].items()][:4]) == pytest.approx(means)
    assert (summary["unsure"], summary["faults"], summary["by_model"][0]["faults"]) == (2, {"jump": 2}, {"jump": 2})


def test_solved_leads_only_if_the_referee_ran():
    text = printed([replace(result, model="Z" * 90, sd=123.0) for result in (SOLVED, CHEAT)] * 1000)
    assert max(len(line) for line in text.splitlines() if line != "Z" * 90) <= 80
    assert text.count("Z" * 90) == 3
    words = " ".join(printed([SOLVED, CHEAT]).split())
    assert "Scored Solved PR" in words and "all 2/2 0.500 0.750" in words
    assert "a jump 1" in words and "Unsure (1): a/1.mp4" in words
    assert "Solved" not in printed(RESULTS)


def test_the_footer_has_intervals_by_level():
    results = [replace(SOLVED, level=f"hard_{level}", skin=skin) for level in range(10) for skin in "ab"]
    assert "a 1.000 [0.722, 1.000] over 10 levels" in " ".join(printed(results).split())
    assert "a 0.952" in " ".join(printed([*results, MISSING]).split())
    assert "over 10 levels" in printed([*results, MISSING], unscored_as_zero=False)


def test_a_name_is_never_folded():
    name = "Wan2.2-TI2V-5B-lora-maze-checkpoint-12000"
    lines = printed([replace(result, model=name) for result in (SOLVED, CHEAT)]).splitlines()
    assert sum(name in line for line in lines) == 3 and max(map(len, lines)) <= 80
    assert lines[lines.index(name) + 1].split()[:3] == ["pathfinder", "medium", "1/1"]
    assert printed([SOLVED]).splitlines()[3].split()[:3] == ["a", "pathfinder", "hard"]


def test_training_steps_are_in_the_order_of_their_numbers():
    models = ["wan/step_500", "wan/step_1000", "wan/step_20000"]
    summary = summarise([replace(GOOD, model=model) for model in sorted(models)], unscored_as_zero=True)
    assert [row["model"] for row in summary["by_model"]] == models
