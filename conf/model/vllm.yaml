# Starts `vllm serve` for model.name, and stops it afterwards. See docs/questions.md.
kind: vllm
name: null
key_variable: VLLM_API_KEY # Optional: a server that inherits it asks every caller for it.
concurrency: 32
server:
  executable: vllm # It may lie in another environment.
  gpus: 1
  max_images: null # In one request; null leaves a limit to vLLM.
  max_videos: null
  max_model_len: null
  extra_args: []
  startup_seconds: 1800
  stop_seconds: 30
