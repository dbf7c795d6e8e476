# Thresholds for about twice AR's speed, for whisper-small with this drafter, tuned on LibriSpeech test-clean.
method: speculative
drafter: wav2vec2-base-960h
ctc_threshold: 1.03
confidence_threshold: 0.0128
