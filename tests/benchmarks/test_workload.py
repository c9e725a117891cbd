import json

import av
import pytest

from benchmarks import reward, scoring
from benchmarks.workload import make_workload

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workload")
    make_workload(folder, 2, 2, workers=1)
    return folder


def test_each_model_has_a_standard_clip_of_each_level(data):
    folder = make_workload(data, 2, 2)
    pairs = scoring.pairings(folder)
    assert {pair.name for pair in pairs} == set(json.loads((folder / "truth.json").read_bytes()))
    assert len({(pair.model, pair.level.game) for pair in pairs}) == 4
    for pair in pairs:
        assert pair.level.image and pair.level.solutions
        with av.open(str(pair.video)) as container:
            stream = container.streams.video[0]
            assert (stream.codec.name, stream.width, stream.height, stream.frames) == ("h264", 512, 512, 193)


def test_a_smaller_workload_is_a_part_of_a_larger(data):
    (pair,) = scoring.pairings(make_workload(data, 1, 1))
    assert pair.video.read_bytes() == (data / "2x2/outputs" / pair.name).read_bytes()


def test_only_what_is_missing_is_made_again_with_the_same_bytes(data):
    record = data / "records/0000-model-2.json"
    lost = data / "outputs" / json.loads(record.read_bytes())["video"]
    before = lost.read_bytes()
    lost.unlink()
    record.unlink()
    kept = {video: video.stat().st_mtime_ns for video in data.rglob("*.mp4")}
    make_workload(data, 2, 2)
    assert lost.read_bytes() == before
    assert kept == {video: video.stat().st_mtime_ns for video in kept}


def test_a_folder_of_other_files_or_another_seed_is_refused(data, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for folder, seed in (tmp_path, 0), (data, 1):
        with pytest.raises(SystemExit, match="something other than the workload"):
            make_workload(folder, 1, 1, seed=seed)


def test_scoring_gives_the_rows_asked_for(data):
    figures = scoring.measure(make_workload(data, 2, 2), ["ceiling", "referee"], "cpu", caches=["cold"])
    assert figures.baseline is None and figures.ceiling > 0
    ((name, run),) = figures.runs.items()
    assert (name, run.videos, run.judged, run.right) == (("referee", "cold"), 4, 4, 4)


def test_the_reward_is_checked_against_the_truth(data):
    figures = reward.measure(data, clips=2, steps=1, group=2, models=2)
    assert figures.right == 2
