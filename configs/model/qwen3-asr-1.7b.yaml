id: Qwen/Qwen3-ASR-1.7B-hf
revision: bcd2b5b7f32b480ab5790554cfa8347f246a14f3
