"""A sampler that calls the user's Python function."""

import os
import shutil
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from PIL.Image import Image

from vrbench.errors import InputError
from vrbench.models.video.frames import write_frames, write_image
from vrbench.models.video.spec import CallableSpec, Request
from vrbench.video.pictures import read_image

DEFAULT_FUNCTION = "sample"


class FunctionSampler:
    def __init__(self, spec: CallableSpec) -> None:
        self._spec, self._function = spec, _find_function(spec.function)

    def __call__(self, request: Request) -> None:
        image = read_image(request.image)
        made = self._function(image=image, prompt=request.prompt, seed=request.seed, **self._spec.arguments)
        if made is None:
            wanted = "an image or its path" if request.wants_image else "frames or a video's path"
            raise InputError(f"the function returned None, not {wanted}")
        if isinstance(made, str | os.PathLike):
            shutil.copyfile(made, request.output)
        elif request.wants_image:
            if not (isinstance(made, Image) or getattr(made, "ndim", None) == 3):
                raise InputError("the function returned no single image; set sampler.makes=video if it returns frames")
            write_image(request.output, made)
        else:
            write_frames(request.output, made, self._spec.fps)


def _find_function(target: str) -> Callable[..., Any]:
    """`package.module:function`, `file.py:function` or `file.py`."""
    source, _, name = target.rpartition(":")
    if not source or target.endswith(".py"):
        source, name = target, DEFAULT_FUNCTION
    try:
        function = getattr(_import_file(Path(source)) if source.endswith(".py") else import_module(source), name)
    except (ImportError, AttributeError, OSError, SyntaxError) as error:
        raise InputError(f"sampler.function={target}: {error}") from error
    if not callable(function):
        raise InputError(f"sampler.function={target}: {name} is not a function")
    return function


def _import_file(path: Path) -> ModuleType:
    """As when it is run as a script, it can import the files beside it."""
    path = path.expanduser().resolve()
    spec = spec_from_file_location(f"vrbench_sampler_{path.stem.replace('.', '_')}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    return module
