"""Pair videos with their levels: by name, by a manifest or by picture."""

from vrbench.scoring.pairing.by_name import pair_videos
from vrbench.scoring.pairing.pairings import Pairing
from vrbench.scoring.pairing.published import pair_published

__all__ = ["Pairing", "pair_published", "pair_videos"]
