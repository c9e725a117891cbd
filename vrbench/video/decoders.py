"""Choosing a decoder for a run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from vrbench.errors import InputError, require_choice
from vrbench.video.gpu.decord_build import decord_has_cuda
from vrbench.video.reader import PyAvReader, VideoReader

DECODER_NAMES = ("auto", "pyav", "decord", "nvdec")
# What `auto` takes on CUDA unless decord is built for it.
BOTH = "nvdec+pyav"


@dataclass(frozen=True)
class Decoders:
    """Opens videos with one decoder, from any thread. `reason` says why it is this one.

    Where several should work at once, `parts` has them, the CPU's last, and `open` is the first one's.
    With `on_gpu`, each open video may hold a hardware decoder. `free_idle` gives back the memory of unused ones.
    """

    name: str
    reason: str
    open: Callable[[Path], VideoReader]
    close: Callable[[], None] = lambda: None
    parts: tuple["Decoders", ...] = ()
    on_gpu: bool = False
    free_idle: Callable[[], None] = lambda: None


def choose_decoders(name: str, device: torch.device) -> Decoders:
    """On CUDA, `auto` takes a CUDA build of decord, else NVDEC and PyAV at once, else PyAV.

    decord on the CPU is slower than PyAV, so `auto` skips it. decord works alone, since its colours differ from PyAV's.
    A named one that can't work is an InputError.
    """
    require_choice("decoder", name, (*DECODER_NAMES, BOTH))
    if name == "auto":
        return _automatic(device)
    reason = f"decoder={name} was asked for"
    if name == "pyav":
        return Decoders(name, reason, PyAvReader)
    try:
        return {"nvdec": _nvdec, "decord": _decord, BOTH: _both}[name](device, reason)
    except InputError as error:
        raise InputError(f"decoder={name} can't run: {error}") from error


def _automatic(device: torch.device) -> Decoders:
    if device.type != "cuda":
        return Decoders("pyav", "the fastest decoder on the CPU", PyAvReader)
    passed_over = ""
    if decord_has_cuda():
        try:
            decord = _decord(device, "decord is built with CUDA")
        except InputError as error:
            passed_over = f"{error}; "
        else:
            if decord.on_gpu:
                return decord
            passed_over = f"{decord.reason}; "
    reason = "NVDEC decoded a test clip correctly, so it and the CPU work at once; a video goes to the side with room"
    try:
        return _both(device, passed_over + reason)
    except InputError as error:
        return Decoders("pyav", f"{passed_over}NVDEC can't run: {error}", PyAvReader)


def _both(device: torch.device, reason: str) -> Decoders:
    nvdec = _nvdec(device, reason)
    parts = nvdec, Decoders("pyav", "it uses the cores that NVDEC leaves idle", PyAvReader)
    return replace(nvdec, name=BOTH, parts=parts)


def _nvdec(device: torch.device, reason: str) -> Decoders:
    from vrbench.video.gpu.nvdec_reader import Nvdec

    if device.type != "cuda":
        raise InputError(f"it needs a CUDA device, and the run is on {device}")
    nvdec = Nvdec(device)
    reason = "; ".join([reason, *nvdec.concessions])
    return Decoders("nvdec", reason, nvdec.open, nvdec.free_idle, on_gpu=True, free_idle=nvdec.free_idle)


def _decord(device: torch.device, reason: str) -> Decoders:
    from vrbench.video.gpu.decord_reader import Decord

    decord = Decord(device)
    return Decoders("decord", f"{reason}; {decord.placement}", decord.open, on_gpu=decord.on_cuda)
