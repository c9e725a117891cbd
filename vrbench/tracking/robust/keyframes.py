"""When a video's camera and colour mode are worth finding afresh, so that no odd frame decides them for the rest.

The keyframe is the frame at which they were last found. Every decision looks only at the frames so far, so none depends
on how a video is cut into runs.
"""

from collections.abc import Sequence
from typing import NamedTuple

from vrbench.kernels.contrast.plain import CHROMA_RANGE
from vrbench.kernels.watch.inputs import BLANK
from vrbench.tracking.robust.template import LevelTemplate

# Frames that show something, among which the one that fits best becomes the keyframe.
OPENING_FRAMES = 5
# A frame with less than this share of the contrast is dim. A dim keyframe gives way to a frame with this factor more.
CLEAR, CLEARER = 0.8, 1.25
# Shares of the level that don't match: a real change, a jolt in one frame, and the most that a trusted fit has.
MISFIT_CHANGE, JOLT, TRUSTED_MISFIT = 0.04, 0.2, 0.3
# A flash or a fade may lead the fit astray, so it is watched for this many frames after a jolt or a dim frame.
RECOVERY_FRAMES = 6
# A frame is grey with a chroma range of at most these levels, if that has faded this factor more than its luma.
GREY_SLACK, PALER = 6.0, 4.0
# A factor on both before a grey video is in colour again, so that one on the border doesn't switch at every frame.
RELUCTANCE = 2.0


class FrameNotes(NamedTuple):
    """A frame's notes, on the host. `luma` and `chroma` are shares of the picture's contrast."""

    luma: float
    chroma: float
    misfit: float
    camera: Sequence[float]

    @property
    def blank(self) -> bool:
        return self.luma < 1 - BLANK


class KeyframeSelector:
    """Of the frames so far, it keeps the keyframe's, the last searched, the last undisturbed and the last."""

    def __init__(self, template: LevelTemplate, first: FrameNotes) -> None:
        self.template, self.grey = template, False
        self._found = self._tried = self._calm = self._last = first
        self._age = self._upset = 0

    @property
    def at_rest(self) -> bool:
        """Whether a frame with the same notes as the last would change nothing."""
        return self._age >= OPENING_FRAMES and not self._upset

    def is_doubted_by(self, frame: FrameNotes) -> bool:
        """Call it for each frame, in order."""
        last, self._last = self._last, frame
        dim = frame.blank or frame.luma < CLEAR * min(self._found.luma, 1)
        self._upset = RECOVERY_FRAMES if dim or abs(frame.misfit - last.misfit) > JOLT else max(self._upset - 1, 0)
        if frame.blank:
            return False
        self._age += 1
        if not self._upset and frame.misfit < TRUSTED_MISFIT:
            self._calm = frame
        astray = bool(self._upset) and not dim and frame.misfit > self._calm.misfit + MISFIT_CHANGE
        changed = self._age < OPENING_FRAMES and abs(frame.misfit - self._tried.misfit) > MISFIT_CHANGE
        return astray or changed or _is_clearer(frame, self._tried) or self.sees_grey(frame) != self.grey

    def camera_for(self, frame: FrameNotes) -> Sequence[float] | None:
        """Where to search from, once the camera may have gone where no first guess leads."""
        if self._age < OPENING_FRAMES or _is_clearer(frame, self._found):
            return None
        return self._calm.camera if self._upset and self._calm.misfit < TRUSTED_MISFIT else frame.camera

    def sees_grey(self, frame: FrameNotes) -> bool:
        leeway = RELUCTANCE if self.grey else 1
        levels = frame.chroma * self.template.picture_contrast[CHROMA_RANGE]
        return not self.template.grey and levels <= leeway * GREY_SLACK and PALER * frame.chroma < leeway * frame.luma

    def moves_to(self, followed: FrameNotes, searched: FrameNotes) -> bool:
        """Choose between two fits of one frame: from the old keyframe, and afresh."""
        grey, found = self.sees_grey(followed), self._found
        was_poor = _is_clearer(followed, found) or found.misfit > searched.misfit + MISFIT_CHANGE
        moves = (
            found.blank
            or grey != self.grey
            or searched.misfit < min(followed.misfit / 2, TRUSTED_MISFIT)
            or searched.misfit < min(followed.misfit - MISFIT_CHANGE, self._calm.misfit + MISFIT_CHANGE, TRUSTED_MISFIT)
            or (was_poor and searched.misfit < followed.misfit + MISFIT_CHANGE)
        )
        self._tried = searched if moves else followed
        if moves:
            self._found = self._calm = self._last = searched
            self.grey = grey
        return moves


def _is_clearer(frame: FrameNotes, other: FrameNotes) -> bool:
    return other.blank or (other.luma < CLEAR and frame.luma > min(CLEARER * other.luma, CLEAR))
