"""From what a user types after `skin=` to a skin."""

import re
from functools import lru_cache
from pathlib import Path

from vrbench.errors import InputError
from vrbench.render.skin import Skin, SkinSpec
from vrbench.render.skins.folder import read_skin
from vrbench.render.skins.maker import make_skin
from vrbench.render.skins.plain import plain_skin

SHIPPED = Path(__file__).parents[2] / "skins"


def shipped_skins(spec: SkinSpec) -> list[str]:
    """The plain skin comes first: every game has it."""
    folders = {path.parent.name for path in (SHIPPED / spec.game).glob("*/description.json")}
    return ["plain", *sorted(folders - {"plain"})]


def find_skin(spec: SkinSpec, name_or_dir: str = "plain") -> Skin:
    """A shipped name, "seed-N" or a folder. Write ./NAME for a folder that has a shipped skin's name."""
    if (skin := _built_in(spec, name_or_dir)) is not None:
        return skin
    folder = Path(name_or_dir).expanduser()
    if not name_or_dir or not folder.is_dir():
        names = ", ".join(shipped_skins(spec))
        raise InputError(f"skin={name_or_dir} is not a folder, seed-N or one of {spec.game}'s skins: {names}")
    return read_skin(spec, folder)


def find_skin_under(spec: SkinSpec, name: str, skins_root: Path | str | None) -> Skin:
    """`<skins_root>/<game>/` is looked in first."""
    own = Path(skins_root).expanduser() / spec.game / name if skins_root else None
    return find_skin(spec, str(own.absolute()) if own and own.is_dir() else name)


@lru_cache(maxsize=64)
def _built_in(spec: SkinSpec, name: str) -> Skin | None:
    if name == "plain":
        return plain_skin(spec)
    if seeded := re.fullmatch(r"seed-([0-9]{1,30})", name):
        return make_skin(spec, int(seeded[1]))
    return read_skin(spec, SHIPPED / spec.game / name) if name in shipped_skins(spec) else None
