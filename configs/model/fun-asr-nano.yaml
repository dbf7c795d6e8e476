id: FunAudioLLM/Fun-ASR-Nano-2512-hf
