"""The search in plain torch, on a small graph that is fully explored: every pair of points, and no beam."""

import torch
from torch import Tensor

from vrbench.kernels.best_walk.inputs import Points, Sightings, Tolerances


def _lengths(points: Points) -> tuple[Tensor, Tensor]:
    """[P, P]: which points are linked, and the shortest way from each to each."""
    lengths = torch.full((len(points.won),) * 2, torch.inf, dtype=torch.float64)
    for point, (first, count) in enumerate(zip(points.first_link, points.link_count, strict=True)):
        links = slice(first, first + count)
        lengths[point, points.link_to[links]] = torch.from_numpy(points.link_length[links]).double()
    linked = lengths.isfinite()
    lengths.fill_diagonal_(0)
    for middle in range(len(lengths)):
        lengths = lengths.minimum(lengths[:, middle, None] + lengths[middle])
    return linked, lengths


def best_places(points: Points, seen: Sightings, leeway: Tolerances) -> tuple[Tensor, int | None]:
    """The best walk's point at each frame that it explains, and the frame of the first arrival."""
    linked, lengths = _lengths(points)
    places_xy, count = torch.from_numpy(points.xy).double(), len(lengths)
    direct = leeway.cornering * (places_xy[:, None, 0] - places_xy[:, 0]).norm(dim=-1)
    moved = (places_xy[:, None] != places_xy).any(-1)
    others_rest, spans = ~moved[..., 1:].any(-1), (places_xy - places_xy[:, :1]).norm(dim=-1)
    to_win = lengths.where((lengths <= direct) & torch.from_numpy(points.won), torch.inf).amin(1)
    carried, every = torch.from_numpy(points.carried).long(), torch.arange(count)
    one_way = torch.from_numpy(points.link_count == 1) & (carried == 0)
    cost, aside = torch.where(every == 0, 0.0, torch.inf).double(), torch.zeros(count, dtype=torch.float64)
    is_other = torch.arange(places_xy.shape[1]) > 0
    sources, arrival, alike = [], None, is_other[:, None] == is_other
    for frame, xy in enumerate(torch.from_numpy(seen.xy).double()):
        source = every
        if not xy[0].isnan().any():
            apart, stands_for = (xy[:, None] - places_xy[:, None]).norm(dim=-1).where(alike, torch.inf).min(-1)
            apart = apart.nan_to_num(0)
            distance, first = apart.norm(dim=-1), apart[:, 0]
            seen_xy, due_xy = xy - xy[0], (places_xy[every, carried] - places_xy[:, 0])[:, None]
            loose = seen_xy.norm(dim=-1) - due_xy.norm(dim=-1) > leeway.ahead
            loose |= (seen_xy - due_xy).norm(dim=-1) > leeway.askew
            fits = (first <= leeway.first) & (apart[:, 1:] <= leeway.others).all(1)
            fits &= ~(loose & (stands_for == carried[:, None])).any(1)
            fits &= ((places_xy[:, :1] - xy[0]) * due_xy).sum((1, 2)) <= leeway.tie * due_xy.norm(dim=(1, 2))
            fits &= (xy[0] - places_xy[:, 0]).abs().amax(1) <= leeway.first_on_axis
            excess = distance - distance.where(linked, torch.inf).amin(1)
            to_turn = min(max(2 * leeway.tie - float(seen.allowance[frame]), 0), leeway.tie)
            sways = float(seen.sways[frame])
            sway = aside[:, None] * sways + torch.where(others_rest, first * sways, (leeway.tie - first).clamp(max=0))
            allowed = lengths <= float(seen.allowance[frame]) + sway + to_turn * one_way[:, None]
            allowed &= lengths <= (direct + leeway.tie).clamp(min=float(seen.pace[frame]))
            ahead = seen_xy.norm(dim=-1) - spans.gather(1, stands_for) > leeway.ahead
            allowed &= ~(ahead & moved.take_along_dim(stands_for[None], dim=2)).any(-1)
            allowed &= fits & (excess <= leeway.jitter * torch.eye(count))
            total, source = (cost[:, None] + leeway.effort * lengths).where(allowed, torch.inf).min(0)
            if not total.isfinite().any():
                break
            near = distance <= distance[total.isfinite()].min() + leeway.tie
            cost, aside = (total + distance.square()).where(near, torch.inf), first
        sources.append(source)
        if arrival is None and (cost.isfinite() & (to_win <= float(seen.finish[frame]))).any():
            arrival = frame
    places = [cost.argmin()]
    for source in sources[:0:-1]:
        places.append(source[places[-1]])
    return torch.stack(places[::-1])[: len(sources)], arrival
