id: nvidia/nemotron-speech-streaming-en-0.6b
