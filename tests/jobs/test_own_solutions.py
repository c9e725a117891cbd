"""A dataset's own solutions score 1 however they are foldered, filtered, split or renamed, beside any other file."""

import shutil
from pathlib import Path
from random import Random

import pytest

from tests.support.datasets import add_levels, touch
from vrbench import InputError, find_levels
from vrbench.jobs import export, generate, score
from vrbench.jobs.config import Config
from vrbench.jobs.run_pairing import pair_run
from vrbench.records.run_folder import read_results, read_summary

UNRELATED = (
    "preview.mp4",
    "notes.txt",
    "easy_00012.mp4",
    "ghost/intro.gif",
    "ghost/trapfield/easy_0001.mp4",
    "trapfield_easy_0001_seed1.mp4",
    "easy_0001_plots/loss.png",
)


def random_choice(random, dataset):
    """Settings that choose some of the levels, and those levels."""
    every = find_levels(dataset, both_splits=True)
    one = random.choice(every)
    keys = random.sample(["game", "skin", "difficulty"], random.randint(0, 3))
    depth = random.choice([0, 0, 1, 2, 3, 4])
    below = dataset.joinpath(*one.folder.relative_to(dataset).parts[:depth])
    chosen = [
        level
        for level in every
        if level.state.is_relative_to(below)
        and all(getattr(level, key) == getattr(one, key) for key in [*keys, "split"])
    ]
    return {"dataset": str(below), "split": one.split, **{key: getattr(one, key) for key in keys}}, chosen


def lay_out(random, dataset, root):
    """Copies every solution, with each of its labels in a folder or in its name. Returns each copy's level."""
    in_folders = random.choice([(), ("split",), ("split", "game"), ("split", "game", "skin"), ("game", "difficulty")])
    joint, cased = random.choice("_- "), random.choice([str, str.upper])
    before, after = (
        random.choice(["", "run7_"]),
        random.choice(["_{}", "_seed{}", "_wan2.2_seed{}", "_{:05}_", " v{}x"]),
    )
    truth = {}
    for level in find_levels(dataset, both_splits=True):
        named = [getattr(level, key) for key in ("split", "game", "skin") if key not in in_folders]
        for number, solution in enumerate(level.solutions):
            stem = cased(before + joint.join([*named, level.name]) + after.format(number))
            copy = root.joinpath("model", *(getattr(level, key) for key in in_folders), f"{stem}.mp4")
            copy.parent.mkdir(parents=True, exist_ok=True)
            truth[shutil.copy(solution, copy)] = level
    return truth


def add_unrelated(random, root, videos):
    touch(root, *UNRELATED, *(f"model/{name}" for name in UNRELATED))
    for video in random.sample(sorted(videos), 3):
        video.with_suffix(random.choice([".gif", ".webp", ".json"])).touch()


def counted(settings):
    pairings = pair_run(Config(**settings)).pairings
    return [(each.video, each.model, each.level, each.sample) for each in pairings if each.level]


@pytest.fixture(scope="module")
def empty_videos(tmp_path_factory):
    dataset, random = tmp_path_factory.mktemp("own") / "ds", Random(0)
    for split in ("train", "eval"):
        for game, skin in (("maze", "plain"), ("maze", "ice"), ("maze3d", "plain")):
            for difficulty in ("easy", "hard"):
                folder = add_levels(dataset / split / game / skin / difficulty, game, count=2)
                names = [f"{difficulty}_000{n}_{k}.mp4" for n in (1, 2) for k in range(random.randint(1, 3))]
                touch(folder / "videos", *names)
    return dataset


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_each_chosen_solution_is_paired_with_its_level_and_nothing_else_counts(empty_videos, tmp_path, seed):
    random = Random(seed)
    settings, chosen = random_choice(random, empty_videos)
    in_place = counted(settings | {"videos": str(empty_videos)})
    assert {video: level for video, _, level, _ in in_place} == {v: each for each in chosen for v in each.solutions}

    truth = lay_out(random, empty_videos, tmp_path)
    found = counted(settings := settings | {"videos": str(tmp_path)})
    assert {video: level for video, _, level, _ in found} == {v: its for v, its in truth.items() if its in chosen}
    assert {model for _, model, _, _ in found} == {"model"}
    assert len({(level, sample) for _, _, level, sample in found}) == len(found)
    add_unrelated(random, tmp_path, truth)
    assert counted(settings) == found


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    dataset = tmp_path_factory.mktemp("filmed") / "ds"
    generate.run(Config(game="maze,sokoban", difficulty="easy", count=1, eval_count=1, out=str(dataset), workers=1))
    return dataset


def figures(out, **settings):
    score.run(Config(out=str(out), workers=1, isolate=False, report=False, **settings))
    summary = read_summary(out)
    assert summary["means"]["solved"] == 1 and summary["counts"]["missing"] == 0
    return summary["means"], summary["counts"], summary["by_model"]


@pytest.mark.slow
@pytest.mark.parametrize("pair", ["name", "picture"])
def test_the_dataset_against_itself_has_one_line_for_the_other_split(filmed, tmp_path, capsys, pair):
    figures(tmp_path, dataset=str(filmed), videos=str(filmed), pair=pair)
    printed = capsys.readouterr().out
    assert "(2):\n  2 videos of the train split, which split=train scores\n\n" in printed


@pytest.mark.parametrize("seed", range(2))
def test_copies_score_one_and_unrelated_files_change_no_figure(filmed, tmp_path, seed):
    random, videos = Random(seed), tmp_path / "videos"
    settings = random_choice(random, filmed)[0] | {"videos": str(videos)}
    truth = lay_out(random, filmed, videos)
    before = figures(tmp_path / "out", **settings)
    add_unrelated(random, videos, truth)
    assert figures(tmp_path / "out", **settings) == before


def test_random_names_by_picture_and_by_a_manifest_that_changes(filmed, tmp_path):
    videos, out, random = tmp_path / "videos", tmp_path / "out", Random(0)
    (videos / "step_1000").mkdir(parents=True)
    truth = {}
    for level in find_levels(filmed, both_splits=True):
        name = f"step_1000/{random.getrandbits(40):x}.mp4"
        shutil.copy(level.solutions[0], videos / name)
        truth |= {name: level} if level.split == "eval" else {}
    folders = {"dataset": str(filmed), "videos": str(videos)}
    with pytest.raises(InputError, match="no video could be scored"):
        score.run(Config(out=str(out), workers=1, isolate=False, report=False, **folders))
    by_picture = figures(out, pair="picture", **folders)
    paired = {row.video: (row.game, row.step) for row in read_results(out) if row.level}
    assert paired == {name: (level.game, 1000) for name, level in truth.items()}

    def write_manifest(levels):
        rows = (f"{name},{level.image}\n" for name, level in zip(truth, levels, strict=True))
        Path(folders.setdefault("manifest", str(tmp_path / "m.csv"))).write_text("video,image\n" + "".join(rows))

    write_manifest(truth.values())
    assert figures(out, **folders) == by_picture and read_summary(out)["reused"] == 2
    write_manifest(reversed(truth.values()))
    score.run(Config(out=str(out), workers=1, isolate=False, report=False, **folders))
    assert (read_summary(out)["reused"], read_summary(out)["means"]["solved"]) == (0, 0)


def test_an_exported_table_is_a_manifest_whose_pictures_are_matched_by_likeness(filmed, tmp_path):
    export.run(Config(dataset=str(filmed), out=str(tmp_path), split="eval", merge=True, input_image="frame0"))
    manifest = tmp_path / "eval/all/metadata.csv"
    _, counts, _ = figures(tmp_path / "out", dataset=str(filmed), videos=str(filmed), manifest=str(manifest))
    assert counts["scored"] == 2
