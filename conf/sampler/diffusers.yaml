# Any image-to-video pipeline of diffusers. Set name and model; `arguments` go to the pipeline's call.
kind: diffusers
name: null
model: null
pipeline: null
dtype: bfloat16
offload: none
lora: null
pad_to: null
fps: 24
arguments: {}
