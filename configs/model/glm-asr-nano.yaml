id: zai-org/GLM-ASR-Nano-2512
revision: 61ba4e0b3309b6656edea3e93e419f7bd5c61957
