import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from PIL import Image, ImageOps
from torch.utils._pytree import tree_leaves

from vrbench import find_levels
from vrbench.jobs import generate
from vrbench.jobs.config import Config
from vrbench.referee import cache as level_cache
from vrbench.referee.cache import PreparedLevelCache
from vrbench.referee.prepared_level import PreparedLevel


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    out = tmp_path_factory.mktemp("levels")
    generate.run(Config(game="maze,sokoban", difficulty="easy", count=1, video=False, out=str(out), workers=1))
    return out


@pytest.fixture
def levels(dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("VRBENCH_CACHE", str(tmp_path / "cache"))
    return find_levels(shutil.copytree(dataset, tmp_path / "dataset"))


@pytest.fixture
def built(monkeypatch):
    """The games whose prepared levels were built."""
    games, build = [], PreparedLevel.of
    monkeypatch.setattr(PreparedLevel, "of", lambda game, picture: games.append(game) or build(game, picture))
    return games


def as_in_a_new_run(files):
    return PreparedLevelCache(on_disk=True).of_files(files)


def test_a_level_is_built_once_for_all_threads_and_runs(levels, built):
    with ThreadPoolExecutor(4) as pool:
        prepared_levels = list(pool.map(PreparedLevelCache(on_disk=True).of_files, levels * 4))
    for files, prepared in zip(levels, prepared_levels, strict=False):
        again = as_in_a_new_run(files)
        for ours, theirs in (prepared.template, again.template), (prepared.template.in_grey, again.template.in_grey):
            tensors = (tree_leaves((one.luma, one.contrasts, one.on(torch.device("cpu")))) for one in (ours, theirs))
            assert all(map(torch.equal, *tensors)) and torch.equal(prepared.fields, again.fields)
            for first, second in (prepared, again), (ours, theirs):
                numbers = {name: value for name, value in vars(first).items() if isinstance(value, int | float | str)}
                assert vars(second).items() >= numbers.items()
    assert len(built) == len(levels)


def test_a_new_picture_or_a_damaged_entry_is_built_again(levels, built, tmp_path):
    first = as_in_a_new_run(levels[0])
    (entry,) = (tmp_path / "cache/levels").iterdir()
    content = bytearray(entry.read_bytes())
    content[len(content) // 2] ^= 1
    for damaged in (bytes(content), content[:1000], b""):
        entry.write_bytes(damaged)
        assert torch.equal(as_in_a_new_run(levels[0]).fields, first.fields)
    assert len(built) == 4
    ImageOps.invert(Image.open(levels[0].image).convert("RGB")).save(levels[0].image)
    assert not torch.equal(as_in_a_new_run(levels[0]).template.luma, first.template.luma)


def test_the_cache_keeps_to_its_size_and_may_be_unwritable(levels, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(level_cache, "_STORES_A_SWEEP", 1)
    as_in_a_new_run(levels[0])
    (oldest,) = (tmp_path / "cache/levels").iterdir()
    monkeypatch.setattr(level_cache, "DISK_BYTES", 1.5 * oldest.stat().st_size)
    as_in_a_new_run(levels[1])
    (newest,) = (tmp_path / "cache/levels").iterdir()
    assert newest != oldest
    monkeypatch.setenv("VRBENCH_CACHE", str(newest))
    assert [as_in_a_new_run(files).least_cost > 0 for files in levels] == [True, True]
    assert caplog.text.count("can't be cached") == 1
