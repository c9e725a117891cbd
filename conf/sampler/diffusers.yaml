# Any image-to-video or image-editing pipeline of diffusers. Set name and model; `arguments` go to the pipeline's call.
kind: diffusers
name: null
model: null
pipeline: null
dtype: bfloat16
float32_parts: null  # Unset, those that diffusers advises, such as Wan's VAE.
tiling: false
offload: none
lora: null
pad_to: null
makes: null  # video or image. Unset, it is an image with answer=line.
fps: 24
arguments: {}
