"""Each trainer's export and adapter, used as that trainer uses them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from torch.nn.functional import interpolate

from tests.support import trainers
from tests.support.reward_server import reward_server
from tests.support.trainers import TRAINERS, FlowFactory, FlowGrpo, Verl
from vrbench import InputError, Reward
from vrbench.jobs import export, generate
from vrbench.jobs.config import Config
from vrbench.training.adapters.flow_grpo import make_factory
from vrbench.training.adapters.verl import compute_score

WIDTH, HEIGHT = 208, 120
each_trainer = pytest.mark.parametrize("trainer", TRAINERS, ids=lambda trainer: trainer.name)


def run_export(dataset, trainer, **settings):
    export.run(Config(job="export", dataset=str(dataset), trainer=trainer, **settings))
    return Path(settings.get("out") or dataset / "metadata" / trainer)


def make(folder, **settings):
    sizes = {"resolution": f"{WIDTH}x{HEIGHT}", "fit": "pad", "frames": 21}
    generate.run(Config(job="generate", out=str(folder), game="maze", difficulty="easy", workers=1, **sizes | settings))
    return folder


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Exported in one place, and then moved."""
    first = make(tmp_path_factory.mktemp("made") / "mazes", count=3, eval_count=2)
    for trainer in TRAINERS:
        run_export(first, trainer.name)
    return Path(shutil.move(first, tmp_path_factory.mktemp("moved")))


@pytest.fixture
def copy(dataset, tmp_path):
    return Path(shutil.copytree(dataset, tmp_path / "copy", ignore=shutil.ignore_patterns("metadata")))


@pytest.fixture(autouse=True)
def their_packages(monkeypatch):
    modules = {}
    trainers.install(modules)
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)


@pytest.fixture(scope="module")
def url(dataset):
    with reward_server(dataset) as address:
        yield address


@pytest.fixture(params=["in process", "served"])
def where(request, dataset):
    return {"url": request.getfixturevalue("url")} if request.param == "served" else {"dataset": str(dataset)}


def rows_of(trainer, dataset, split="train"):
    return list(trainer.read(dataset / "metadata" / trainer.name, split))


def solution(dataset, row):
    """uint8 [T, 3, H, W]."""
    state = dataset / row.level
    with av.open(str(min((state.parent.parent / "videos").glob(f"{state.stem}*.mp4")))) as video:
        frames = np.stack([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])
    return torch.from_numpy(frames).permute(0, 3, 1, 2)


@each_trainer
def test_each_level_is_a_group_of_its_own_in_its_split(trainer, dataset):
    train, test = rows_of(trainer, dataset), rows_of(trainer, dataset, "test")
    assert [row.level for row in train] == [f"train/maze/plain/easy/states/easy_000{n}.json" for n in (1, 2, 3)]
    assert [row.level for row in test] == [f"eval/maze/plain/easy/states/easy_000{n}.json" for n in (1, 2)]
    assert len({row.group for row in train + test}) == 5
    for row in train + test:
        assert row.picture.size == (WIDTH, HEIGHT)
        assert np.abs(np.array(row.picture, float) - solution(dataset, row)[0].permute(1, 2, 0).numpy()).mean() < 2


def test_only_flow_grpo_changes_the_prompt_and_a_filter_keeps_its_number(dataset, copy):
    (prompt,) = {row.prompt for trainer in (FlowFactory, Verl) for row in rows_of(trainer, dataset)}
    assert [row.prompt for row in rows_of(FlowGrpo, dataset)] == [f"Puzzle {n}. {prompt}" for n in (3, 4, 5)]
    out = run_export(copy, "flow_grpo", split="train")
    assert [row.prompt for row in rows_of(FlowGrpo, copy)] == [row.prompt for row in rows_of(FlowGrpo, dataset)]
    assert not (out / "test_metadata.jsonl").exists()


@pytest.mark.slow
@each_trainer
def test_a_trainer_gets_the_train_reward_and_its_terms(trainer, dataset, where):
    rows, clips = [], []
    for row in rows_of(trainer, dataset)[:2] + rows_of(trainer, dataset, "test")[:1]:
        whole = solution(dataset, row)
        times = torch.arange(len(whole))
        noise = torch.randint(256, whole.shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
        clips += [whole, whole[times.clamp(max=10)], whole[times * 0], torch.cat([whole[:1], noise[1:]])]
        rows += [row] * 4
    rewards, logs = trainer(**where).score(rows, clips)
    expected = Reward(preset="train")(clips, [dataset / row.level for row in rows])
    assert rewards == pytest.approx(expected.reward.tolist(), abs=1e-5)
    assert (np.diff(np.reshape(rewards, (3, 4))) < 0).all()
    assert logs.pop("solved") == [1, 0, 0, 0] * 3
    assert logs.pop("unsure") == [verdict.unsure for verdict in expected.verdicts]
    assert set(logs) == {f"term_{name}" for name in expected.terms}
    assert np.sum(list(logs.values()), axis=0) == pytest.approx(rewards, abs=1e-5)


@pytest.mark.parametrize(
    "refit",
    [
        lambda clip: interpolate(clip, (160, 160), mode="bilinear", antialias=True),
        lambda clip: interpolate(clip, (WIDTH, HEIGHT), mode="bilinear", antialias=True),
        lambda clip: clip[..., 44:-44],
    ],
    ids=["stretched to a square", "stretched upright", "cropped to a square"],
)
def test_a_trainer_may_resize_or_crop_the_picture(refit, dataset, where):
    rows = rows_of(FlowFactory, dataset)
    clips = [refit(solution(dataset, row)) for row in rows]
    assert FlowFactory(**where).score([*rows, rows[0]], [*clips, clips[1]])[1]["solved"] == [1, 1, 1, 0]


def test_flow_grpo_weighs_it_beside_its_own_rewards(dataset):
    row = rows_of(FlowGrpo, dataset)[0]
    given = solution(dataset, row)[None] / 255, [row.prompt], [row.passed_on]
    weights = {"vrbench": 2.0, "brightness": 0.5}
    FlowGrpo(dataset=dataset)
    registered = sys.modules["flow_grpo.rewards"].multi_score
    details = registered("cpu", weights)(*given, None, only_strict=False)[0]
    assert details["avg"] == pytest.approx([2 * details["vrbench"][0] + 0.5 * given[0].mean().item()])
    in_its_table = trainers.multi_score("cpu", weights, {"vrbench": make_factory(dataset=dataset)})
    assert in_its_table(*given)[0]["avg"] == pytest.approx(details["avg"])
    assert set(registered("cpu", {"brightness": 1})(*given)[0]) == {"brightness", "avg"}


@pytest.mark.parametrize("axes", [(1, 0, 2, 3), (0, 2, 3, 1)])
def test_verl_may_put_the_channels_first_or_last(axes, dataset):
    row = rows_of(Verl, dataset)[0]
    assert Verl(dataset=str(dataset)).score([row], [solution(dataset, row).permute(axes)])[1]["solved"] == [1]


@each_trainer
def test_an_image_editing_model_is_judged_on_its_line(trainer, tmp_path):
    lines = make(tmp_path / "lines", count=1, answer="line", video=False, resolution=None, fit="stretch", frames=None)
    run_export(lines, trainer.name, answer="line")
    (row,) = rows_of(trainer, lines)
    assert "line" in row.prompt
    with trainers.Image.open(next(lines.rglob("line_images/*.png"))) as drawn:
        images = [torch.from_numpy(np.array(each.convert("RGB"))).permute(2, 0, 1) for each in (drawn, row.picture)]
    rewards, logs = trainer(dataset=str(lines), answer="line").score([row, row], images)
    assert logs["solved"] == [1, 0] and rewards[0] > rewards[1]


@pytest.mark.slow
def test_with_a_url_nothing_but_numpy_and_torch_is_imported(dataset, url):
    program = f"""
import sys, numpy, torch
from tests.support import trainers
trainers.install()
before = set(sys.modules)
level = {rows_of(Verl, dataset)[0].level!r}
columns = dict(data_source="", reward_model=dict(ground_truth=""), extra_info=dict(level=level), level=level)
for trainer in trainers.TRAINERS:
    row = trainers.Row("", None, level, 0, columns)
    trainer(url={url!r}).score([row], [torch.zeros(5, 3, 32, 32, dtype=torch.uint8)])
print(*(name for name in set(sys.modules) - before if name.partition(".")[0] not in sys.stdlib_module_names))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    imported = {name for name in done.stdout.split() if not name.startswith(("numpy", "torch", "vrbench.training.ada"))}
    assert imported == {"vrbench", "vrbench.client", "vrbench.errors", "vrbench.training"}


def test_samples_that_cannot_be_judged_are_refused_with_the_cause(dataset, where):
    row = rows_of(Verl, dataset)[0]
    clip, columns = solution(dataset, row), row.passed_on["extra_info"]
    for sample, extra_info, cause in [
        (clip, {"index": 0}, "job=export trainer=verl"),
        (clip, columns | {"format_version": "2"}, "format_version 2"),
        (clip, columns | {"level": "train/gone.json"}, "train/gone.json"),
        (torch.zeros(16, 6, 15, 26), columns, "decoded pixels"),
        (clip[0], columns, "set answer to line"),
        (clip / 127.5 - 1, columns, "far outside"),
    ]:
        with pytest.raises(ValueError, match=cause):
            compute_score("vrbench/maze", sample, "", extra_info, **where)


@each_trainer
def test_an_adapter_needs_one_place_to_judge(trainer, dataset, url):
    row = rows_of(trainer, dataset)[0]
    with pytest.raises(InputError, match="either dataset"):
        trainer().score([row], [solution(dataset, row)])
    with pytest.raises(InputError, match="only motion"):
        trainer(url=url, answer="line").score([row], [solution(dataset, row)])


def test_a_level_with_no_video_gives_its_picture_and_one_with_neither_is_counted(copy, capsys):
    folder = copy / "train/maze/plain/easy"
    for path in [*folder.glob("videos/easy_000[12]*"), *folder.glob("images/easy_0002*")]:
        path.unlink()
    shutil.rmtree(copy / "eval")
    run_export(copy, "flow_factory")
    first, third = rows_of(FlowFactory, copy)
    assert first.picture.tobytes() == trainers.Image.open(folder / "images/easy_0001.png").convert("RGB").tobytes()
    assert third.picture.size == (WIDTH, HEIGHT)
    said = capsys.readouterr().out
    assert "Skipped 1 level" in said and "Wrote no test.jsonl" in said


def test_a_prompt_stays_text(copy):
    prompt = '=1+1 "é"\n\u2028 {{level}}'
    out = run_export(copy, "flow_factory", prompt=prompt)
    assert json.loads((out / "train.jsonl").read_text().splitlines()[0])["prompt"] == prompt.format()


def test_a_refused_export_writes_nothing(copy):
    with pytest.raises(InputError, match="trainer=trl is not one of: diffsynth, flow_factory, flow_grpo, verl"):
        run_export(copy, "trl")
    with pytest.raises(InputError, match="<video>"):
        run_export(copy, "verl", prompt="Make a <video>")
    with pytest.raises(InputError, match="holds states/"):
        run_export(copy / "train/maze/plain/easy/states", "verl")
    (copy / "train/maze/plain/easy/states/easy_0003.json").write_text("{")
    with pytest.raises(InputError, match=r"easy_0003\.json"):
        run_export(copy, "flow_grpo")
    assert not list(copy.rglob("metadata"))
