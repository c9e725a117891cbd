import csv
import re

import pytest
from markdown_it import MarkdownIt
from pyarrow import parquet

from tests.support.scored_runs import puzzle_run, video, video_run
from vrbench.errors import InputError
from vrbench.jobs import compare
from vrbench.jobs.config import Config
from vrbench.report.exports import FORMATS, write_table

AWKWARD = ["=1+1", "+1", "-1", "@x", " =1", "<img src=x>&amp;", "a|b\\|c", "a\nb", r"[1]\input{x}$%#_^~&", "*a* `b`"]


def test_every_table_is_printed_and_exported(tmp_path, capsys):
    results = [video("[/b]", 0, True), video("[/b]", 1, None, status="missing"), video("\udce9", 0, False)]
    runs = video_run(tmp_path / "v", results), puzzle_run(tmp_path / "q", {"q": [1, None]}, answer="=A1")
    compare.run(Config(runs=list(map(str, runs)), out=str(tmp_path / "out")))
    text = " ".join(capsys.readouterr().out.split())
    assert "[/b] 1 solved 0.500 [0.095, 0.905] 1/2 1 missing" in text and "partial, 1 unanswered" in text
    assert "[/b] - q +0.000" in text
    assert len(list((tmp_path / "out").iterdir())) == 24
    assert parquet.read_table(tmp_path / "out/marks.parquet")["answer"].to_pylist() == ["=A1"] * 2
    assert parquet.read_table(tmp_path / "out/results.parquet")["solved"].to_pylist() == [True, None, False]
    with pytest.raises(InputError, match="formats=xls"):
        compare.run(Config(runs=list(map(str, runs)), out=str(tmp_path), formats="xls"))


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text(tmp_path, text):
    as_parquet, as_csv, as_markdown, as_latex = write_table([{"name": text, "n": -0.5}], tmp_path / "t", list(FORMATS))
    assert parquet.read_table(as_parquet).to_pylist() == [{"name": text, "n": -0.5}]
    with as_csv.open(newline="") as file:
        assert list(csv.reader(file))[1] == ["'" * (text.strip()[0] in "=+-@") + text, "-0.5"]
    cells = [token for token in MarkdownIt().enable("table").parse(as_markdown.read_text()) if token.type == "inline"]
    assert len(cells) == 4
    assert all(part.type == "text" or part.content == "<br>" for part in cells[2].children)
    assert "".join(part.content for part in cells[2].children) == text.strip().replace("\n", "<br>")
    row = as_latex.read_text().splitlines()[-3].removesuffix(r" & -0.500 \\")
    assert re.fullmatch(r"(\\[&%$#_{}]|\\text\w+\{\}|\{[][*`-]\}|[^][\\&%$#_{}^~<>|*])+", row)
