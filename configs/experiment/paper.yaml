# @package _global_
# The comparison of Saon et al. (arXiv 2603.11243), with what the other figures need: two batch sizes,
# two beam widths and a grid of thresholds. The paper's own eight sets are suite=shortform_2026_03.
hydra:
  sweeper:
    params:
      suite: shortform_2026_08
      decoding: ar,speculative,speculative_fast,gate_only,verifier_only
      batch_size: auto,32
      decoding.num_beams: 1,2
tune:
  after_sweep: true
  confirm: 1
