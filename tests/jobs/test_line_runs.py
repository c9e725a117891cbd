import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import browser, open_site, page  # noqa: F401
from tests.support.foreign import line_clip
from tests.support.levels import drawn
from vrbench import Reward, find_levels, pair_videos
from vrbench.errors import InputError
from vrbench.jobs import score
from vrbench.jobs.config import Config
from vrbench.levels.state_file import write_level
from vrbench.models.foreign import foreign_board, write_clip
from vrbench.records.run_folder import read_results

# ruff: noqa: F811
BOARDS = [foreign_board(seed, "maze", shape=(9, 9)) for seed in (1, 2, 3)]
RED_PIXELS = """() => { const canvas = document.querySelector('.viewer canvas');
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, at) => at % 4 === 0 && red === 255 && data[at + 1] === 90).length; }"""


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


@pytest.fixture
def dataset(tmp_path):
    folder = tmp_path / "data/maze/theirs/easy"
    for number, board in enumerate(BOARDS, 1):
        save(folder / f"images/easy_{number:04}.png", board.picture)
        (folder / "states").mkdir(exist_ok=True)
        write_level(board.level, folder / f"states/easy_{number:04}.json")
    return tmp_path / "data"


def run(dataset, videos, **settings):
    out = dataset.parent / "out"
    settings = {"report": False, "isolate": False, "workers": 1} | settings
    score.run(Config(dataset=str(dataset), videos=str(videos), out=str(out), **settings))
    return read_results(out)


@pytest.mark.slow
def test_images_are_judged_as_lines_and_resumed(dataset, tmp_path, capsys):
    save(tmp_path / "model/easy_0001.png", BOARDS[0].line())
    save(tmp_path / "model/easy_0002_answer.JPG", BOARDS[1].line("cut_short"))
    (tmp_path / "model/easy_0003.png").write_text("not a picture")
    solved, short, damaged = results = run(dataset, tmp_path, evidence=True, pictures=True, isolate=True)
    assert "judged with answer=line" in capsys.readouterr().out
    assert (solved.solved, solved.pr, solved.sr, solved.em, solved.mf, solved.fps) == (True, 1, 1, 1, 1, None)
    assert (short.solved, short.sr, short.faults[0].kind) == (False, 0, "never_arrives") and 0 < short.pr < 1
    assert damaged.status == "error" and "easy_0003.png can't be read as a picture" in damaged.error
    drawings = sorted((tmp_path / "out").glob("*/model/*"))
    assert [path.parts[-3] for path in drawings] == ["evidence"] * 2 + ["pictures"] * 2
    stamps = [path.stat().st_mtime_ns for path in drawings]
    assert run(dataset, tmp_path, evidence=True, pictures=True, answer="line") == results
    assert "(2 reused)" in capsys.readouterr().out and stamps == [path.stat().st_mtime_ns for path in drawings]


def test_a_manifest_of_images_is_of_lines(dataset, tmp_path):
    save(tmp_path / "model/out.webp", BOARDS[1].line())
    (tmp_path / "rows.csv").write_text("video,level\nout.webp,easy_0002\n")
    assert run(dataset, tmp_path / "model", manifest=str(tmp_path / "rows.csv"))[0].solved


def test_frames_previews_and_a_dataset_s_pictures_are_no_answers(dataset, tmp_path):
    names = "easy_0001/0.png", "easy_0001/1.png", "easy_0002/seed1.png", "easy_0002/seed2.png", "easy_0003.png"
    for name in names:
        save(tmp_path / "model" / name, np.zeros((16, 16, 3), np.uint8))
    (tmp_path / "model/easy_0003.mp4").touch()
    found = [pairing.name for pairing in pair_videos(tmp_path, find_levels(dataset), answer="line")]
    assert found == [f"model/{name}" for name in ("easy_0001", "easy_0003.mp4", *names[2:4])]
    shutil.rmtree(tmp_path / "model")
    save(tmp_path / "plots/loss.png", BOARDS[0].picture)
    with pytest.raises(InputError, match="no videos here"):
        run(dataset, tmp_path)


def test_what_no_line_can_answer_is_refused(dataset, tmp_path, capsys):
    save(tmp_path / "model/maze/easy_0001.png", BOARDS[0].line())
    (dataset / "sokoban/plain/easy/states").mkdir(parents=True)
    write_level(drawn("sokoban", "easy", 1).level, dataset / "sokoban/plain/easy/states/easy_0001.json")
    assert {result.game for result in run(dataset, tmp_path / "model")} == {"maze"}
    assert "can't judge sokoban" in capsys.readouterr().out
    with pytest.raises(InputError, match="can't judge sokoban"):
        run(dataset, tmp_path / "model", game="sokoban", answer="line")
    with pytest.raises(InputError, match="pair=picture needs a video's first frame"):
        run(dataset, tmp_path / "model", pair="picture")
    with pytest.raises(InputError, match="leave out tracker="):
        run(dataset, tmp_path / "model", tracker="ncc")


@pytest.mark.slow
def test_the_report_shows_the_answer_with_its_route_and_fault(dataset, tmp_path, page):
    save(tmp_path / "model/easy_0001.png", BOARDS[0].line("through_wall"))
    write_clip(tmp_path / "model/easy_0002.mp4", line_clip(BOARDS[1], frames=12))
    crossed, filmed, _ = run(dataset, tmp_path / "model", answer="line", report=True)
    assert filmed.solved and filmed.move_frames[0] == 11
    stored = json.loads((tmp_path / "out/paths.jsonl").read_text().splitlines()[0])
    assert list(stored["line"]["fault_xy"]) == ["through_wall"]
    open_site(page, tmp_path / "out/report/index.html", at="#Videos")
    page.locator(".card").first.click()
    expect(page.locator(".viewer .reason")).to_have_text(f"It {crossed.reason}.")
    page.wait_for_function("document.querySelector('.viewer img').naturalWidth > 0")
    assert page.evaluate(RED_PIXELS) > 100
    expect(page.locator(".viewer .transport")).to_have_count(0)
    page.get_by_role("button", name="Close").click()
    page.locator(".card").nth(1).click()
    expect(page.locator(".transport output")).to_have_text("11 / 11")
    assert page.evaluate(RED_PIXELS) == 0


def test_rewards_for_images_and_clips(dataset):
    board, reward, state = BOARDS[0], Reward(answer="line"), find_levels(dataset)[0]
    answers = board.line(), board.line("cut_short"), board.line("through_wall"), board.picture
    images = torch.from_numpy(np.stack(answers))
    rewards, verdicts = reward(images.permute(0, 3, 1, 2) / 255, state)
    assert rewards[0] == 1 and 0 < rewards[1] < 0.5 and rewards[2] <= 0 and rewards[3] == -0.5
    prepared = reward.prepare(board.level, images[3].permute(2, 0, 1))
    assert reward(list(images), prepared, layout="HWC").verdicts == verdicts
    clip = torch.from_numpy(line_clip(board, frames=12))[None]
    assert reward(clip, board.level, layout="BTHWC").reward.tolist() == [1]
    with pytest.raises(InputError, match="pass the image that the model was given"):
        reward(images, board.level, layout="BHWC")
    with pytest.raises(InputError, match="another `answer`"):
        Reward()(clip, prepared, layout="BTHWC")


def test_a_picture_kept_beside_its_answer_is_no_sample(dataset, tmp_path):
    save(tmp_path / "model/easy_0001_answer.png", BOARDS[0].line())
    for name in ("easy_0001.png", "easy_0002.png"):
        shutil.copy(dataset / "maze/theirs/easy/images" / name, tmp_path / "model")
    rows = {row.video: (row.level, row.solved) for row in run(dataset, tmp_path / "model") if row.video}
    assert rows == {
        "easy_0001.png": (None, None),
        "easy_0001_answer.png": ("easy_0001", True),
        "easy_0002.png": ("easy_0002", False),
    }
