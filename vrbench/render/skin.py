"""A skin: the pictures or colours that a game is drawn with, and the words for them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from PIL.Image import Image

Kind = Literal["floor", "road", "wall", "hazard", "player", "goal", "box", "start", "outline"]


class Asset(NamedTuple):
    """`name` is the file's stem, or the key in colors.json. `phrase` is its key in description.json, if it has one."""

    name: str
    kind: Kind
    phrase: str | None


class SkinSpec(NamedTuple):
    """What a game needs of a skin. Makers and checks go by each asset's kind, so they serve any game."""

    game: str
    assets: tuple[Asset, ...]
    colours_only: bool = False


@dataclass(frozen=True, eq=False)
class Skin:
    """RGBA `images` of any size, or RGB `colours`, by asset name. `phrases` may be empty: only prompts need them."""

    name: str
    images: Mapping[str, Image] = field(default_factory=dict)
    colours: Mapping[str, tuple[int, int, int]] = field(default_factory=dict)
    phrases: Mapping[str, str] = field(default_factory=dict)
