"""A Wan2.2 TI2V pipeline with tiny random weights, and LoRAs for it."""

import torch
from diffusers import AutoencoderKLWan, UniPCMultistepScheduler, WanPipeline, WanTransformer3DModel
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast, UMT5Config, UMT5EncoderModel

WIDTH, FFN_WIDTH, LATENTS, RANK = 24, 32, 4, 2


def save_pipeline(folder):
    """Saved as the text-to-video class, so that loading it for images has to name the other."""
    torch.manual_seed(0)
    words = Tokenizer(models.WordLevel({"<pad>": 0, "<unk>": 1, "the": 2}, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    vae = AutoencoderKLWan(
        base_dim=4, z_dim=LATENTS, dim_mult=[1, 1, 1, 1], num_res_blocks=1, is_residual=True,
        in_channels=12, out_channels=12, patch_size=2, scale_factor_spatial=16,
        latents_mean=[0.0] * LATENTS, latents_std=[1.0] * LATENTS,
    )  # fmt: skip
    transformer = WanTransformer3DModel(
        num_attention_heads=2, attention_head_dim=WIDTH // 2, in_channels=LATENTS, out_channels=LATENTS,
        text_dim=16, freq_dim=16, ffn_dim=FFN_WIDTH, num_layers=1, rope_max_seq_len=32,
    )  # fmt: skip
    WanPipeline(
        tokenizer=PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", unk_token="<unk>"),
        text_encoder=UMT5EncoderModel(UMT5Config(vocab_size=3, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2)),
        vae=vae,
        transformer=transformer,
        scheduler=UniPCMultistepScheduler(prediction_type="flow_prediction", use_flow_sigmas=True, flow_shift=5.0),
        expand_timesteps=True,
    ).save_pretrained(folder)


def save_loras(folder):
    """The same weights under DiffSynth-Studio's names and under diffusers', and weights of another model."""
    layers = {
        (f"{block}.{layer}", f"{their_block}.{their_layer}"): (WIDTH, WIDTH)
        for block, their_block in (("self_attn", "attn1"), ("cross_attn", "attn2"))
        for layer, their_layer in zip("qkvo", ("to_q", "to_k", "to_v", "to_out.0"), strict=True)
    } | {("ffn.0", "ffn.net.0.proj"): (WIDTH, FFN_WIDTH), ("ffn.2", "ffn.net.2"): (FFN_WIDTH, WIDTH)}
    files = {"diffsynth": {}, "diffusers": {}, "foreign": {}}
    for (name, their_name), (inputs, outputs) in layers.items():
        for half, weight in (("A", torch.randn(RANK, inputs) / 3), ("B", torch.randn(outputs, RANK) / 3)):
            files["diffsynth"][f"blocks.0.{name}.lora_{half}.default.weight"] = weight
            files["diffusers"][f"transformer.blocks.0.{their_name}.lora_{half}.weight"] = weight
            files["foreign"][f"unet.{name}.lora_{half}.weight"] = weight
    for name, weights in files.items():
        save_file(weights, folder / f"{name}.safetensors")
