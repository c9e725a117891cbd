# Wan2.2-TI2V-5B at the size of the VR-Bench recipe. sampler.lora=PATH adds fine-tuned weights.
defaults:
  - diffusers
  - _self_

name: wan22_ti2v_5b
model: Wan-AI/Wan2.2-TI2V-5B-Diffusers
# The same weights also load as WanPipeline, which takes no image.
pipeline: WanImageToVideoPipeline
float32_parts: [vae]
makes: video
fps: 15
arguments:
  height: 512
  width: 512
  num_frames: 193
  num_inference_steps: 50
  guidance_scale: 5.0
