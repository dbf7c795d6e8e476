id: distil-whisper/distil-large-v3.5
