# Stands in for Hydra's basic sweeper, and takes the same settings.
_target_: hydra_plugins.draftbench_sweeper.PlannedSweeper
max_batch_size: null
params: null
