"""An InstructPix2Pix pipeline with tiny random weights."""

import torch
from diffusers import (
    AutoencoderKL,
    EulerAncestralDiscreteScheduler,
    StableDiffusionInstructPix2PixPipeline,
    UNet2DConditionModel,
)
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

WIDTH = 8


def save_editor(folder):
    torch.manual_seed(0)
    words = {"<|startoftext|>": 0, "<|endoftext|>": 1}
    text = CLIPTextConfig(
        vocab_size=2, hidden_size=WIDTH, intermediate_size=WIDTH, num_hidden_layers=1, num_attention_heads=2,
        bos_token_id=0, eos_token_id=1, pad_token_id=1,
    )  # fmt: skip
    unet = UNet2DConditionModel(
        in_channels=8, block_out_channels=(WIDTH,), layers_per_block=1, norm_num_groups=2, cross_attention_dim=WIDTH,
        down_block_types=("CrossAttnDownBlock2D",), up_block_types=("CrossAttnUpBlock2D",), attention_head_dim=2,
    )  # fmt: skip
    vae = AutoencoderKL(
        block_out_channels=(4,) * 4, norm_num_groups=2,
        down_block_types=("DownEncoderBlock2D",) * 4, up_block_types=("UpDecoderBlock2D",) * 4,
    )  # fmt: skip
    StableDiffusionInstructPix2PixPipeline(
        vae, CLIPTextModel(text), CLIPTokenizer(vocab=words, merges=[], model_max_length=16), unet,
        EulerAncestralDiscreteScheduler(), None, None, requires_safety_checker=False,
    ).save_pretrained(folder)  # fmt: skip
