id: nvidia/NVIDIA-Nemotron-3.5-Transcribe-30B-A4B
