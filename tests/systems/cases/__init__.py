"""The conformance suite's cases. Each module here has a `CASES` of its own, by name."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

SEARCHES = ["decoding.max_new_tokens=12", "decoding.max_new_tokens=12 decoding.num_beams=2"]


@dataclass
class Case:
    """A checkpoint, and what to hold it to."""

    checkpoint: str | Callable  # a name in `tests.tiny`, or a function that fills a folder and gives it back
    settings: Sequence[str] = ("",)
    long_s: float = 0  # of one more clip, which is past the model's window; 0 if `model.max_clip_s` is its only one


def all_cases():
    modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return {name: case for module in modules for name, case in module.CASES.items()}
