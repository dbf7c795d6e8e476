"""draftbench's sweeper. Hydra takes plugins only from this package, and imports them in every application."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf


class PlannedSweeper(Sweeper):
    """Launches a grid as draftbench's task has planned it.

    Hydra's basic sweeper launches every combination in the order of the arguments, and stops at a failure. The plan
    has each distinct job once, checked, and in the order that loads each model once; `params` are already in it.
    """

    def __init__(self, max_batch_size: int | None = None, params: object = None) -> None:
        self.max_batch_size = max_batch_size

    def setup(self, *, hydra_context: HydraContext, task_function: Any, config: DictConfig) -> None:
        """Make the launcher that the config names. `task_function` is a `bench.cli.tasks.Task`."""
        self.config = config
        self.task = task_function
        self.launcher = Plugins.instance().instantiate_launcher(hydra_context, task_function, config)

    def sweep(self, arguments: list[str]) -> Sequence[JobReturn]:
        """Launch the jobs, and hand what they return to the task."""
        assert self.config is not None and self.launcher is not None
        if self.config.hydra.output_subdir is not None:
            folder = Path(self.config.hydra.sweep.dir)
            folder.mkdir(parents=True, exist_ok=True)
            OmegaConf.save(self.config, folder / "multirun.yaml")
        lines = self.task.lines
        size = self.max_batch_size or len(lines)
        returns: list[JobReturn] = []
        for start in range(0, len(lines), size):
            launched = self.launcher.launch(lines[start : start + size], initial_job_idx=start)
            self.task.collect(launched)
            returns += launched
        return returns
