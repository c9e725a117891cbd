"""A stand-in for a video model, for `job=sample sampler=callable`. Replace the body of `sample` with your own."""

from PIL.Image import Image


def sample(image: Image, prompt: str, seed: int) -> list[Image] | str:
    """Returns the video's frames, or its path. This one shows the puzzle and never moves."""
    return [image] * 24
