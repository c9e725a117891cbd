"""The three rewards. Each sees a clip's frames and its level, and never the path that was drawn."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from vrbench import PreparedLevel, Reward
from vrbench.kernels.frames import FrameBatch, FrameFormat
from vrbench.levels.level import video_box
from vrbench.tracking.ncc import NccTracker

# The published default, for a video of the level's own size. Ours are smaller, and the search shrinks with them.
SEARCH_MARGIN_PX = 50


class Score(NamedTuple):
    """Each [B]. `solved` is what this reward takes for a success, which drives the curriculum."""

    reward: Tensor
    solved: Tensor


def refereed(reward: Reward, clips: Tensor, levels: Sequence[PreparedLevel]) -> Score:
    rewards, verdicts = reward(clips, levels)
    return Score(rewards, torch.tensor([verdict.solved for verdict in verdicts]))


def published_sr(clips: Tensor, levels: Sequence[PreparedLevel]) -> Score:
    """1 if the published NCC tracker ever finds the player's centre in the goal's box. clips: uint8 [B, T, 3, H, W]."""
    height, width = clips.shape[-2:]
    frames = FrameBatch.pack(clips.flatten(2).unbind(), [FrameFormat(width, height)] * len(clips))
    starts, goals = (
        torch.tensor([video_box(getattr(each.level, name).bbox, each.level, width, height) for each in levels])
        for name in ("player", "goal")
    )
    tracker = NccTracker(round(SEARCH_MARGIN_PX * width / levels[0].level.width))
    tracker.add(frames.part(0, 1), starts)
    centres_xy, tracked = tracker.advance(frames.part(1, frames.length))
    in_goal_xy = centres_xy - goals[:, None, :2]
    reached = (tracked & ((in_goal_xy >= 0) & (in_goal_xy <= goals[:, None, 2:])).all(2)).any(1)
    return Score(reached.float(), reached)


REWARDS: dict[str, Callable[[Tensor, Sequence[PreparedLevel]], Score]] = {
    "train": partial(refereed, Reward(preset="train")),
    "plain": partial(refereed, Reward()),
    "sr": published_sr,
}
