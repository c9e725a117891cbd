import torch
from hypothesis import given
from hypothesis import strategies as st

from vrbench.tracking.robust.paths import JITTER, appraise, link, steady


def linked(xy, strength, start=(0.0, 0.0)):
    xy, strength = torch.tensor([xy], dtype=torch.float32), torch.tensor([strength], dtype=torch.float32)
    return link(xy, appraise(strength, torch.zeros_like(strength)), torch.tensor([start]), torch.ones(1))


def test_it_stays_with_the_original_when_a_brighter_clone_appears():
    frames = range(20)
    path = linked([[(5, 5), (0.1 * t, 0)] for t in frames], [[1.3 * (t > 5), 0.9] for t in frames])
    assert path.choice.tolist() == [[1] * 20]


def test_a_gap_is_bridged_in_a_straight_line_and_the_end_is_held():
    seen = [True, True, False, False, True, True, False]
    path = linked([[(0.3 * t if there else 9, 0)] for t, there in enumerate(seen)], [[there] for there in seen])
    assert path.seen.tolist() == [seen]
    torch.testing.assert_close(path.xy[0, :, 0], torch.tensor([0, 0.3, 0.6, 0.9, 1.2, 1.5, 1.5]))


def test_a_far_flicker_is_ignored_but_a_jump_in_plain_sight_is_followed():
    there_and_back = [[(0, 0)]] * 9 + [[(8, 8)]] * 2 + [[(0, 0)]] * 9
    assert linked(there_and_back, [[1]] * 9 + [[0.6]] * 2 + [[1]] * 9).xy.max() == 0
    assert linked([[(0, 0), (8, 8)]] * 20, [[1, 1]] * 9 + [[0, 1]] * 2 + [[1, 1]] * 9).xy.max() == 0
    assert linked(there_and_back, [[1]] * 20).xy[0, :, 0].tolist() == [0] * 9 + [8] * 2 + [0] * 9
    assert linked([[(0, 0)]] * 10 + [[(8, 8)]] * 10, [[1]] * 20).xy[0, 10].tolist() == [8, 8]


@given(st.integers(0, 1000), st.integers(1, 20))
def test_a_path_does_not_depend_on_padding(seed, length):
    generator = torch.Generator().manual_seed(seed)
    xy, strength = torch.rand(1, 25, 3, 2, generator=generator) * 3, torch.rand(1, 25, 3, generator=generator)
    strength[:, length:] = 0
    rest = torch.zeros(1, 2), torch.ones(1)
    padded = link(xy, appraise(strength, torch.zeros_like(strength)), *rest)
    alone = link(xy[:, :length], appraise(strength[:, :length], torch.zeros(1, length, 3)), *rest)
    assert torch.equal(padded.xy[:, :length], alone.xy)


def test_steadying_removes_jitter_and_keeps_fast_corners():
    def length(xy):
        return float(
            steady(xy[None], torch.ones(1, len(xy), dtype=torch.bool), torch.tensor([JITTER]))
            .diff(dim=1)
            .norm(dim=-1)
            .sum()
        )

    straight = torch.stack([torch.linspace(0, 10, 121), torch.zeros(121)], dim=1)
    trembling = straight + 0.05 * torch.randn(121, 2, generator=torch.Generator().manual_seed(0))
    assert trembling.diff(dim=0).norm(dim=-1).sum() > 13
    assert 9.8 < length(trembling) < 10.4
    assert 3.99 < length(torch.tensor([[0.0, 0], [1, 0], [1, 1], [2, 1], [2, 2]])) <= 4
