import csv
from xml.etree import ElementTree

import pytest
from PIL import Image

from tests.support.scored_runs import video, video_run
from vrbench.errors import InputError
from vrbench.games.registry import load_game
from vrbench.jobs import generate, study
from vrbench.jobs.config import Config

NAME = r"_$\bad{$<b>"


def studied(name, out, *runs, **settings):
    study.run(Config(job="study", study=name, runs=list(map(str, runs)), out=str(out), **settings))
    assert Image.open(out / f"study_{name}.png").width > 1000
    assert ElementTree.parse(out / f"study_{name}.svg").getroot().tag.endswith("svg")
    with (out / f"study_{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("name", "field", "pairs"), [("texture", "skin", 4), ("game", "game", 0), ("difficulty", "difficulty", 0)]
)
def test_the_change_is_from_the_named_base(tmp_path, name, field, pairs):
    results = [video(NAME, n, n < wins, **{field: value}) for value, wins in (("1", 1), ("2", 3)) for n in range(4)]
    run = video_run(tmp_path / "run", [*results, video("other", 0, True, **{field: "1"})])
    away, base, other = studied(name, tmp_path, run, options={"base": 2})
    assert (away["change"], away["paired_levels"], away["demonstration"]) == ("-0.5", str(pairs), "False")
    assert (base["mean"], base["change"], other["change"]) == ("0.75", "", "")
    with pytest.raises(InputError, match="base=3 is not one of: 1, 2"):
        studied(name, tmp_path, run, options={"base": 3})
    with pytest.raises(InputError, match="several samples"):
        studied("scaling", tmp_path, run)


def test_scaling(tmp_path):
    run = video_run(tmp_path / "run", [video("m", 0, k == 0, sample=k) for k in range(3)])
    means = [float(row["mean"]) for row in studied("scaling", tmp_path, run)]
    assert means == pytest.approx([1 / 3, 2 / 3, 1, 0.5, 0.75, 1])


def test_lengths_come_from_the_runs_dataset(tmp_path):
    dataset = tmp_path / "levels"
    generate.run(Config(game="maze", difficulty="easy", out=str(dataset), images=False, video=False, workers=1))
    lengths = [load_game(state).solution.length for state in sorted(dataset.rglob("states/*.json"))]
    results = [video("m", level, length == min(lengths)) for level, length in enumerate(lengths, 1)]
    run = video_run(tmp_path / "run", results, dataset=str(dataset))
    rows = studied("length", tmp_path, run)
    assert {float(row["moves"]): float(row["mean"]) for row in rows} == {n: n == min(lengths) for n in lengths}
    dataset.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="dataset=DIR"):
        studied("length", tmp_path, run)


@pytest.mark.slow
def test_a_demonstration_says_so_and_its_videos_can_be_scored_as_a_users(tmp_path, capsys):
    settings = {"count": 1, "samples": 2, "workers": 1, "report": False}
    shown = studied("scaling", tmp_path, **settings)
    assert {row["demonstration"] for row in shown} == {"True"} and study.DEMO_NOTE in capsys.readouterr().out
    folders = {"dataset": str(tmp_path / "demonstration/dataset"), "videos": str(tmp_path / "demonstration/fallible")}
    assert studied("scaling", tmp_path, **folders, **settings) == [row | {"demonstration": "False"} for row in shown]
