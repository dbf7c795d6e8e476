"""Time the product beside the yardstick, in one run: the full-size twin on a GPU, granite-mini on a CPU."""

import argparse
import math
import runpy
import tempfile
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import jiwer
import torch

from bench.cli.arguments import configure_libraries
from bench.cli.settings import read_settings
from bench.paths import ASSETS
from bench.runner.identity import hardware
from bench.runner.models import Model
from bench.runner.pieces import joined
from bench.runner.timing import Timed, Timer
from bench.runtime.memory import reset_peak
from bench.systems.base import System
from bench.systems.source import Source, find_model
from tools.speed import workloads
from tools.speed.rows import LIMIT, ROWS, SHAPES, WHOLE_CLIPS, Row
from tools.speed.twin import write_twin
from tools.speed.workloads import Workload

CUDA = torch.cuda.is_available()
DEVICE = "cuda" if CUDA else "cpu"
MINIATURES = {False: ASSETS / "granite-mini", True: Path(__file__).parents[2] / "tests/assets/granite-mini-plus"}
COLUMNS = (
    "Row", "RTFx", "Yardstick", "Ratio", "Required", "Seconds by stage", "Peak GB", "At limit", "WER",
    "Float32 WER", "Same as float32", "Same as yardstick",
)  # fmt: skip


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tools.speed", description=__doc__)
    groups = [*dict.fromkeys(row.group for row in ROWS), "shapes (the last three)"]
    parser.add_argument("groups", nargs="*", default=["main"], help=f"any of {', '.join(groups)}, or rows' titles")
    parser.add_argument("--data", default="bundled:demo", help="a Hub-style data set of the miniature's voices")
    parser.add_argument(
        "--sets",
        nargs="+",
        default=["clean", "noisy"],
        metavar="NAME[:SPLIT]",
        help="the last also runs one clip at a time",
    )
    parser.add_argument("--twins", type=Path, help="a folder to keep the twins in")
    parser.add_argument(
        "--yardstick",
        type=Path,
        default=Path(__file__).with_name("yardstick.py"),
        help="a file with its Baseline class",
    )
    parser.add_argument(
        "--yardstick-batches", type=int, nargs="*", default=[256 if CUDA else 16], help="its best counts"
    )
    parser.add_argument("--cudnn-attention", action="store_true", help="time the yardstick with it too")
    parser.add_argument("--memory-gb", type=float, help="a cap on GPU memory")
    return parser.parse_args()


class Benchmark:
    def __init__(self, args: argparse.Namespace, twins: Path) -> None:
        self.args, self.twins = args, twins
        # Kept for the life of the benchmark, and with it.
        self.workload, self.timed_folder = cache(self._workload), cache(self._timed_folder)
        self.yardstick, self.speech = cache(self._yardstick), cache(workloads.read_speech)
        self.sources: dict[str, Source] = {}
        self.systems: dict[tuple, System] = {}
        self.baseline: Any = None

    def _workload(self, name: str, alone: bool) -> Workload:
        scale = 1 if CUDA else 1 / 16
        if name == "meetings":
            return workloads.repeated(self.speech(self.args.data, "meetings"), scale * workloads.STANDARD_S / 2)
        sets = [self.speech(self.args.data, one) for one in self.args.sets]
        speech = [clip for clips in sets for clip in clips]
        if name == "standard":
            return Workload.of(sets[-1]) if alone else workloads.repeated(speech, scale * workloads.STANDARD_S)
        count = int((1 / 32 if alone else scale) * (256 if name == "long" else 1024))
        return getattr(workloads, name)(speech, count)

    def _timed_folder(self, plus: bool) -> Path:
        if not CUDA:
            return MINIATURES[plus]
        twin = self.twins / ("twin-plus" if plus else "twin")
        if not (twin / "tokenizer.json").exists():
            write_twin(MINIATURES[plus], twin, DEVICE)
        return twin

    def decode(self, row: Row, folder: Path, *more: str) -> Timed:
        settings = [f"model.id={folder}", WHOLE_CLIPS, *row.settings.split(), *[LIMIT] * (not row.plus), *more]
        config = read_settings(settings)[0].run
        if config.model.id not in self.sources:
            self.sources[config.model.id] = find_model(config.model)
        model = Model.of(config, self.sources[config.model.id])
        if model.weights_key not in self.systems:
            self.systems[model.weights_key] = model.load()
        system = self.systems[model.weights_key]
        reset_peak(system.device)
        others = torch.cuda.memory_allocated() - system.parameters * system.dtype.itemsize if CUDA else 0
        timed = Timer(system, model.config).decode(self.workload(row.workload, row.alone).waves)
        timed.peak_memory_bytes -= others  # the yardstick's weights, and other rows' models
        system.release()
        return timed

    @torch.inference_mode()
    def _yardstick(self, workload: str, alone: bool, setting: str, cudnn: bool) -> tuple[list[str], float]:
        self.baseline = self.baseline or runpy.run_path(str(self.args.yardstick))["Baseline"](
            self.timed_folder(False), DEVICE
        )
        reset_peak(torch.device(DEVICE))
        # Its script's own switches, which the product does not run under.
        torch.set_float32_matmul_precision("high")
        torch.backends.cuda.enable_cudnn_sdp(cudnn)
        try:
            results, time_s = self.baseline.run(self.workload(workload, alone).waves, setting)
        except torch.OutOfMemoryError:  # a batch that it cannot hold shows as an RTFx of 0
            results, time_s = [("", "")] * len(self.workload(workload, alone).waves), math.inf
        torch.set_float32_matmul_precision("highest")
        torch.backends.cuda.enable_cudnn_sdp(True)
        return [text for _, text in results], time_s

    def their_results(self, row: Row) -> list[tuple[list[str], float]]:
        """The yardstick's texts and time at each batch size, with each kind of attention."""
        settings = dict.fromkeys(map(row.yardstick.format, self.args.yardstick_batches)) if row.yardstick else ()
        ways = product(settings, sorted({False, self.args.cudnn_attention}))
        return [self.yardstick(row.workload, row.alone, *way) for way in ways]

    def line(self, row: Row) -> list[str]:
        workload, timed = self.workload(row.workload, row.alone), self.decode(row, self.timed_folder(row.plus))
        exact = self.decode(row, MINIATURES[row.plus], "dtype=float32", "batch_size=auto") if CUDA else timed
        texts, exact_texts = ([joined(pieces).text for pieces in one.pieces] for one in (timed, exact))
        time_s, against = sum(timed.stage_s.values()), ["", "", "", ""]
        if results := self.their_results(row):
            their_texts, their_s = min(results, key=lambda result: result[1])
            rates = " / ".join(f"{workload.audio_s / s:,.0f}" for _, s in results)
            ratio = their_s / time_s
            required = f"{row.required:.1f}x" + " MISSED" * (ratio < row.required) if CUDA and row.required else ""
            against = [rates, f"{ratio:.1f}x", required, _same(texts, their_texts)]
        scored = None not in workload.texts and "task=speakers" not in row.settings and "timestamps" not in row.settings
        return [
            row.title,
            f"{workload.audio_s / time_s:,.0f}",
            *against[:3],
            ", ".join(f"{stage} {s:.2f}" for stage, s in timed.stage_s.items() if s >= 0.005),
            f"{timed.peak_memory_bytes / 1e9:.1f}",
            str(sum(joined(pieces).truncated for pieces in timed.pieces)),
            *(f"{100 * jiwer.wer(list(map(str, workload.texts)), some):.2f}" * scored for some in (texts, exact_texts)),
            _same(texts, exact_texts),
            against[3],
        ]


def _same(texts: list[str], others: list[str]) -> str:
    return f"{sum(a.strip() == b.strip() for a, b in zip(texts, others, strict=True)) / len(texts):.1%}"


def main() -> None:
    args = arguments()
    names = {name for given in args.groups for name in (SHAPES if given == "shapes" else [given])}
    if unknown := names - {name for row in ROWS for name in (row.group, row.title)}:
        raise SystemExit(f"no row is named {min(unknown)}")
    rows = [row for row in ROWS if names & {row.group, row.title}]
    configure_libraries()
    if args.memory_gb:
        torch.cuda.set_per_process_memory_fraction(args.memory_gb * 1e9 / torch.cuda.mem_get_info()[1])
    model = "the full-size twin in bfloat16" if CUDA else "granite-mini in float32"
    print(f"{model} on {hardware(DEVICE)}, torch {torch.__version__}\n")
    print("| " + " | ".join(COLUMNS) + " |\n" + "|---" * len(COLUMNS) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(args, args.twins or Path(scratch))
        for row in () if CUDA else rows:  # first, since loading our model changes how the process allocates
            benchmark.their_results(row)
        for row in rows:
            print("| " + " | ".join(benchmark.line(row)) + " |", flush=True)
        print()
        for name, alone in dict.fromkeys((row.workload, row.alone) for row in rows):
            workload = benchmark.workload(name, alone)
            print(f"{name}{', one at a time' * alone}: {len(workload.waves):,} clips, {workload.audio_s:,.0f} s")


if __name__ == "__main__":
    main()
