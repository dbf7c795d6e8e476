"""NVIDIA's Canary, and Cohere Transcribe, which has the same layers."""
