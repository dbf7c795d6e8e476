# @package _global_
# The README's comparison on a few clips: Whisper, its drafter, and the cascade at two tuned settings.
defaults:
  - override /model: whisper-small
hydra:
  sweeper:
    params:
      decoding: ar,ctc,whisper_small_accurate,whisper_small_fast
decoding:
  drafter: wav2vec2-base-960h
max_eval_samples: 30
