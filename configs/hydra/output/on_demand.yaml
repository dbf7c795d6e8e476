# @package hydra
# With run.dir and sweep.dir left open, a command that needs a folder gets one under results_dir/logs/.
sweep:
  subdir: ${hydra.job.num}
