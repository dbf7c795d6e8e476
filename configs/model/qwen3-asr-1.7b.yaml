id: Qwen/Qwen3-ASR-1.7B-hf
