"""Telling apart what can go wrong in an engine: one video, memory, or the device."""

from pathlib import Path

import torch

from vrbench.errors import InputError, VideoError


def is_out_of_memory(error: Exception) -> bool:
    """Torch raises a plain RuntimeError for host memory, pinned or not, and so do Triton and cuFFT."""
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    signs = "out of memory", "can't allocate memory", "ALLOC_FAILED"
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)


def require_working(device: torch.device) -> None:
    """A fault of the device stays with its context, so every later call raises it again."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def video_error(path: Path, error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    cause = "memory ran out, even with no other video in its batch" if is_out_of_memory(error) else repr(error)
    return VideoError(f"{path}: {cause}")
