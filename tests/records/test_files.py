import json

import pytest

from vrbench.records.files import cache_folder, write_atomically, write_json


def test_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    path = tmp_path / "new" / "a.json"
    write_json(path, [1])
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as partial:
        partial.write_text("[2")
        raise KeyboardInterrupt
    with pytest.raises(ValueError, match="JSON"):
        write_json(path, [float("nan")])
    assert json.loads(path.read_text()) == [1]
    assert list(path.parent.iterdir()) == [path]


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    path = tmp_path / "a.txt"
    with write_atomically(path) as first, write_atomically(path) as second:
        first.write_text("finishes last")
        second.write_text("finishes first")
    assert path.read_text() == "finishes last"


def test_cache_folder_follows_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("VRBENCH_CACHE", str(tmp_path))
    assert cache_folder() == tmp_path
    monkeypatch.setenv("VRBENCH_CACHE", "")
    assert "vrbench" in cache_folder().parts
