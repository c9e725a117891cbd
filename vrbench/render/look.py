"""How a clip is drawn and timed, whatever the level and the skin. It imports no torch."""

from dataclasses import dataclass
from typing import Any

from vrbench.errors import InputError, require_choice, require_range
from vrbench.levels.level import Box, Level
from vrbench.levels.padding import centred
from vrbench.video.limits import MAX_FRAMES

FITS = ("stretch", "pad")
FPS = 24
MAX_FPS = 240


@dataclass(frozen=True)
class Look:
    """With no `size_xy` or `frames`, a clip has the level's own size and the published pace.

    `fit="pad"` keeps the board's shape, between black bars. `hold` repeats the last frame that many times, within
    `frames` where that is given. `fps` is the rate of playback, and changes no frame.
    """

    size_xy: tuple[int, int] | None = None
    fit: str = "stretch"
    frames: int | None = None
    fps: float = FPS
    hold: int = 0

    def __post_init__(self) -> None:
        require_choice("fit", self.fit, FITS)
        if self.fit == "pad" and self.size_xy is None:
            raise InputError("fit=pad needs resolution=WIDTHxHEIGHT, the size to pad to")
        if self.frames is not None:
            require_range("frames", self.frames, 2, MAX_FRAMES)
        require_range("fps", self.fps, 1, MAX_FPS)
        require_range("hold", self.hold, 0, (self.frames or MAX_FRAMES) - 2)

    @property
    def moving_frames(self) -> int | None:
        """From the start to the arrival, both included."""
        return self.frames and self.frames - self.hold

    @property
    def padded_to(self) -> tuple[int, int] | None:
        return self.size_xy if self.fit == "pad" else None

    def frame_xy(self, level: Level) -> tuple[int, int]:
        return self.size_xy or (level.width, level.height)

    def board(self, level: Level) -> Box:
        """Where the level lies in a frame."""
        return centred(level, self.padded_to) if self.padded_to else Box(0, 0, *self.frame_xy(level))

    def later_settings(self) -> dict[str, Any]:
        """Those that the records of 0.1.0 lack. Its videos had the defaults."""
        return {"fit": self.fit, "fps": self.fps, "hold": self.hold}


NATURAL = Look()
