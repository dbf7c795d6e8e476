"""A whole run of the benchmark: the conditions that both sides share, then each model's rows."""

from importlib.metadata import version
from itertools import groupby

import torch

from bench.errors import UserError
from bench.runner.identity import hardware
from bench.runtime.devices import device_of
from bench.runtime.memory import keep_freed_host_memory
from tools.speed import table
from tools.speed.benchmark import measure
from tools.speed.inputs import Inputs
from tools.speed.options import Options
from tools.speed.peers.registry import required_packages
from tools.speed.rows import chosen_rows
from tools.speed.subject import Subject


def run(options: Options) -> None:
    """Print each model's lines as soon as they are measured."""
    device = device_of(options.device).type
    rows = chosen_rows(options.names, device == "cuda", options.dtypes, options.title)
    packages = ["torch", "transformers", *required_packages(name for row in rows for name in row.peers)]
    if options.memory_gb:
        if device != "cuda":
            raise UserError("--memory-gb caps a GPU's memory, and this run is on a CPU")
        torch.cuda.set_per_process_memory_fraction(min(1.0, options.memory_gb * 1e9 / torch.cuda.mem_get_info()[1]))
    keep_freed_host_memory()

    print(f"{hardware(device)}; {', '.join(f'{name} {version(name)}' for name in packages)}\n")
    print(table.header(), flush=True)
    inputs = Inputs(options, device)
    used = set()
    for name, model_rows in groupby(rows, lambda row: row.model):
        subject = Subject.of(name, options, device)
        used.add(subject.weights)
        for outcome in measure(subject, list(model_rows), inputs, options):
            print(table.line(outcome), flush=True)
    print("", table.LEGEND, *(note for weights, note in table.WEIGHTS_NOTES.items() if weights in used), sep="\n")
