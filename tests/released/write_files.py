"""`python tests/released/write_files.py` stores what this version writes. Its interface.json is written by hand."""

import json
import shutil
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from vrbench import Curriculum, Problems, __version__
from vrbench.jobs.config import Config
from vrbench.records.run_folder import read_results

SMALL = {"difficulty": "easy", "resolution": "96", "frames": 17}
STATES = {"difficulty": "easy", "count": 1, "images": False, "video": False}
SAMPLER = {"kind": "command", "name": "copier", "command": ["cp", "videos/model/easy_0001.mp4", "{output}"]}


def job(name, **settings):
    import_module(f"vrbench.jobs.{name}").run(Config(job=name, workers=1, **{"report": False} | settings))


def write_files():
    job("generate", game="maze", count=2, out="dataset", **SMALL)
    job("generate", game="maze,trapfield,sokoban,pathfinder,maze3d", out="states", **STATES)
    Path("videos/model").mkdir(parents=True)
    shutil.copy("dataset/maze/plain/easy/videos/easy_0001.mp4", "videos/model")
    Path("videos/model/easy_0001_1.mp4").write_text("not a video\n")
    job("score", dataset="dataset", videos="videos", out="scored")
    job("ask", dataset="dataset", out="asked", model={"id": "perfect", "name": "perfect", "kind": "scripted"})

    row = read_results(Path("scored"))[0]
    decision = {"video": row.video, "content": row.content, "solved": False, "at": "2025-01-01T10:00:00Z"}
    Path("saved.json").write_text(json.dumps({"format_version": 1, "kind": "corrections", "corrections": [decision]}))
    shutil.copytree("scored", "reviewed")
    job("review", file="saved.json", out="reviewed")
    job("report", runs=["reviewed"], videos="videos", out="shown")
    for path in Path("shown").glob("[!.]*"):  # The pages are made again from the run.
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    job("sample", dataset="dataset", out="sampled", sampler=SAMPLER)
    job("render", dataset="dataset", out="rendered", resolution="128x96", fit="pad", frames=17, prompt="Go, {player}.")
    job("export", dataset="rendered")
    job("export", dataset="rendered", trainer="flow_factory")

    job("generate", game="wallmaze", count=1, answer="line", out="walls", **SMALL | {"resolution": "192"})
    Path("lines/model").mkdir(parents=True)
    shutil.copy(next(Path("walls").glob("**/line_images/*.png")), "lines/model")
    job("score", dataset="walls", videos="lines", answer="line", out="scored_lines")

    Path("maps").mkdir()
    Path("maps/drawn.txt").write_text("+--+--+\n|S    |\n+--+  +\n|G    |\n+--+--+\n")
    Path("maps/boxes.txt").write_text("######\n#@$ .#\n######\n")
    job("import", source="maps", out="imported", images=False, video=False)

    problems = Problems("maze", seed=3, curriculum=Curriculum())
    Path("problems.json").write_text(json.dumps(problems.state_dict()) + "\n")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(folder):
        write_files()
        for path in Path().rglob("*"):
            if path.suffix in (".json", ".jsonl", ".csv"):
                path.write_bytes(path.read_bytes().replace(bytes(Path.cwd()), b"/data"))
        shutil.copytree(".", Path(__file__).parent / __version__, ignore=shutil.ignore_patterns("*lock*"))
