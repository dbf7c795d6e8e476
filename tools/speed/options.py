"""The benchmark's command line."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.speed.rows import ALL_SHAPES, FLOAT32, MINI_PLUS, MODELS, NARROW, Group, Shape

CLIPS = {"cpu": 16, "cuda": 2048}
VOICE_CLIPS = {"cpu": 240, "cuda": 2048}
DESCRIPTION = f"""\
Time draftbench beside its peers, in one run, with the same threads and the same allocator.

A row runs if its model, its group and its shape are all chosen.
  models  {", ".join(MODELS)}
          (by default up to {MINI_PLUS} on a CPU, and the rest on a GPU)
  groups  {", ".join(Group)} (by default the first)
  shapes  {", ".join(Shape)} (by default the first; `{ALL_SHAPES}` is all the others)
"""


@dataclass(frozen=True)
class Options:
    """`--help` describes each."""

    names: list[str]
    title: str
    dtypes: list[str]
    batches: list[int]
    data: str | None
    split: str
    clips: int | None
    voices: str
    voice_sets: list[str]
    voice_clips: int | None
    recording_minutes: float
    real_weights: bool
    checkpoints: dict[str, str]  # by model
    cache: Path
    yardstick: Path
    device: str
    memory_gb: float | None


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def _by_device(counts: dict[str, int]) -> str:
    return f"by default {counts['cpu']} on a CPU and {counts['cuda']} on a GPU"


def read_options(arguments: Sequence[str] | None = None) -> Options:
    """From these arguments, or else the process's."""
    parser = argparse.ArgumentParser(
        "python -m tools.speed", description=DESCRIPTION, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument_group("rows").add_argument
    add("names", nargs="*", metavar="NAME", help="models, groups and shapes")
    add("--title", default="", metavar="TEXT", help="only the rows whose title contains this")
    add("--dtypes", nargs="+", default=[], choices=FLOAT32 + NARROW, help="those of ours to time, in the CPU's rows")
    add("--batches", nargs="+", default=[], type=_count, metavar="N", help="to try, in place of each peer's own")

    add = parser.add_argument_group("speech").add_argument
    add("--data", metavar="PATH", help="real speech, as dataset.path; by default the Hub's LibriSpeech test-clean")
    add("--split", default="", metavar="[NAME][:SPLIT]", help="of --data, if it has several")
    add("--clips", type=_count, metavar="N", help=f"a seeded sample; {_by_device(CLIPS)}")
    add("--voices", default="bundled:demo", metavar="PATH", help="synthetic speech, for the miniatures and twins")
    add("--voice-sets", nargs="+", default=["clean", "noisy"], metavar="NAME[:SPLIT]", help="of --voices")
    add("--voice-clips", type=_count, metavar="N", help=f"repeated as needed; {_by_device(VOICE_CLIPS)}")
    add("--recording-minutes", type=float, default=60, metavar="M", help="the length of the shape `recording`")

    add = parser.add_argument_group("models").add_argument
    add("--real-weights", action="store_true", help="the GPU's rows on their presets, not on twins and random weights")
    add("--checkpoint", nargs=2, action="append", default=[], metavar=("MODEL", "ID"), help="a folder or a Hub id")
    add("--cache", type=Path, default=Path("~/.cache/draftbench-speed"), metavar="DIR", help="keeps what is built")
    add("--yardstick", type=Path, default=Path(__file__).with_name("yardstick.py"), metavar="FILE", help="another one")
    add("--device", default="auto", choices=["auto", "cpu", "cuda"])
    add("--memory-gb", type=float, metavar="GB", help="a cap on the GPU's memory")
    given = vars(parser.parse_intermixed_args(arguments))
    checkpoints = dict(given.pop("checkpoint"))
    options = Options(checkpoints=checkpoints, **given)
    if unknown := checkpoints.keys() - set(MODELS):
        parser.error(f"--checkpoint names {min(unknown)}, which has no rows")
    if not options.recording_minutes > 0:
        parser.error("--recording-minutes must be above 0")
    return options
