id: nvidia/nemotron-3.5-asr-streaming-0.6b
