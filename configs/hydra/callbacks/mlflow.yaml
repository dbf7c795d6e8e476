# Logs each run to an MLflow store on this machine (docs/sweeps.md).
mlflow:
  _target_: bench.cli.tracking.MLflowCallback
  folder: ${results_dir}/mlflow
  experiment: draftbench
