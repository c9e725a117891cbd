"""A sampler that runs an image-to-video or image-editing pipeline of diffusers."""

import inspect
import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from vrbench.errors import InputError, import_extra
from vrbench.models.video.frames import write_frames, write_image
from vrbench.models.video.spec import DiffusersSpec, Request
from vrbench.video.pictures import read_image

ADAPTER = "vrbench"
_OUR_ARGUMENTS = {"self", "image", "prompt", "generator", "return_dict"}
# By the VAE's class, the parts that diffusers' own examples load in float32. Their pipelines cast between the parts.
_FLOAT32_PARTS = {"AutoencoderKLWan": ["vae", "image_encoder"], "AutoencoderKLAllegro": ["vae"]}
_DIFFSYNTH_KEY = re.compile(
    r"(?:pipe\.dit\.)?(blocks\.\d+\.(?:self_attn|cross_attn|ffn)\..+\.lora_[AB])\.(?:default\.)?weight"
)


class PipelineSampler:
    def __init__(self, spec: DiffusersSpec, device: torch.device) -> None:
        if spec.offload != "none" and device.type == "cpu":
            raise InputError(f"sampler.offload={spec.offload} needs a GPU")
        pipeline = _load(spec)
        parameters = inspect.signature(pipeline.__call__).parameters
        kind = type(pipeline).__name__
        if "image" not in parameters:
            raise InputError(f"{spec.model}: {kind} takes no image; name a class that does as sampler.pipeline")
        if unknown := spec.arguments.keys() - (parameters.keys() - _OUR_ARGUMENTS):
            raise InputError(f"sampler.arguments: {', '.join(sorted(unknown))} can't be set for {kind}")
        if spec.tiling:
            _tile(pipeline)
        if spec.lora:
            _add_lora(pipeline, spec.lora.expanduser(), spec.lora_scale)
        if spec.offload == "none":
            pipeline.to(device)
        else:
            getattr(pipeline, f"enable_{spec.offload}_cpu_offload")(device=device)
        pipeline.set_progress_bar_config(disable=True)
        self._spec, self._pipeline, self._takes_prompt = spec, pipeline, "prompt" in parameters

    def __call__(self, request: Request) -> None:
        # The CPU's generator gives a seed the same noise on every device.
        generator = torch.Generator().manual_seed(request.seed)
        arguments = self._spec.arguments | ({"prompt": request.prompt} if self._takes_prompt else {})
        made = self._pipeline(image=read_image(request.image), generator=generator, **arguments)
        if request.wants_image:
            if not hasattr(made, "images"):
                raise InputError("the pipeline made no image; set sampler.makes=video for a video model")
            write_image(request.output, made.images[0])
        elif hasattr(made, "frames"):
            write_frames(request.output, made.frames[0], self._spec.fps)
        else:
            raise InputError("the pipeline made no video; an image-editing one needs answer=line")


def _load(spec: DiffusersSpec) -> Any:
    diffusers = _extra("diffusers")
    kind = getattr(diffusers, spec.pipeline or "DiffusionPipeline", None)
    if not (isinstance(kind, type) and issubclass(kind, diffusers.DiffusionPipeline)):
        raise InputError(f"sampler.pipeline={spec.pipeline}: diffusers {diffusers.__version__} has no such pipeline")
    source = str(Path(spec.model).expanduser())
    try:
        index = kind.load_config(source, revision=spec.revision)  # type: ignore[attr-defined]
        dtypes = {"default": getattr(torch, spec.dtype)} | dict.fromkeys(_float32_parts(spec, index), torch.float32)
        return kind.from_pretrained(source, revision=spec.revision, dtype=dtypes)  # type: ignore[attr-defined]
    except (OSError, ValueError) as error:
        raise InputError(f"sampler.model={spec.model}: {_first_lines(error)}") from error


def _float32_parts(spec: DiffusersSpec, index: dict[str, Any]) -> list[str]:
    """`index` is the model's model_index.json, which gives each part's library and class."""
    classes = {name: entry[-1] for name, entry in index.items() if isinstance(entry, list) and entry}
    if spec.float32_parts is None:
        return _FLOAT32_PARTS.get(classes.get("vae", ""), [])
    if unknown := [name for name in spec.float32_parts if name not in classes]:
        raise InputError(f"sampler.float32_parts: {spec.model} has no {', '.join(unknown)}, only {', '.join(classes)}")
    return spec.float32_parts


def _tile(pipeline: Any) -> None:
    try:
        pipeline.vae.enable_tiling()
    except (AttributeError, NotImplementedError) as error:
        raise InputError(f"sampler.tiling: {type(pipeline).__name__} has no VAE that works in tiles") from error


def _add_lora(pipeline: Any, path: Path, scale: float) -> None:
    _extra("peft")
    if not hasattr(pipeline, "load_lora_weights"):
        raise InputError(f"sampler.lora: {type(pipeline).__name__} takes no LoRA")
    try:
        weights = _extra("safetensors.torch").load_file(path)
        if all(map(_DIFFSYNTH_KEY.fullmatch, weights)):
            pipeline.load_lora_weights(_from_diffsynth(weights), adapter_name=ADAPTER)
        else:  # By its path, so that diffusers reads the alpha in the file's metadata.
            pipeline.load_lora_weights(str(path.parent), weight_name=path.name, adapter_name=ADAPTER)
    except (_extra("safetensors").SafetensorError, ValueError, RuntimeError, LookupError) as error:
        raise InputError(f"sampler.lora={path}: it can't be loaded into this model: {_first_lines(error)}") from error
    # diffusers only warns where no weight fits, and the base model would then pass for the tuned one.
    if not any(ADAPTER in names for names in pipeline.get_list_adapters().values()):
        raise InputError(f"sampler.lora={path}: none of its weights belongs to this model")
    pipeline.set_adapters(ADAPTER, scale)


def _from_diffsynth(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """diffusers converts Wan's own layer names, but only behind this prefix and without PEFT's adapter name."""
    return {_DIFFSYNTH_KEY.sub(r"diffusion_model.\1.weight", key): value for key, value in weights.items()}


def _extra(module: str) -> Any:
    return import_extra(module, extra="diffusers", needed_by="a diffusers sampler")


def _first_lines(error: Exception) -> str:
    return " ".join(" ".join(str(error).splitlines()[:2]).split())[:400]
