id: CohereLabs/cohere-transcribe-2.0
