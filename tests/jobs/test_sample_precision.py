import pytest
from PIL import Image

from vrbench.errors import InputError
from vrbench.models.video.spec import Request, read_spec
from vrbench.video.reader import first_frame

WAN = {"kind": "diffusers", "name": "wan", "pipeline": "WanImageToVideoPipeline"}


@pytest.mark.slow
def test_the_generic_sampler_keeps_wans_vae_in_float32_and_tiles(tmp_path):
    pytest.importorskip("diffusers")
    import torch

    from tests.support.tiny_wan import save_pipeline
    from vrbench.models.video.pipeline import PipelineSampler

    save_pipeline(tmp_path)
    Image.new("RGB", (32, 32), "red").save(tmp_path / "in.png")
    # Wider than one tile.
    size = {"height": 32, "width": 288, "num_frames": 1, "num_inference_steps": 1, "max_sequence_length": 16}

    def load(**settings):
        spec = read_spec(WAN | {"model": str(tmp_path), "arguments": size} | settings)
        return PipelineSampler(spec, torch.device("cpu"))

    def frame(sampler):
        sampler(Request(tmp_path / "in.png", "the", 0, tmp_path / "out.mp4"))
        return first_frame(tmp_path / "out.mp4")

    plain = load()
    assert (plain._pipeline.vae.dtype, plain._pipeline.text_encoder.dtype) == (torch.float32, torch.bfloat16)
    assert load(float32_parts=[])._pipeline.vae.dtype == torch.bfloat16
    whole, tiled = frame(plain), frame(load(tiling=True))
    assert whole.shape == tiled.shape and (whole != tiled).any()
    with pytest.raises(InputError, match="has no vea"):
        load(float32_parts=["vea"])


def test_only_tiling_that_is_on_binds_a_folder():
    plain, tiled = (read_spec(WAN | {"model": "m", "tiling": tiling}).identity() for tiling in (False, True))
    assert "tiling" not in plain and plain["float32_parts"] == [] and tiled == plain | {"tiling": True}
