import csv
import json

import pytest

from tests.support.datasets import add_levels, touch
from vrbench.errors import InputError
from vrbench.games.datasets.export import export_metadata
from vrbench.jobs import export
from vrbench.jobs.config import Config


def filmed(folder, videos=("",)):
    name = f"{folder.name}_0001"
    touch(add_levels(folder, count=2), f"images/{name}.png", *(f"videos/{name}{end}.mp4" for end in videos))


def describe(folder, player):
    folder.mkdir(parents=True, exist_ok=True)
    phrases = {"player": player, "goal": "nest", "wall": "hedge", "floor": "lawn"}
    (folder / "description.json").write_text(json.dumps({"visual_description": phrases}), encoding="utf-8-sig")


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_table_for_each_folder_and_a_row_for_each_video(tmp_path):
    filmed(tmp_path / "train/maze/plain/easy", ("", "_10", "_2"))
    filmed(tmp_path / "eval/regular_maze/plain/hard")
    result = export_metadata(tmp_path)
    train, held_out = (
        tmp_path / f"metadata/{name}/metadata.csv" for name in ("train/maze_plain_easy", "eval/regular_maze_plain_hard")
    )
    assert result == ({train: 2, held_out: 1}, 2)
    assert list(rows(train)[0]) == ["video", "prompt", "input_image"]
    assert [row["video"] for row in rows(train)] == [f"train/maze/plain/easy/videos/easy_0001_{n}.mp4" for n in (2, 10)]
    assert (tmp_path / rows(held_out)[0]["input_image"]).is_file()


def test_merging_and_filters_without_splits(tmp_path):
    for folder in ("plain/easy", "plain/hard", "plain/medium", "farm/easy"):
        filmed(tmp_path / "maze" / folder)
    describe(tmp_path / "maze/farm", "hen")
    export.run(Config(dataset=str(tmp_path), merge=True))
    export.run(Config(dataset=str(tmp_path), merge=True, game="maze", skin="plain", difficulty="hard,easy"))
    assert len(rows(tmp_path / "metadata/all/metadata.csv")) == 4
    assert len(rows(tmp_path / "metadata/maze_plain_easy_hard/metadata.csv")) == 2
    with pytest.raises(InputError, match="skin=moon is not one of: farm, plain"):
        export_metadata(tmp_path, skins=["moon"])


def test_where_phrases_come_from(tmp_path):
    data, skins = tmp_path / "data", tmp_path / "skins"
    filmed(data / "maze/7/easy")
    with pytest.raises(InputError, match=r"7/description\.json"):
        export_metadata(data, skins_root=skins)
    assert not (data / "metadata").exists()
    for folder, player in ((skins / "maze/7", 'hen, "red"\n=1'), (data / "maze/7", "canard doré")):
        describe(folder, player)
        (table,) = export_metadata(data, skins_root=skins).rows
        assert player in rows(table)[0]["prompt"]
    describe(data / "maze/7", " ")
    with pytest.raises(InputError, match=r"visual_description\.player"):
        export_metadata(data)


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", "\t=a"])
def test_no_cell_starts_a_formula(tmp_path, name):
    filmed(tmp_path / name / "easy")
    describe(tmp_path / name, name)
    ((row,),) = map(rows, export_metadata(tmp_path).rows)
    assert not any(cell.startswith(tuple("=+-@\t")) for cell in row.values())
    assert (tmp_path / row["video"]).is_file()


def test_published_levels_export_with_published_skins(shared, tmp_path):
    result = export_metadata(shared / "sample/dataset", out=tmp_path, skins_root=shared / "sample/skins")
    assert len(result.rows) == len(list((shared / "sample/dataset").glob("*/*/*/states")))
    assert "golden ball" in rows(tmp_path / "maze3d_1_easy/metadata.csv")[0]["prompt"]
