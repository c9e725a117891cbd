"""Finding, reading, writing, making and checking skins."""

from vrbench.render.skins.folder import read_skin, write_skin
from vrbench.render.skins.lookup import find_skin, shipped_skins

__all__ = ["find_skin", "read_skin", "shipped_skins", "write_skin"]
