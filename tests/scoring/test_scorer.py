import json
from collections import Counter
from dataclasses import asdict

import pytest

from benchmarks import baseline, parity
from tests.support.filmed import MAZE, SOKOBAN, add_level, film
from vrbench.levels.dataset import find_levels
from vrbench.scoring.pairing import pair_videos
from vrbench.scoring.scorer import Scorer
from vrbench.scoring.settings import Hardware, ScoreSettings
from vrbench.video.reader import PyAvReader


def score(root, only=None, isolate=True, **settings):
    pairings = pair_videos(root / "videos", find_levels(root / "dataset"))
    hardware = Hardware("cpu", workers=1, isolate=isolate)
    with Scorer(ScoreSettings(**{"tracker": "ncc", "referee": False} | settings), hardware) as scorer:
        return list(scorer.score(pairing for pairing in pairings if only is None or pairing.video.stem in only))


FILMS = {
    "easy_0001_0": {"level": SOKOBAN},
    "easy_0001_1": {"frames": 1},
    "easy_0001_2": {"frames": 29, "size": (150, 110)},
    "easy_0001_3": {"frames": 44, "size": (196, 98), "step_xy": (1, 1)},
    "easy_0001_4": {"frames": 44, "size": (196, 98), "step_xy": (1, 1), "hidden": (4, 6, 14)},
}
# Where the sprite vanishes, Lucas-Kanade has nothing to converge on and rounding decides. CSRT is slow.
FILMS_FOR = {"ncc": [*FILMS], "optical_flow": [*FILMS][:4], "csrt": [*FILMS][:1]}


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    root = tmp_path_factory.mktemp("filmed")
    for level in (MAZE, SOKOBAN):
        add_level(root, level)
    for name, how in FILMS.items():
        film(root / "videos" / how.get("level", MAZE).game / "1" / f"{name}.mp4", **how)
    return root


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        *({"tracker": name, "frame_step": step} for name in ("ncc", "optical_flow") for step in (1, 2, 3, 7)),
        {"search_margin": 0},
        {"search_margin": 1, "threshold": 0.01, "num_samples": 100, "fidelity_pixel_threshold": 1},
        {"tracker": "csrt", "frame_step": 2},
    ],
    ids=str,
)
def test_metrics_equal_the_plain_scorers(filmed, settings):
    tracker = settings.get("tracker", "ncc")
    # Lucas-Kanade is in floating point, so it is close to OpenCV's where the others are equal.
    tolerance = 2e-3 if tracker == "optical_flow" else 1e-9
    scores = score(filmed, FILMS_FOR[tracker], **settings)
    assert len(scores) == len(FILMS_FOR[tracker])
    for scored in scores:
        level, result = scored.pairing.level, asdict(scored.result)
        expected = baseline.score_video(level.state, scored.pairing.video, level.solutions, **settings)
        keys = ("status", "pr", "sr", "sd", "em", "mf", "gt_length", "gen_length")
        ours, theirs = ({key: row[key] for key in keys} for row in (result, expected))
        assert ours == pytest.approx(theirs, abs=tolerance), result["video"]


@pytest.fixture
def opened(monkeypatch, tmp_path):
    """How often each video was opened in this process, with an empty cache."""
    monkeypatch.setenv("VRBENCH_CACHE", str(tmp_path / "cache"))
    counts, open_reader = Counter(), PyAvReader.__init__

    def counting(reader, path):
        counts[path] += 1
        open_reader(reader, path)

    monkeypatch.setattr(PyAvReader, "__init__", counting)
    return counts


def test_each_video_is_decoded_once(tmp_path, opened):
    _, solution = add_level(tmp_path, SOKOBAN)
    videos = [film(tmp_path / f"videos/easy_0001_{sample}.mp4", SOKOBAN) for sample in range(3)]
    assert [scored.result.em for scored in score(tmp_path, isolate=False)] == [1, 1, 1]
    assert opened == Counter([solution, *videos])


def test_the_cache_goes_by_content_size_and_settings(tmp_path, opened):
    _, solution = add_level(tmp_path)
    video = film(tmp_path / "videos/easy_0001.mp4")

    def tracks_solution(**settings):
        opened.clear()
        assert score(tmp_path, isolate=False, **settings)[0].result.status == "ok"
        return solution in opened

    assert tracks_solution()
    solution.touch()
    assert not tracks_solution(threshold=0.1)
    for settings in ({"tracker": "optical_flow"}, {"search_margin": 9}, {"frame_step": 2}):
        assert tracks_solution(**settings)
    film(solution, step_xy=(0, 2))
    assert tracks_solution()
    film(video, size=(160, 80))
    assert tracks_solution()
    assert not tracks_solution()


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-9], lambda data: data[:-20] + b"U" + data[-19:]])
def test_a_damaged_cache_entry_is_made_again(tmp_path, opened, damage):
    _, solution = add_level(tmp_path)
    film(tmp_path / "videos/easy_0001.mp4")
    before = score(tmp_path, isolate=False)[0].result
    (entry,) = (tmp_path / "cache/solution-paths").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [score(tmp_path, isolate=False)[0].result for _ in range(2)] == [before, before]
    assert opened[solution] == 2


def test_a_cache_that_cant_be_written_only_warns(tmp_path, opened, caplog):
    add_level(tmp_path)
    film(tmp_path / "videos/easy_0001.mp4")
    (tmp_path / "cache").touch()
    assert score(tmp_path)[0].result.em == 1
    assert "VRBENCH_CACHE" in caplog.text


@pytest.mark.slow
def test_real_videos_agree_with_the_published_scorer(shared):
    published = json.loads((shared / "real/reference-ncc.json").read_bytes())
    reference = {name: row for name, row in published.items() if name.startswith("wan-r1/") and "easy_0001" in name}
    assert len(reference) >= 3
    assert parity.disagreements(parity.score(shared / "real", reference, "ncc"), reference) == []
