# The keys and their defaults are in bench/config/run.py; `draftbench --cfg` prints them.
defaults:
  - base
  - model: granite-4.0-1b
  - dataset: librispeech_clean
  - optional published: null
  - decoding: auto
  - task: asr
  - scenario: offline
  - _self_
  - experiment: null
