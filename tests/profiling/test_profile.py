import json

import pytest
from PIL import Image

from tests.support.played import write_played
from vrbench import Hardware
from vrbench.errors import InputError
from vrbench.jobs.config import Config
from vrbench.jobs.profile import run
from vrbench.profiling.decoding import decode_rate
from vrbench.profiling.sample import choose_sample, generate_videos


@pytest.mark.slow
def test_a_profile_of_the_users_videos(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("VRBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("vrbench.profiling.trackers.CSRT_FRAMES", 3)
    monkeypatch.setattr("vrbench.jobs.profile.TRACED_VIDEOS", 1)
    write_played(tmp_path, ["maze"])
    (tmp_path / "videos/half/maze/plain/easy_0001.mp4").write_bytes(b"no video")
    paths = {name: str(tmp_path / name) for name in ("dataset", "videos", "out")}
    run(Config("profile", **paths, device="cpu", workers=1, trace=True))

    profile = json.loads((tmp_path / "out/profile.json").read_text())
    assert (profile["format_version"], len(profile["videos"]), len(profile["unreadable"])) == (1, 2, 1)
    assert len({(row["tracker"], row["referee"]) for row in profile["trackers"]}) == 8
    for row in profile["trackers"]:
        assert row["frames"] > 0 and not row["errors"] and row["peak"]["host_bytes"] > 0
        if row["tracker"] == "csrt":
            assert row["frames"] == 3
        else:
            assert row["frames"] == profile["decoders"][0]["frames"]
            stored = ["opening", "building courts", "decoding", "tracking", "concluding", "metrics"]
            assert list(row["stage_seconds"]) == stored and min(row["stage_seconds"].values()) > 0
    assert "ncc + referee" in capsys.readouterr().out
    with Image.open(tmp_path / "out/profile.png") as picture:
        picture.verify()

    events = json.loads((tmp_path / "out/trace.json").read_text())["traceEvents"]
    workers = {event["tid"] for event in events if event.get("name") == "tracking"}
    assert any(event["name"].startswith("aten::") for event in events if event.get("tid") in workers)


def test_the_ceiling_counts_the_same_frames_in_processes(tmp_path, monkeypatch):
    clips = choose_sample(generate_videos(tmp_path, ["maze"], (64, 64), 50) * 3).tasks
    monkeypatch.setattr("vrbench.profiling.decoding.THREADS_A_PROCESS", 1)
    rates = [decode_rate(clips, Hardware("cpu", workers=workers)) for workers in (1, 2)]
    assert [(rate.threads, rate.frames) for rate in rates] == [(1, 150), (2, 150)]


def test_the_sample_is_bounded(tmp_path, monkeypatch):
    pairings = generate_videos(tmp_path, ["maze"], (64, 64), 10) * 100
    assert choose_sample(pairings).frames == 80
    monkeypatch.setattr("vrbench.profiling.sample.MAX_BYTES", 1)
    assert choose_sample(pairings).frames == 10
    with pytest.raises(InputError, match="no video to profile"):
        choose_sample([])
