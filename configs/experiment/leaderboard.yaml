# @package _global_
# A suite, at the settings in configs/published/ where the model's preset has any.
defaults:
  - override /published: ${model}
hydra:
  sweeper:
    params:
      suite: shortform_2026_11
