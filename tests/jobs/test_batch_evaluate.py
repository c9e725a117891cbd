import json

import pytest

from tests.support.filmed import add_level, film
from vrbench.batch_evaluate import main


def evaluate(root, *flags):
    main([str(root / name) for name in ("dataset/maze/1", "videos", "result")] + list(flags))
    return {file.parent.name: json.loads(file.read_bytes()) for file in root.glob("result/*/evaluation_results.json")}


@pytest.mark.slow
def test_the_published_files_and_defaults(tmp_path):
    for name in ("easy_0001", "easy_0002", "easy_0003", "hard_0001"):
        add_level(tmp_path, name=name)
    film(tmp_path / "videos/easy_0001.mp4")
    film(tmp_path / "videos/easy_0002.mp4", step_xy=(0, 2))
    (tmp_path / "videos/easy_0003.mp4").touch()
    film(tmp_path / "videos/deep/hard_0001.mp4")
    files = evaluate(tmp_path)
    assert files.keys() == {"easy", "hard"}
    expected = {"total_videos": 3, "successful": 2, "failed": 1, "em": 0.5, "sr": 0.5, "perfect_count": 1}
    defaults = {"threshold": 0.01, "num_samples": 100, "tracker": "ncc", "search_margin": 50, "frame_step": 1}
    assert (expected | defaults).items() <= files["easy"]["summary"].items()
    perfect, astray, empty = files["easy"]["results"]
    assert (perfect["is_perfect"], perfect["score"], perfect["best_gt_video"]) == (True, 1, "easy_0001.mp4")
    assert perfect["gt_length"] == pytest.approx(40 / 120)
    assert (astray["status"], astray["sd"], astray["gt_length"], astray["gen_length"]) == ("success", None, 0, 0)
    assert empty["status"] == "error" and "empty" in empty["error"]
    pictures = {picture.name for picture in tmp_path.glob("result/*/trajectories/*.png")}
    assert pictures == {"easy_0001.png", "easy_0002.png", "hard_0001.png"}


def test_flags_and_namesakes(tmp_path):
    add_level(tmp_path)
    for name in ("a/easy_0001", "b/easy_0001", "hard_0001"):
        film(tmp_path / f"videos/{name}.mp4")
    files = evaluate(tmp_path, "--difficulty", "easy", "--tracker-type", "optical_flow", "--threshold", "0.05", "--gpu")
    assert files.keys() == {"easy"}
    assert {"tracker": "optical_flow", "threshold": 0.05, "em": 1}.items() <= files["easy"]["summary"].items()
    assert len(list(tmp_path.glob("result/easy/trajectories/*/easy_0001.png"))) == 2


def test_no_videos_gives_one_line(tmp_path):
    add_level(tmp_path)
    (tmp_path / "videos").mkdir()
    with pytest.raises(SystemExit, match=r"no \.mp4 here"):
        evaluate(tmp_path)
