# @package _global_
# Optuna searches beams and thresholds for a low WER and a high RTFx (docs/sweeps.md).
defaults:
  - override /decoding: speculative
  - override /hydra/sweeper: optuna
hydra:
  sweeper:
    direction: [minimize, maximize]
    n_trials: 30
    n_jobs: 1
    max_failure_rate: 1.0 # go on after a failed trial, as a grid does
    sampler:
      seed: ${seed}
    params:
      decoding.num_beams: 1,2,4
      decoding.ctc_threshold: range(0.0,3.0,0.25)
      decoding.confidence_threshold: 0.01,0.05,0.1,0.2,0.4,0.6,0.8
