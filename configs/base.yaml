# The keys, and Hydra's settings for draftbench. They come before config.yaml's groups, so a preset can change them.
defaults:
  - schema
  - _self_
  - override hydra/output: on_demand
  - override hydra/sweeper: planned
  - override hydra/hydra_logging: none # draftbench prints its own progress
  - override hydra/job_logging: none
hydra:
  job:
    name: draftbench
