import os
import re
import shutil
import subprocess

import pytest

from tests.support.scored_runs import puzzle_run, video, video_run
from vrbench.records.results import Review, Verdict
from vrbench.records.run_folder import write_summary
from vrbench.report import leaderboard
from vrbench.report.outcomes import outcomes
from vrbench.report.paper.names import for_pdflatex, pdflatex_sets, shortened
from vrbench.report.paper.table import latex_table, table_cells
from vrbench.report.runs import load_runs

GAMES = ("maze", "maze3d", "pathfinder", "sokoban", "trapfield", "wallmaze", "a_game & of #someone else")
HOSTILE = [
    r"\input{nowhere} 100% $x^2$ #1 ~_&{",
    '[3cm]*<b>|"!`--\n\x07',
    "通义万相-视频生成模型",
    "Müller Ångström α-ß 🎬",
    "W" * 300 + "-1",
    "W" * 301 + "-1",
    "checkpoints/" * 9 + "step-500",
]


def table_of(*folders):
    return table_of_runs(load_runs(folders))


def table_of_runs(runs):
    board = leaderboard.rank(table := outcomes(runs), runs)
    cells = table_cells(table, board)
    return cells, latex_table(cells, board, runs)


def compiled(folder, text):
    """The log of an article, whose text is narrower than a conference's."""
    if not (shutil.which("pdflatex") and subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).stdout):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pdflatex and booktabs are not installed")
    (folder / "table.tex").write_text(text, encoding="ascii")
    (folder / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{table}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return (folder / "paper.log").read_text(errors="replace")


@pytest.mark.parametrize(("models", "games", "tables"), [(14, 7, 1), (20, 9, 4)])
def test_it_compiles_and_fits_the_page(tmp_path, models, games, tables):
    names = [*HOSTILE, *(f"model-{n}" for n in range(models))][:models]
    results = [
        video(name, level, (level + at) % 3 > 0, game=game)
        for at, name in enumerate(names)
        for game in [*GAMES, "extra", "more"][:games]
        for level in range(3 if at else 2)
    ]
    run = video_run(tmp_path / "run", results)
    write_summary(run, {"tracker": "optical_flow", "protocol": "paper", "config": {}})
    plans = puzzle_run(tmp_path / "plans", {"whole": [1, 0, 1], "cut off": [1, None, None]})
    _, text = table_of(run, plans)
    log = compiled(tmp_path, text)
    assert not re.search("Overfull|Float too large|Missing character", log)
    assert text.count(r"\toprule") == tables
    assert r"Tracker: optical\_flow; protocol: paper." in text and "Solved (" in text and r"95\% intervals" in text


def test_bold_is_the_best_of_its_kind_among_the_ranked(tmp_path):
    wins = {"a": [1, 1, 0], "tied": [0, 1, 1], "partial": [1]}
    results = [video(name, level, bool(won)) for name, own in wins.items() for level, won in enumerate(own)]
    results += [video(name, 0, False, game="sokoban") for name in ("a", "tied")]
    plans = puzzle_run(tmp_path / "plans", {"whole": [1, 0, 0], "worse": [0, 0, 0], "cut off": [1, None, None]})
    cells, text = table_of(video_run(tmp_path / "run", results), plans)
    best = {(cell["model"], cell["game"]) for cell in cells if cell["best"]}
    assert best == {(name, game) for name in ("a", "tied", "whole") for game in ("maze", None)}
    assert r"a & \textbf{66.7} & 0.0 & \textbf{50.0} & 4/4" in text
    assert r"partial & 33.3\rlap{$^{\dagger}$} & -- & 25.0\rlap{$^{\dagger}$} & 1/4" in text
    assert r"cut off$^\ddagger$ & 100.0" in text
    assert text.index("Video models") < text.index("partial &") < text.index("Vision") < text.index("whole &")


def test_a_persons_verdict_is_marked(tmp_path):
    runs = load_runs([video_run(tmp_path / "run", [video("a", 0, True), video("a", 0, True, game="sokoban")])])
    assert r"\ast" not in table_of_runs(runs)[1]
    runs[0].results[0].review = Review(True, True, None, "", Verdict(False, True, True, [], 0.5, None))
    text = table_of_runs(runs)[1]
    assert r"a & 100.0\rlap{$^{\ast}$} & 100.0 & 100.0\rlap{$^{\ast}$}" in text
    assert "1 reviewed, 1 overruled" in text


def test_names_stay_apart_and_readable():
    assert len(set(shortened(HOSTILE, 40, pdflatex_sets).values())) == len(HOSTILE)
    assert shortened(HOSTILE, 40, pdflatex_sets)[HOSTILE[-1]].endswith("step-500")
    assert for_pdflatex("Mu\u0308ß 模") == r"M\"{u}\ss{} U+6A21"
