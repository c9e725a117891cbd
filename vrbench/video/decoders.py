"""Choosing a decoder for a run."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from vrbench.errors import InputError, require_choice
from vrbench.video.pyav_reader import PyAvReader
from vrbench.video.reader import VideoReader

DECODER_NAMES = ("auto", "pyav", "decord", "nvdec")


@dataclass(frozen=True)
class Decoders:
    """Opens videos with one decoder, from any thread. `reason` says why it is this one.

    Where several should work at once, `sides` has them, the CPU's last, and `open` is the first one's.
    """

    name: str
    reason: str
    open: Callable[[Path], VideoReader]
    close: Callable[[], None] = lambda: None
    sides: tuple["Decoders", ...] = ()


def choose_decoders(name: str, device: torch.device) -> Decoders:
    """`auto` takes NVDEC and PyAV at once where NVDEC works. A named one that can't work is an InputError."""
    require_choice("decoder", name, DECODER_NAMES)
    if name == "auto":
        return _fastest(device)
    reason = f"decoder={name} was asked for"
    if name == "pyav":
        return Decoders(name, reason, PyAvReader)
    try:
        return _nvdec(device, reason) if name == "nvdec" else _decord(device, reason)
    except InputError as error:
        raise InputError(f"decoder={name} can't run: {error}") from error


def _fastest(device: torch.device) -> Decoders:
    if device.type != "cuda":
        return Decoders("pyav", "the fastest decoder on the CPU", PyAvReader)
    try:
        nvdec = _nvdec(device, "it decoded a test clip correctly")
    except InputError as error:
        return Decoders("pyav", f"NVDEC can't run: {error}", PyAvReader)
    sides = nvdec, Decoders("pyav", "it uses the cores that NVDEC leaves idle", PyAvReader)
    reason = "NVDEC decoded a test clip correctly, so it and the CPU work at once; a video goes to the side with room"
    return Decoders("nvdec+pyav", reason, nvdec.open, nvdec.close, sides)


def _nvdec(device: torch.device, reason: str) -> Decoders:
    from vrbench.video.nvdec_reader import Nvdec

    if device.type != "cuda":
        raise InputError(f"it needs a CUDA device, and the run is on {device}")
    nvdec = Nvdec(device)
    return Decoders("nvdec", reason, nvdec.open, nvdec.close)


def _decord(device: torch.device, reason: str) -> Decoders:
    from vrbench.video.decord_reader import Decord

    decord = Decord(device)
    return Decoders("decord", f"{reason}; {decord.placement}", decord.open)
