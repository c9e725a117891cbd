"""The CPU's pass, which skips, against itself without skipping and against the batched one."""

from functools import partial
from itertools import pairwise
from random import Random

import pytest
import torch
from torch.nn.functional import interpolate

from tests.support.levels import drawn
from vrbench.games.filming import picture
from vrbench.kernels.clip_views import ClipViews
from vrbench.kernels.watch.batched import BatchedWatch
from vrbench.kernels.watch.cpu import CpuWatch
from vrbench.models.faulty import script_video
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.render.skins import find_skin
from vrbench.tracking.robust import watcher

CPU = torch.device("cpu")
SCENES = ("maze", "bars_slide_in"), ("sokoban", "colour_drift"), ("pathfinder", "trail"), ("trapfield", "zoom")
# These start afresh on the way.
SCENES += ("maze", "grey_opening"), ("sokoban", "fade_in"), ("trapfield", "fade_through")
FRAMES = 24


@pytest.fixture(scope="module")
def scenes():
    """Clips of odd sizes that shimmer, and their templates."""
    made = []
    for number, (name, scenario) in enumerate(SCENES):
        for seed in range(50):
            game = drawn(name, "easy", seed)
            skin = find_skin(game.skin_spec, "seed-3")
            if scripted := script_video(scenario, game, skin, Random(seed)):
                break
        clip = torch.cat([*scripted.frames()])
        clip = clip[torch.linspace(0, len(clip) - 1, FRAMES // 2).long().repeat_interleave(2)].float()
        clip = interpolate(clip, (150 + 17 * number, 211 - 9 * number), mode="area")
        shimmer = torch.randint(-1, 2, clip.shape, generator=torch.Generator().manual_seed(number))
        made.append(((clip + shimmer).clamp(0, 255).byte(), PreparedLevel.of(game, picture(game, skin)).template))
    return made


def watch(monkeypatch, form, scenes, cuts=(), device=CPU):
    monkeypatch.setattr(watcher, "_form_for", lambda *_: form())
    clips, templates = zip(*scenes, strict=True)
    views = ClipViews.of_clips([clip.to(device) for clip in clips], [FRAMES] * len(clips), (0, 255))
    watching = watcher.Watcher(device)
    parts = [watching.add(views.part(0, 1), templates)]
    parts += [watching.observe(views.part(*run)) for run in pairwise([1, *cuts, FRAMES])]
    return {name: torch.cat([part[name] for part in parts], dim=1).cpu() for name in watcher.NOTES}


@pytest.mark.slow
def test_skipping_batching_and_run_lengths_change_no_bit(scenes, monkeypatch):
    in_full = watch(monkeypatch, partial(CpuWatch, skips=False), scenes)
    assert in_full["camera"].diff(dim=1).any(-1).any() and not in_full["camera"].diff(dim=1).any(-1).all()
    for row, scene in enumerate(scenes):
        for name, values in watch(monkeypatch, CpuWatch, [scene], cuts=(2, 9 + row)).items():
            assert torch.equal(values[0], in_full[name][row]), (SCENES[row], name)


@pytest.mark.slow
def test_both_forms_take_the_same_notes(scenes, monkeypatch, device):
    ours = watch(monkeypatch, CpuWatch, scenes)
    twins = watch(monkeypatch, partial(BatchedWatch, device), scenes, cuts=(7,), device=device)
    for name, tolerance in ("camera", 1e-3), ("misfit", 0.01), ("goal_changed", 0.01), ("fading", 1e-3), ("grey", 0):
        torch.testing.assert_close(ours[name], twins[name], atol=tolerance, rtol=0)
    # Rounding can swap equal blobs, so the strongest are compared by their strength, and nearly all by their place.
    strongest, twin = ours["sightings"][:, :, :, 0], twins["sightings"][:, :, :, 0]
    torch.testing.assert_close(strongest[..., 2], twin[..., 2], atol=0.02, rtol=0)
    same = (strongest - twin)[..., :2].abs().amax(-1) < 1e-3
    assert same[strongest[..., 2] > 0.3].float().mean() > 0.99
    unlike, twin_unlike = (notes["unlikeness"][..., 0][same[..., :2]] for notes in (ours, twins))
    torch.testing.assert_close(unlike, twin_unlike, atol=0.02, rtol=0.02)
    assert (ours["lettering"] == twins["lettering"]).float().mean() > 0.99


@pytest.mark.parametrize("form", [CpuWatch, partial(BatchedWatch, CPU)], ids=["cpu", "batched"])
def test_rows_may_join_idle_and_leave(scenes, monkeypatch, form):
    alone = watch(monkeypatch, form, scenes[1:2])
    clips, templates = zip(*scenes, strict=True)
    watching = watcher.Watcher(CPU)

    def run(*parts):
        return ClipViews.of_clips(parts, [len(part) for part in parts], (0, 255))

    watching.add(run(clips[0][:1], clips[2][:1]), [templates[0], templates[2]])
    watching.add(run(clips[3][:1], clips[1][:1]), [templates[3], templates[1]])
    watching.observe(run(clips[0][1:3], clips[2][1:2], clips[3][:0], clips[1][:0]))
    watching.keep(torch.tensor([1, 3]))
    for name, values in watching.observe(run(clips[2][2:4], clips[1][1:])).items():
        torch.testing.assert_close(values[1], alone[name][0, 1:], atol=1e-5, rtol=0)
