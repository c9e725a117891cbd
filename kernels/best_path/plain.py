"""The path search in plain torch."""

import torch
from torch import Tensor

STEP_COST, DASH_COST, JUMP_COST = 0.01, 3.0, 3.0
# A sighting worth less than this is a hint.
SURE_WORTH = 0.2
# The best paths that are kept through a frame unseen.
UNSEEN_PATHS = 2


def best_path(sightings_xy: Tensor, worth: Tensor, start_xy: Tensor) -> Tensor:
    rows, _, count = worth.shape
    dearest = torch.where(worth < SURE_WORTH, torch.inf, JUMP_COST)[..., None]
    gains = worth.double().where(worth > 0, -torch.inf)
    place = start_xy.double()[:, None].expand(-1, count + UNSEEN_PATHS, 2)
    total, sources = gains.new_zeros(rows, count + UNSEEN_PATHS), []
    for seen_xy, gain, most in zip(sightings_xy.double().unbind(1), gains.unbind(1), dearest.unbind(1), strict=True):
        step = (seen_xy[:, :, None] - place[:, None]).norm(dim=-1)
        cost = STEP_COST * step + DASH_COST * (step - 1).clamp(min=0).square()
        best, source = (total[:, None] - cost.where(cost < JUMP_COST, most)).max(-1)
        kept = total.argsort(dim=1, descending=True, stable=True)[:, :UNSEEN_PATHS]
        total = torch.cat([best + gain, total.gather(1, kept)], dim=1)
        place = torch.cat([seen_xy, place.take_along_dim(kept[..., None], dim=1)], dim=1)
        sources.append(torch.cat([source, kept], dim=1))
    states = [total.argmax(1, keepdim=True)]
    for source in sources[:0:-1]:
        states.append(source.gather(1, states[-1]))
    state = torch.cat(states[::-1], dim=1)
    return state.where(state < count, -1)
