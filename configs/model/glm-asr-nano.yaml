id: zai-org/GLM-ASR-Nano-2512
