"""The meta device stands in for a GPU: no operation may mix its tensors with the host's."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tests.support.levels import drawn
from vrbench.kernels.camera import plain as camera
from vrbench.kernels.camera.plain import Pose
from vrbench.kernels.frames import FrameBatch, FrameFormat
from vrbench.kernels.watch import batched
from vrbench.referee import verdict
from vrbench.referee.move_reading import MoveReading
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.tracking.robust import paths, watcher

META = torch.device("meta")


class NoMixes(TorchDispatchMode):
    host_indices = 0

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        tensors = [one for one in tree_leaves((arguments, keywords)) if isinstance(one, torch.Tensor) and one.dim()]
        if len({tensor.device for tensor in tensors}) > 1:
            # CUDA allows host indices too, at the price of a wait.
            assert operation == torch.ops.aten.index.Tensor and arguments[0].is_meta, operation
            self.host_indices += 1
        return operation(*arguments, **keywords or {})


def kernel(result):
    """Gives only the result's shape, and insists that its inputs are on the device."""

    def launch(*arguments):
        assert all(one.is_meta for one in tree_leaves(arguments) if isinstance(one, torch.Tensor))
        return result(*arguments)

    return launch


@pytest.mark.slow
def test_watching_and_judging_stay_on_the_device(monkeypatch):
    picture = torch.randint(256, (3, 64, 64), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    prepared_levels = [PreparedLevel.of(drawn(game, "easy", 1).level, picture) for game in ("maze", "sokoban")]
    shapes = {
        "resample": lambda _, windows, size: windows.new_empty(*windows.shape[:2], 3, size, size),
        "weigh_evidence": lambda planes, *_: planes.new_empty(*planes.shape[:2], 5, *[planes.shape[-1] // 2] * 2),
        "find_peaks": lambda maps, _, count: maps.new_empty(*maps.shape[:3], count, 4),
        "follow_camera": lambda seen, *rest: Pose(*(torch.cat([one] * seen.shape[1], 1) for one in rest[3])),
        "find_camera": camera.find_camera,
    }
    for name, result in shapes.items():
        monkeypatch.setattr(batched, name, kernel(result))

    def renewed(clips):
        return torch.empty(len(clips), clips.length, dtype=torch.int32, device=META)

    monkeypatch.setattr(batched, "hold_still", lambda clips, *_, first: (clips.empty_batch(), renewed(clips)))
    monkeypatch.setattr(paths, "best_path", kernel(lambda _, worth, __: worth[..., 0].long()))

    monkeypatch.setattr(watcher, "_to_host", lambda lines: torch.zeros(lines.shape).numpy())

    def run(*counts):
        form = FrameFormat(32, 32)
        clips = [torch.empty(count, form.frame_bytes, dtype=torch.uint8, device=META) for count in counts]
        return FrameBatch.pack(clips, [form] * len(counts))

    with NoMixes() as mode:
        watching = watcher.Watcher(META)
        parts = [
            watching.add(run(1, 1), [prepared.template for prepared in prepared_levels]),
            watching.observe(run(0, 5)),
        ]
        watching.keep(torch.tensor([1]))
        assert not mode.host_indices
        notes = {name: torch.cat([part[name] for part in parts], dim=1) for name in watcher.NOTES}
        # The moves are read on the host, half way through.
        with pytest.raises(NotImplementedError, match="Cannot copy out of meta"):
            verdict.judge_videos(notes, [1, 6], prepared_levels)
        monkeypatch.setattr(verdict, "read_moves", lambda *_: [MoveReading(None, 0, None, False)] * 2)
        # All rules have run by the time that the verdicts are read back, which this device can't do.
        with pytest.raises(NotImplementedError, match="Cannot copy out of meta") as stopped:
            verdict.judge_videos(notes, [1, 6], prepared_levels)
    assert any("host_steps" in str(entry.statement) for entry in stopped.traceback)
