id: Qwen/Qwen3-ASR-0.6B-hf
revision: 7f1569a48a89f3e3f4dc3a5c9d28bddd903bc76c
