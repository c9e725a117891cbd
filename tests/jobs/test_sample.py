import json
import shutil
import sys
from pathlib import Path

import psutil
import pytest
from PIL import Image

from vrbench import run
from vrbench.models.video.folder import Manifest, claim
from vrbench.records.run_folder import read_results
from vrbench.video.reader import first_frame

PLAYER = """
import json, pathlib, av, numpy as np
from PIL import ImageOps

def sample(image, prompt, seed):
    with open("calls", "a") as calls:
        print(seed, file=calls)
    if pathlib.Path("broken").exists() and seed in json.loads(pathlib.Path("broken").read_text()):
        raise RuntimeError("out of [red]memory")
    return np.stack([np.array(image.resize((32, 32))) / 255] * 2)

def solve(image, prompt, seed, video):
    with av.open(video) as container:
        return [ImageOps.pad(frame.to_image(), image.size) for frame in container.decode(video=0)]
"""
PROGRAM = """
import json, pathlib, shutil, sys
source, output, image, prompt, prompt_file, seed = sys.argv[1:]
assert prompt == pathlib.Path(prompt_file).read_text() and pathlib.Path(image).is_file() and seed[7:].isdecimal()
shutil.copy(source, output)
"""
CALLABLE = "sampler=callable", "sampler.name=modèle 1", "sampler.function=my player.py"
COMMAND = "sampler=command", "sampler.name=modèle 1"
FOLDER = Path("videos/modèle 1")


def vrbench(*arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HYDRA_FULL_ERROR", "0")
        patch.setattr(sys, "path", list(sys.path))
        patch.setattr(sys, "argv", ["vrbench", "workers=1", "device=cpu", *arguments])
        run.main()


def sample(*arguments):
    vrbench("job=sample", "dataset=dataset", "out=videos", *arguments)


def score():
    vrbench("dataset=dataset", "videos=videos", "out=scored", "report=false")
    return read_results(Path("scored"))


def videos(folder=FOLDER):
    return sorted(folder.rglob("*.mp4"))


def calls():
    seeds = [int(line) for line in Path("calls").read_text().split()]
    Path("calls").write_text("")
    return seeds


def keep_one_level():
    for state in sorted(Path("dataset").rglob("states/*.json"))[1:]:
        state.unlink()
    return min(Path("dataset").rglob("*.mp4"))


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    out = tmp_path_factory.mktemp("generated")
    vrbench("job=generate", "game=maze", "difficulty=easy", "count=5", "resolution=256", "frames=49", f"out={out}")
    return out


@pytest.fixture(autouse=True)
def project(generated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(generated, "dataset")
    Path("my player.py").write_text(PLAYER)
    Path("program.py").write_text(PROGRAM)


@pytest.mark.slow
def test_seeds_survive_resuming_and_sharding():
    sample(*CALLABLE)
    sample(*CALLABLE, "samples=2")
    seeds = calls()
    assert len(seeds) == len(set(seeds)) == len(videos()) == 10
    shutil.rmtree("videos")
    for rank in range(3):
        sample(*CALLABLE, "samples=2", f"rank={rank}", "world_size=3")
    assert sorted(calls()) == sorted(seeds)
    sample(*CALLABLE, "sampler.name=other", "seed=1")
    assert set(calls()).isdisjoint(seeds)


def test_failures_are_listed_and_stop_a_run_only_at_its_start(capsys):
    sample(*CALLABLE)
    seeds = calls()
    shutil.rmtree("videos")
    Path("broken").write_text(json.dumps(seeds))
    with pytest.raises(SystemExit, match="first 3 videos all failed"):
        sample(*CALLABLE, "seed=0")
    assert calls() == seeds[:3]
    Path("broken").write_text(json.dumps(seeds[1:4]))
    with pytest.raises(SystemExit, match="3 of 5 videos failed"):
        sample(*CALLABLE)
    assert "out of [red]memory" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="3 of 10 videos failed"):
        sample(*CALLABLE, "samples=2")
    assert len(videos()) == 7


@pytest.mark.slow
def test_a_folder_keeps_to_one_set_of_settings_and_levels():
    sample(*CALLABLE)
    for change, cause in (("seed=1", "seed"), ("sampler.pad_to=16:9", "pad_to")):
        with pytest.raises(SystemExit, match=rf"other settings \({cause}\)"):
            sample(*CALLABLE, change)
    Image.new("RGB", (64, 64)).save(min(Path("dataset").rglob("images/*.png")))
    with pytest.raises(SystemExit, match="another picture or prompt"):
        sample(*CALLABLE)
    (FOLDER / "sampling.json").unlink()
    with pytest.raises(SystemExit, match=r"no sampling\.json"):
        sample(*CALLABLE)
    assert len(calls()) == len(videos()) == 5


def test_only_other_ranks_of_a_run_share_its_folder():
    sample(*CALLABLE, "world_size=2")
    with claim(FOLDER, Manifest.model_validate_json((FOLDER / "sampling.json").read_text()), 0, 2):
        for world_size in (1, 2):
            with pytest.raises(SystemExit, match="another run"):
                sample(*CALLABLE, f"world_size={world_size}")
        sample(*CALLABLE, "world_size=2", "rank=1")
    assert len(videos()) == 5


@pytest.mark.slow
@pytest.mark.parametrize(("ratio", "shape"), [("16:9", (210, 374)), ("3:4", (280, 210))])
def test_a_padded_solution_is_judged_solved(ratio, shape):
    video = f"sampler.arguments.video={keep_one_level()}"
    sample(*CALLABLE, "sampler.function=my player.py:solve", video, f"sampler.pad_to={ratio}")
    assert first_frame(videos()[0]).shape[1:] == shape
    (result,) = score()
    assert (result.model, result.sample, result.solved) == ("modèle 1", 0, True)


def test_a_command_gets_its_words_with_no_shell():
    source = keep_one_level().rename("a $(b); é.mp4")
    words = f"{sys.executable},program.py,{source},{{output}},{{image}},{{prompt}},{{prompt_file}},--seed={{seed}}"
    sample(*COMMAND, f"sampler.command=[{words}]")
    assert [video.read_bytes() for video in videos()] == [source.read_bytes()]
    assert "program.py" not in (FOLDER / "sampling.json").read_text()


@pytest.mark.parametrize(
    ("code", "cause"),
    [("exit('no credit')", "status 1: no credit"), ("pass", "no such file"), ("out.write_text('<p>')", "not a video")],
)
def test_a_command_must_leave_a_video(code, cause, capsys):
    keep_one_level()
    Path("program.py").write_text(f"import pathlib, sys\nout = pathlib.Path(sys.argv[1])\n{code}")
    with pytest.raises(SystemExit, match="1 of 1"):
        sample(*COMMAND, f"sampler.command=[{sys.executable},program.py,{{output}}]")
    assert cause in capsys.readouterr().out and not videos()


@pytest.mark.slow
def test_a_timeout_ends_the_commands_children(capsys):
    keep_one_level()
    Path("slow.sh").write_text("sleep 100 & echo $! > child; wait")
    with pytest.raises(SystemExit, match="1 of 1"):
        sample(*COMMAND, "sampler.command=[sh,slow.sh,{output}]", "sampler.timeout_s=1")
    assert "timeout_s=1" in capsys.readouterr().out
    child = int(Path("child").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "needs sampler=NAME"),
        (("sampler=callable",), "name: Field required"),
        ((*CALLABLE, "sampler.name=../up"), "names a folder"),
        ((*CALLABLE, "sampler.pad_to=wide"), "WIDTH:HEIGHT"),
        ((*CALLABLE, "sampler.pad_to=999:1"), "1:8 to 8:1"),
        ((*CALLABLE, "sampler.fsp=3"), "fsp"),
        ((*CALLABLE, "sampler.function=json:absent"), "absent"),
        ((*CALLABLE, "rank=1"), "rank=1"),
        ((*CALLABLE, "difficulty=hard"), "not one of: easy"),
        ((*COMMAND, "sampler.command=[sh]"), "needs {output}"),
        (("sampler=wan22_ti2v_5b", "sampler.lora=absent.safetensors"), "No such file"),
    ],
)
def test_bad_settings_are_named(arguments, cause):
    with pytest.raises(SystemExit, match=cause):
        sample(*arguments)


def test_lists_of_paths_are_taken_as_typed(monkeypatch):
    seen = []
    monkeypatch.setattr("vrbench.jobs.sample.run", seen.append)
    sample("runs=[my runs/été (2), 'a,b',l'an,007,${x}]", "imports=[]")
    sample("seed=1,2", "imports=[é 1.json,b.json]", "runs=one ü", "hydra.sweep.dir=sweep", "-m")
    assert (seen[0].runs, seen[0].imports) == (["my runs/été (2)", "a,b", "l'an", "007", "${x}"], [])
    assert [(config.runs, config.imports) for config in seen[1:]] == [(["one ü"], ["é 1.json", "b.json"])] * 2


@pytest.mark.slow
@pytest.mark.filterwarnings("error:.*torch_dtype:FutureWarning")
def test_the_wan_pipeline_with_a_diffsynth_lora():
    pytest.importorskip("diffusers")
    from tests.support.tiny_wan import save_loras, save_pipeline

    keep_one_level()
    save_pipeline(Path("tiny wan"))
    save_loras(Path())
    small = {"height": 32, "width": 32, "num_frames": 5, "num_inference_steps": 2, "max_sequence_length": 16}
    wan = "sampler=wan22_ti2v_5b", "sampler.model=tiny wan", *(f"sampler.arguments.{k}={v}" for k, v in small.items())

    def made(name, *arguments):
        sample(*wan, f"sampler.name={name}", *arguments)
        return videos(Path("videos", name))[0].read_bytes()

    base, tuned = made("base"), made("tuned", "sampler.lora=diffsynth.safetensors")
    assert base != tuned
    assert made("native", "sampler.lora=diffusers.safetensors") == tuned
    assert made("off", "sampler.lora=diffsynth.safetensors", "sampler.lora_scale=0") == base
    assert [(result.model, result.status, result.solved) for result in score()] == [
        (name, "ok", False) for name in ("base", "native", "off", "tuned")
    ]
    for argument, cause in (
        ("sampler.lora=foreign.safetensors", "none of its weights"),
        ("sampler.lora=program.py", "can't be loaded"),
        ("sampler.pipeline=null", "WanPipeline takes no image"),
        ("sampler.arguments.steps=2", "steps can't be set"),
    ):
        with pytest.raises(SystemExit, match=cause):
            made("refused", argument)
