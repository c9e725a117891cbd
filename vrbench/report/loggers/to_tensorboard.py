"""Event files, a folder for each training run. Each call replaces the whole series, so no point is there twice."""

import hashlib
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.custom_scalar import layout_pb2, metadata
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_tensor_proto

from vrbench.records.files import write_atomically
from vrbench.report.loggers.entries import LogEntry
from vrbench.report.tables import printable

FOLDER = "tensorboard"
_FILE = "events.out.tfevents.{}.vrbench"


def log(series: Mapping[str, Sequence[LogEntry]], out: Path) -> str:
    earlier = list((out / FOLDER).glob(f"*/{_FILE.format('*')}"))
    for name, entries in series.items():
        path = out / FOLDER / _folder_name(name) / _FILE.format(time.time_ns())
        with write_atomically(path) as partial, partial.open("wb") as file:
            writer = RecordWriter(file)
            for fields in _events(entries):
                writer.write(Event(wall_time=time.time(), **fields).SerializeToString())
    for path in earlier:
        # A TensorBoard that is running stalls if the file that it last read is gone, so that one is only emptied.
        if path.stat().st_size:
            path.write_bytes(b"")
        else:
            path.unlink()
    return f"TensorBoard: {out / FOLDER}"


def _folder_name(name: str) -> str:
    safe = re.sub(r"[^\w.=+-]+|^\.", "_", name)[:60]
    return name if safe == name else f"{safe}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:6]}"


def _events(entries: Sequence[LogEntry]) -> Iterator[dict[str, Any]]:
    yield {"file_version": "brain.Event:2"}
    # A TensorBoard that is running takes this for a restart, and forgets the points that it has.
    yield {"step": 0, "session_log": SessionLog(status=SessionLog.START)}
    yield {"step": 0, "summary": _bands([tag for tag in entries[-1].scalars if f"{tag}_low" in entries[-1].scalars])}
    for step, scalars, changed in entries:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        yield {"step": step, "summary": Summary(value=values)}
        for change, levels in changed.items():
            # Indented, so that Markdown leaves a name as it is.
            lines = [f"    {printable(name)}: {a} of {b} solved, then {c} of {d}" for name, a, b, c, d in levels]
            yield {"step": step, "summary": text_pb(f"levels/{change}", "\n".join(lines) or "None")}


def _bands(tags: Sequence[str]) -> Summary:
    """The layout of the Custom Scalars page, which draws each interval as a band."""
    layout = layout_pb2.Layout()
    category = layout.category.add(title="95% intervals")
    for tag in tags:
        category.chart.add(title=tag).margin.series.add(value=tag, lower=f"{tag}_low", upper=f"{tag}_high")
    tensor, described = make_tensor_proto(layout.SerializeToString()), metadata.create_summary_metadata()
    return Summary(value=[Summary.Value(tag=metadata.CONFIG_SUMMARY_TAG, metadata=described, tensor=tensor)])
