"""Write batches of levels in the published layout. A level's file that exists is never written again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from vrbench.errors import InputError, require_choice
from vrbench.games.datasets.prompts import check_template, write_prompt
from vrbench.games.line_answers import require_line_game
from vrbench.games.registry import game_class
from vrbench.generation.drawer import Drawer
from vrbench.generation.levels import TooFewLevels, distinct_draws
from vrbench.generation.manifest import SUFFIXES, Entry, Manifest, digests_in
from vrbench.generation.on_ray import RayDrawer, media_on_ray
from vrbench.generation.plan import Batch, FillIn, Media
from vrbench.levels.level import Level
from vrbench.levels.padding import write_padding
from vrbench.levels.state_file import write_level
from vrbench.records.files import write_json
from vrbench.records.store import only_writer
from vrbench.render.skin import Skin
from vrbench.render.skins.folder import phrases_file, write_phrases
from vrbench.workers.cluster import EXECUTORS, connected
from vrbench.workers.cores import usable_cores

# What is being done, how many are done, and of how many.
Report = Callable[[str, int, int], None]
# A video that has too few frames for its route, and how many it needs.
Hurried = Callable[[Path, int], None]


class Outcome(NamedTuple):
    """`levels` counts the `kept` ones of earlier runs too. `shortfall` says why they are fewer than asked for."""

    batch: Batch
    levels: int
    kept: int
    shortfall: str | None


def write_dataset(
    out: Path,
    batches: Sequence[Batch],
    media: Media,
    *,
    workers: int = 1,
    executor: str = "local",
    report: Report = lambda *_: None,
    hurried: Hurried = lambda *_: None,
) -> list[Outcome]:
    """Every batch is checked against the folder before any is written. Earlier batches have first pick of levels."""
    require_choice("executor", executor, EXECUTORS)
    on_ray = executor == "ray"
    for batch in batches if media.prompt is not None else ():
        check_template(media.prompt or "", batch.recipe.game)
    for batch in batches if media.line else ():
        require_line_game(game_class(batch.recipe.game))
    with only_writer(out), connected() if on_ray else nullcontext():
        manifests = [Manifest(out, batch, media) for batch in batches]
        seen = {game: digests_in(out, game) for game in {batch.recipe.game for batch in batches}}
        with (RayDrawer if on_ray else Drawer)(workers) as drawer:
            outcomes = [_write_states(each, drawer, seen[each.batch.recipe.game], report) for each in manifests]
        with _media_writer(out, batches, media, workers, on_ray) as fill_in, _open_to_advice(manifests, media):
            for manifest in manifests:
                for skin in manifest.batch.skins if manifest.entries else ():
                    folder = manifest.batch.folder(out, skin)
                    if media.video:
                        write_padding(folder, media.look.padded_to)
                    write_prompt(folder, manifest.batch.recipe.game, skin, media.prompt, line=media.line)
                    if fill_in:
                        _write_media(manifest, skin, fill_in, report, hurried)
                    _write_description(manifest, skin)
                    _write_results(manifest, skin)
    return outcomes


@contextmanager
def _open_to_advice(manifests: Sequence[Manifest], media: Media) -> Iterator[None]:
    """After a video is refused, the next run may bring other settings, or else the message says that it may not."""
    try:
        yield
    except InputError as error:
        if not media.video:
            raise
        for manifest in manifests:
            manifest.note_refusal()
        if any(manifest.videos_bind for manifest in manifests):
            raise InputError(f"{error} (other video settings need another out: this one has earlier videos)") from error
        raise


def _media_writer(
    out: Path, batches: Sequence[Batch], media: Media, workers: int, on_ray: bool
) -> AbstractContextManager[FillIn | None]:
    if not (media.images or media.video):
        return nullcontext()
    if on_ray:
        return media_on_ray(out, [skin for batch in batches for skin in batch.skins], media, workers)
    from vrbench.generation.media import fill_in_media  # Only pictures need torch.

    return nullcontext(lambda folder, names, skin: fill_in_media(folder, names, skin, media, workers or usable_cores()))


def _write_states(manifest: Manifest, drawer: Drawer, seen: set[str], report: Report) -> Outcome:
    batch, entries = manifest.batch, manifest.entries
    kept, shortfall = len(entries), None
    folders = [batch.folder(manifest.out, skin) / "states" for skin in batch.skins]
    manifest.save()
    present = {folder: _names_in(folder) for folder in folders}
    for level_id, entry in enumerate(entries, 1):
        name = f"{batch.level_name(level_id)}.json"
        if lacking := [folder for folder in folders if name not in present[folder]]:
            _write_state(_draw_again(manifest, entry), lacking, name)
            report(f"{batch}: levels", level_id, max(kept, batch.count))
    try:
        for fresh in distinct_draws(
            drawer, batch.recipe, batch.count - kept, seen, entries[-1].draw + 1 if kept else 0
        ):
            first_id = len(entries) + 1
            manifest.add(Entry(draw.number, draw.digest, repeats) for draw, repeats in fresh)
            for level_id, (draw, _) in enumerate(fresh, first_id):
                _write_state(draw.level, folders, f"{batch.level_name(level_id)}.json")
            report(f"{batch}: levels", len(entries), batch.count)
    except TooFewLevels as error:
        shortfall = str(error)
    return Outcome(batch, len(entries), kept, shortfall)


def _draw_again(manifest: Manifest, entry: Entry) -> Level:
    draws = manifest.batch.recipe.draw(range(entry.draw, entry.draw + 1))
    if not draws or draws[0].digest != entry.digest:
        raise InputError(f"{manifest.out}: another version of the generator made {manifest.batch}; choose another out")
    return draws[0].level


def _write_state(level: Level, folders: list[Path], name: str) -> None:
    for folder in folders:
        write_level(level, folder / name)


def _write_media(manifest: Manifest, skin: Skin, fill_in: FillIn, report: Report, hurried: Hurried) -> None:
    batch = manifest.batch
    names = [batch.level_name(level_id) for level_id in range(1, len(manifest.entries) + 1)]
    folder = batch.folder(manifest.out, skin)
    for done, needed in enumerate(fill_in(folder, names, skin), 1):
        if needed:
            hurried(folder / "videos" / f"{names[done - 1]}.mp4", needed)
        report(f"{batch}: drawing in {skin.name}", done, len(names))


def _write_description(manifest: Manifest, skin: Skin) -> None:
    folder = manifest.batch.folder(manifest.out, skin).parent
    if skin.phrases and not phrases_file(folder):
        write_phrases(game_class(manifest.batch.recipe.game).skin_spec, skin, folder)


def _write_results(manifest: Manifest, skin: Skin) -> None:
    batch, entries = manifest.batch, manifest.entries
    folder = batch.folder(manifest.out, skin)
    present = {kind: _names_in(folder / kind) for kind in SUFFIXES}

    def files(stem: str) -> dict[str, str | None]:
        names = {kind: stem + suffix for kind, suffix in SUFFIXES.items()}
        return {kind.removesuffix("s"): name if name in present[kind] else None for kind, name in names.items()}

    total = max(batch.count, len(entries))
    results = {
        "skin": skin.name,
        "difficulty": batch.difficulty,
        "total": total,
        "generated": len(entries),
        "failed": total - len(entries),
        "total_duplicates": sum(entry.repeats for entry in entries),
        "levels": [
            {
                "level_id": level_id,
                "files": files(batch.level_name(level_id)),
                "status": "success",
                "duplicate_retries": entry.repeats,
                "level_hash": entry.digest,
            }
            for level_id, entry in enumerate(entries, 1)
        ],
    }
    write_json(folder / "results.json", results, indent=None)


def _names_in(folder: Path) -> set[str]:
    return {path.name for path in folder.glob("*")}
