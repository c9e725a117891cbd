"""Read a level from its picture alone."""

from vrbench.reading.level_reading import LevelReading

__all__ = ["LevelReading"]
