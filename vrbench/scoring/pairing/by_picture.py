"""pair=picture: each video's first frame tells its level. Its path still tells the model, step and sample."""

from collections.abc import Sequence
from pathlib import Path

from vrbench.levels.dataset import LevelFiles
from vrbench.scoring.pairing.by_name import Match, Pairer
from vrbench.scoring.pairing.names import ParsedName
from vrbench.scoring.pairing.pairings import Pairing, listed, settled

_OTHER_WAYS = "put the level's name in the video's and leave out pair=picture, or use manifest=FILE"


def pair_by_picture(pairer: Pairer) -> list[Pairing]:
    videos = pairer.videos()
    matches = zip(videos, match_pictures(pairer, videos, _OTHER_WAYS), strict=True)
    pairings = []
    for video, match in matches:
        if match.level or match.error:
            match.reading = pairer.match_video(video).reading
            if match.error and not match.candidates:
                advice = pairer.split_advice(match.reading, [pairer.place_of(video)])
                match.error = match.error.replace("; ", f"; {advice}", 1)
            pairings.append(pairer.pairing(video, match))
    return settled(pairings)


def match_pictures(pairer: Pairer, files: Sequence[Path], advice: str) -> list[Match]:
    """Levels that a filter leaves out take part, or their videos might pass for those of a level that looks alike."""
    if not files:
        return []
    from vrbench.scoring.pairing.pictures.matching import match_by_picture

    def match(candidates: Sequence[LevelFiles]) -> Match:
        chosen = [level for level in candidates if not pairer.is_left_out(level)]
        if not candidates:
            cause = "its first frame is no level's picture, or can't be read"
            return Match(None, ParsedName(), f"fits no level: {cause}; check dataset= and split=, {advice}")
        if len(candidates) > 1 and chosen:
            error = f"fits several levels by its picture: {listed(candidates)}; {advice}"
            return Match(None, ParsedName(), error, candidates)
        return Match(chosen[0] if chosen else None, ParsedName())

    return list(map(match, match_by_picture(files, [*pairer.levels, *pairer.left_out])))
