"""wav2vec2, and MMS, which is wav2vec2 with an adapter for each language."""
