id: Qwen/Qwen3-ASR-0.6B-hf
