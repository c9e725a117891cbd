from functools import partial

import pytest
import torch

from tests.support.boards import trapfield
from vrbench.games.filming import picture
from vrbench.games.registry import play
from vrbench.kernels.clip_views import ClipViews
from vrbench.kernels.overlay.plain import LINES, UNTILED
from vrbench.kernels.watch.batched import BatchedWatch
from vrbench.kernels.watch.cpu import CpuWatch
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.render.skins import find_skin
from vrbench.tracking.robust import watcher

CELL = 24


@pytest.fixture
def notes_on(monkeypatch, device):
    """The notes on a level's picture after an edit, which both forms must agree on."""
    game = play(
        trapfield("P.x.x.x.", "........", "x.x.x.x.", "........", "x.x.x.x.", "........", "x.x.x...", ".......G")
    )
    skin = find_skin(game.skin_spec)
    template, first = PreparedLevel.of(game, picture(game, skin)).template, picture(game, skin, (8 * CELL, 8 * CELL))

    def watch(form, on, clip):
        monkeypatch.setattr(watcher, "_form_for", lambda *_: form())
        views, watching = ClipViews.of_clips([clip.to(on)], [2], (0, 255)), watcher.Watcher(on)
        watching.add(views.part(0, 1), [template])
        return {name: values[0, 0].cpu() for name, values in watching.observe(views.part(1, 2)).items()}

    def notes(rows, columns, paint):
        clip = torch.stack([first, first])
        clip[1, :, rows, columns] = paint(first)
        ours, twin = watch(CpuWatch, torch.device("cpu"), clip), watch(partial(BatchedWatch, device), device, clip)
        torch.testing.assert_close(ours["lettering"], twin["lettering"])
        torch.testing.assert_close(ours["tile_unlikeness"][0], twin["tile_unlikeness"][0], atol=0.01, rtol=0.01)
        return ours

    return notes


def test_strokes_are_counted_along_their_stretch(notes_on):
    lettering = notes_on(slice(124, 140), slice(50, 142, 8), lambda _: 0)["lettering"]
    assert lettering[132 * LINES // (8 * CELL)].tolist() == [12, 0.25, 0.75]
    assert not lettering[: LINES // 2].any()


def test_a_new_trap_is_like_a_tile_only_if_it_fills_a_cell(notes_on):
    def trap(first):
        return first[:, :CELL, 2 * CELL : 3 * CELL]

    rows = slice(3 * CELL, 4 * CELL)
    in_cell = notes_on(rows, slice(5 * CELL, 6 * CELL), trap)["tile_unlikeness"]
    astride = notes_on(rows, slice(5 * CELL + 10, 6 * CELL + 10), trap)["tile_unlikeness"]
    assert 0 <= in_cell[0] < 0.03 and (in_cell[1:] == UNTILED).all()
    assert astride[0] > 0.5
