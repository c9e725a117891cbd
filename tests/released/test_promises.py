"""Each folder here holds what a release wrote and offered. Add one with write_files.py, and never edit an old one."""

import inspect
import json
import shutil
from dataclasses import asdict, fields
from pathlib import Path
from pkgutil import resolve_name

import pytest

import vrbench
from tests.released.write_files import SAMPLER, job
from vrbench import Curriculum, Problems, __version__, batch_evaluate, find_levels, run
from vrbench.games.registry import load_game
from vrbench.jobs import ask, compare, generate, report, score
from vrbench.jobs.config import Config
from vrbench.records.run_folder import iter_paths, read_results
from vrbench.report.runs import load_runs
from vrbench.scoring.row_keys import RELEASED_SCORERS, SCORER_VERSION

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.json"))
GAMES = "maze,trapfield,sokoban,pathfinder,maze3d"


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    """The working folder is a copy of it."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "copy"))
    return request.param


# 0.1.0 stored fewer kinds of file.
since_0_2_0 = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name, indirect=True)


def listed(release):
    return json.loads((release / "interface.json").read_bytes())


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_its_names_and_arguments_remain(release):
    interface = json.loads(Path("interface.json").read_bytes())
    assert set(interface["settings"]) <= {field.name for field in fields(Config)}
    assert set(interface["jobs"]) <= set(run.JOBS)
    assert set(interface["flags"]) <= set(batch_evaluate._parser().format_help().split())
    for name, released in interface["calls"].items():
        parameters = list(inspect.signature(resolve_name(name)).parameters.values())
        assert [parameter.name for parameter in parameters[: len(released)]] == released, name
        assert all(added.default is not added.empty for added in parameters[len(released) :]), name


def test_its_imports_work(release):
    interface = listed(release)
    for name in [*interface["calls"], *interface.get("imports", ()), *(f"vrbench:{each}" for each in vrbench.__all__)]:
        module, _, member = name.partition(":")
        exec(f"from {module} import {member.split('.')[0]}" if member else f"import {module}", {})


def test_no_scorer_that_went_out_is_forgotten():
    """Otherwise the next version would refuse to rerun a moved run of this one, and lose sight of its videos."""
    assert (SCORER_VERSION, __version__) in RELEASED_SCORERS, "add it there, and keep the others"
    assert {tuple(listed(folder)["scorer"]) for folder in RELEASES[1:]} <= set(RELEASED_SCORERS)
    assert {version for _, version in RELEASED_SCORERS if "dev" not in version} == {each.name for each in RELEASES}


def test_its_results_open_whole(release):
    stored = rows(Path("scored/results.jsonl"))
    for result, row in zip(read_results(Path("scored")), stored, strict=True):
        del row["format_version"]
        assert asdict(result).items() >= row.items()
    paths = [None if tracked.path_xy is None else tracked.path_xy.tolist() for tracked in iter_paths(Path("scored"))]
    assert paths == [row["path_xy"] for row in rows(Path("scored/paths.jsonl"))]
    compare.run(Config(runs=["scored"], out="compared"))
    report.run(Config(runs=["scored", "asked"], out="site"))
    assert Path("site/index.html").is_file()


def test_its_dataset_gives_the_same_verdicts(release):
    score.run(Config(dataset="dataset", videos="videos", out="again", workers=1, report=False))
    now, then = ([(row.status, row.solved, row.em) for row in read_results(Path(out))] for out in ("again", "scored"))
    assert now == then == [("ok", True, 1), ("error", None, None), ("missing", None, None)]


def test_a_rerun_judges_its_rows_again_unless_the_scorer_is_the_same(release):
    before = read_results(Path("scored"))[0]
    score.run(Config(dataset="dataset", videos="videos", out="scored", workers=1, report=False))
    after = read_results(Path("scored"))[0]
    assert (after.video, after.solved) == (before.video, True) and after.moves
    assert (after.key != before.key) == (listed(release).get("scorer") != [SCORER_VERSION, __version__])


def test_its_seeds_give_the_same_levels_and_its_datasets_grow(release):
    for out in ("states", "afresh"):
        generate.run(Config(game=GAMES, difficulty="easy", count=2, images=False, video=False, out=out, workers=1))
    stored = list((release / "states").glob("*/*/*/states/*.json"))
    assert len(stored) == 5 and len(list(Path("states").glob("*/*/*/states/*.json"))) == 10
    for state in stored:
        for out in ("states", "afresh"):
            now = Path(out, state.relative_to(release / "states"))
            assert json.loads(now.read_bytes()) == json.loads(state.read_bytes())


def test_its_answers_are_reused(release):
    model = json.loads(Path("asked/run.json").read_bytes())["models"][0]
    ask.run(Config(job="ask", dataset="dataset", out="asked", model=model, report=False))
    assert rows(Path("asked/perfect/maze.jsonl")) == rows(release / "asked/perfect/maze.jsonl")
    assert len(rows(Path("asked/perfect/marks.jsonl"))) == 2


@since_0_2_0
def test_its_corrections_hold_after_a_rerun_and_its_site_is_built_again(release):
    job("score", dataset="dataset", videos="videos", out="reviewed")
    job("review", file="saved.json", out="scored")
    for folder in ("reviewed", "scored"):
        assert read_results(Path(folder))[0].solved and load_runs([folder])[0].results[0].solved is False
    job("report", runs=["reviewed", "scored_lines"], out="shown")
    assert Path("shown/index.html").is_file()


@since_0_2_0
def test_its_samples_and_drawings_are_kept_and_its_rows_are_exported_alike(release):
    made = {video: video.stat().st_ino for folder in ("sampled", "rendered") for video in Path(folder).rglob("*.mp4")}
    job("sample", dataset="dataset", out="sampled", sampler=SAMPLER, samples=2)
    job("render", dataset="dataset", out="rendered", resolution="128x96", fit="pad", frames=17)
    assert len(made) == 4 == len(list(Path("sampled").rglob("*.mp4")))
    assert all(video.stat().st_ino == inode for video, inode in made.items())
    shutil.rmtree("rendered/metadata")
    job("export", dataset="rendered")
    job("export", dataset="rendered", trainer="flow_factory")
    for name in ("maze_plain_easy/metadata.csv", "flow_factory/train.jsonl"):
        now = Path("rendered/metadata", name).read_text().replace(str(Path.cwd()), "/data")
        assert now == (release / "rendered/metadata" / name).read_text()


@since_0_2_0
def test_its_lines_give_the_same_verdicts(release):
    job("score", dataset="walls", videos="lines", answer="line", out="again")
    (now,), (then,) = read_results(Path("again")), read_results(Path("scored_lines"))
    (row,) = rows(Path("scored_lines/results.jsonl"))
    assert (asdict(then) | {"format_version": row["format_version"]}).items() >= row.items()
    assert (now.game, now.solved, now.moves) == (then.game, then.solved, then.moves) and now.solved


@since_0_2_0
def test_its_maps_give_the_same_levels(release):
    job("import", source="maps", out="again", images=False, video=False)
    stored = find_levels("imported")
    assert [level.game for level in stored] == ["sokoban", "wallmaze"]
    for then, now in zip(stored, find_levels("again"), strict=True):
        assert json.loads(now.state.read_bytes()) == json.loads(then.state.read_bytes())
        assert load_game(then.state).solution.solvable


@since_0_2_0
def test_its_stream_of_problems_goes_on(release):
    state = json.loads(Path("problems.json").read_bytes()) | {"lanes": [5]}
    problems = Problems("maze", seed=3, curriculum=Curriculum())
    problems.load_state_dict(state)
    assert problems.state_dict().items() >= {key: state[key] for key in ("seed", "lanes", "curriculum")}.items()
