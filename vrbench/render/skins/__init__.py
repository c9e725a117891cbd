"""Finding, reading, writing, making and checking skins."""

from vrbench.render.skins.check import check_skin
from vrbench.render.skins.folder import read_skin, write_skin
from vrbench.render.skins.lookup import find_skin, shipped_skins
from vrbench.render.skins.maker import make_skin

__all__ = ["check_skin", "find_skin", "make_skin", "read_skin", "shipped_skins", "write_skin"]
