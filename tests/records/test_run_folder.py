import os

import numpy as np
import pytest

from vrbench.errors import InputError
from vrbench.records.results import VideoResult
from vrbench.records.run_folder import ResultsWriter, read_paths, read_results, read_summary, write_summary

ODD_NAME = os.fsdecode(b"caf\xe9\n") + "迷宫\u2028"
SCORED = VideoResult(f"{ODD_NAME}/easy_0001.mp4", ODD_NAME, pr=1 / 3, sr=1.0, sample=2)
MISSING = VideoResult(None, "m", status="missing")


def test_rows_can_be_read_while_the_run_goes_on(tmp_path):
    path_xy = np.array([[0.5, 1 / 3], [2, 3]])
    with ResultsWriter(tmp_path / "out") as writer:
        writer.add(SCORED, path_xy, path_xy + 1)
        with pytest.raises(ValueError, match="JSON"):
            writer.add(SCORED, path_xy * np.nan, None)
        writer.add(MISSING, None, None)
        assert read_results(tmp_path / "out") == [SCORED, MISSING]
        scored, missing = read_paths(tmp_path / "out")
    assert scored.video == SCORED.video
    np.testing.assert_array_equal([scored.path_xy, scored.box_xy], [[[0.5, 0.33], [2, 3]], [[1.5, 1.33], [3, 4]]])
    assert (missing.video, missing.path_xy, missing.box_xy) == (None, None, None)


def test_a_new_run_replaces_the_old_one(tmp_path):
    with ResultsWriter(tmp_path) as writer:
        writer.add(SCORED)
    write_summary(tmp_path, {"model": ODD_NAME})
    assert read_summary(tmp_path) == {"format_version": 1, "model": ODD_NAME}
    with ResultsWriter(tmp_path):
        assert read_results(tmp_path) == []
    with pytest.raises(InputError, match=r"summary\.json"):
        read_summary(tmp_path)


def test_bom_crlf_and_empty_rows_change_nothing(tmp_path):
    with ResultsWriter(tmp_path) as writer:
        writer.add(SCORED)
        writer.add(MISSING)
    path = tmp_path / "results.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert read_results(tmp_path) == [SCORED, MISSING]


@pytest.mark.parametrize(
    ("name", "read"), [("results.jsonl", read_results), ("paths.jsonl", read_paths), ("summary.json", read_summary)]
)
@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"format_version": 2}', "version 2.*upgrade"), ("[]", "no format_version"), ('{"format_v', "not valid JSON")],
)
def test_foreign_files_are_refused(tmp_path, name, read, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path)


def test_a_bad_field_is_named(tmp_path):
    (tmp_path / "results.jsonl").write_text('\n{"format_version": 1, "video": "v", "model": "m", "pr": "high"}')
    with pytest.raises(InputError, match="line 2: pr"):
        read_results(tmp_path)


def test_out_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="can't write results"), ResultsWriter(tmp_path / "out"):
        pass
