id: CohereLabs/cohere-transcribe-03-2026
