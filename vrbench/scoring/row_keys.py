"""A digest of all that decides a video's result. A stored row holds for as long as its key does."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path

from vrbench import __version__
from vrbench.errors import InputError
from vrbench.records.corrections import latest, read_corrections, write_corrections
from vrbench.records.run_folder import read_summary
from vrbench.scoring.contents import Content, Contents, digest, read_contents
from vrbench.scoring.pairing import Pairing
from vrbench.scoring.settings import ScoreSettings

# Raise it with any change, between releases, that can alter a result.
SCORER_VERSION = 5
# The scorers that went out under each version, whose rows a rerun judges again.
RELEASED_SCORERS = ((2, "0.1.0"), (1, "0.1.0"))


def row_keys(
    pairings: Sequence[Pairing], settings: ScoreSettings, threads: int, version: tuple[int, str] | None = None
) -> dict[str, str | None]:
    """Reads the files. For several versions or settings, read them once and use `keys_of`."""
    return keys_of(read_contents(pairings, threads), settings, version)


def keys_of(
    contents: Contents, settings: ScoreSettings, version: tuple[int, str] | None = None
) -> dict[str, str | None]:
    """By video name; None if a file is unpaired or unreadable."""
    # Rows of moving answers were stored before there were others, and keep their keys.
    deciding = {name: value for name, value in asdict(settings).items() if (name, value) != ("answer", "motion")}
    scorer = *(version or (SCORER_VERSION, __version__)), deciding

    def key(content: Content) -> str:
        pairing, video, level, _ = content
        return digest((scorer, pairing.name, pairing.model, pairing.sample, (video, level)))[:32]

    return {name: key(content) if content else None for name, content in contents.items()}


def tie_corrections(out: Path, contents: Contents) -> None:
    """Before a run is scored again, give a content to each correction that has only its row's key.

    If today's files give that key under the earlier run's settings, they are the files that were reviewed.
    """
    corrections = read_corrections(out)
    if not (loose := {each.video: contents.get(each.video) for each in corrections if not each.content}):
        return
    try:
        earlier = read_summary(out).get("config", {})
        given = {
            field.name: earlier[field.name] for field in fields(ScoreSettings) if earlier.get(field.name) is not None
        }
        settings = ScoreSettings(**given)
    except InputError:
        return
    keys = [keys_of(loose, settings, version) for version in (None, *RELEASED_SCORERS)]
    for place, each in enumerate(corrections):
        content = None if each.content else loose[each.video]
        if content and each.key and any((its[each.video] or "").startswith(each.key) for its in keys):
            corrections[place] = each.model_copy(update={"content": content.tie})
    write_corrections(out, latest(corrections))
