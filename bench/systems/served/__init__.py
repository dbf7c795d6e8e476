"""Models behind an OpenAI-compatible transcription endpoint."""
