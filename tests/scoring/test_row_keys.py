import hashlib
import json
from collections import Counter
from dataclasses import asdict

from vrbench.levels.dataset import find_levels
from vrbench.scoring import row_keys
from vrbench.scoring.pairing import Pairing
from vrbench.scoring.row_keys import keys_of
from vrbench.scoring.settings import ScoreSettings


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_each_file_is_read_once_for_every_key_and_tie(tmp_path, monkeypatch):
    states = tmp_path / "data/maze/plain/easy/states"
    states.mkdir(parents=True)
    (states / "easy_0001.json").write_text("{}")
    (level,) = find_levels(tmp_path / "data")
    for name in "ab":
        (tmp_path / name).write_text(name)
    reads, read = [], row_keys.file_sha256
    monkeypatch.setattr(row_keys, "file_sha256", lambda path: reads.append(path.name) or read(path))
    found = row_keys.read_contents([Pairing(tmp_path / name, name, "m", level, 0, None) for name in "abc"], 2)
    keys = keys_of(found, ScoreSettings(), (2, "0.1.0"))
    assert Counter(reads) == {"a": 1, "b": 1, "easy_0001.json": 1} and keys["c"] is None

    # Stored rows and corrections hold these, so their recipes may never change.
    settings = {name: value for name, value in asdict(ScoreSettings()).items() if name != "answer"}
    described = [[level.split, level.game, "plain", "easy", "easy_0001"], sha("{}"), None, []]
    assert keys["a"] == sha(json.dumps([[2, "0.1.0", settings], "a", "m", 0, [sha("a"), described]]))[:32]
    assert found["a"].tie == f"{sha(json.dumps(sha('a')))[:12]}-{sha('{}')[:8]}"
    assert found["a"].tie.startswith(row_keys.video_digest(tmp_path / "a"))
