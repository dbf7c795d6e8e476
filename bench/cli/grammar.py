"""From what people type to Hydra's overrides: files of settings, values that lost their quotes, and patterns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, QuotedString
from hydra.errors import HydraException
from yaml import safe_load

from bench.cli.checkpoints import is_pattern, matching_folders, sweep_over
from bench.cli.schema import is_key
from bench.config.overrides import flattened, is_option, literal
from bench.errors import UserError

CHOOSES = {"model.id": "model", "dataset.path": "dataset", "suite": "dataset"}  # a key, and the group it replaces
# A key, and those that belong to its value.
DEPENDENTS = {
    "decoding.drafter": ("decoding.drafter_revision",),
    "decoding.gate": ("decoding.gate_revision", "decoding.gate_options"),
    "decoding.verifier": ("decoding.verifier_revision", "decoding.verifier_options"),
}
SENTENCES = ("task.instruction", "model.system_prompt")  # a comma in one sweeps only with -m
LISTS = ("task.keywords", "tune.ctc_thresholds", "tune.confidence_thresholds", "objective")  # a,b is one value


def parse(argument: str, multirun: bool = True) -> Override:
    """One KEY=VALUE. Its `input_line` is what Hydra's own command line would have needed."""
    key, equals, value = argument.partition("=")
    if key.startswith("~"):
        return _parser().parse_override(argument)
    if not equals:
        raise UserError(f"{argument!r} is not a command, KEY=VALUE or a YAML file; see draftbench --help")
    if is_key(name := key.lstrip("+")):  # Hydra wants + for a key that does not exist yet, and only then
        key = f"++{name}" if is_option(name) else name
    if key in LISTS and value != "null" and not value.startswith(("[", "${")):
        value = f"[{value}]"
    if multirun or key not in SENTENCES or value.startswith(("'", '"')):
        with suppress(HydraException):
            return _parser().parse_override(f"{key}={value}")
    # The shell took the quotes off a path or a sentence that Hydra's grammar needs them for.
    if listed := re.fullmatch(r"\[(.*)\]", value):
        return _parser().parse_override(f"{key}=[{','.join(literal(item.strip()) for item in listed[1].split(','))}]")
    values = value.split(",") if multirun else [value]
    return _parser().parse_override(f"{key}={','.join(map(literal, values))}")


def lines_of(overrides: Sequence[Override]) -> list[str]:
    """The overrides as text."""
    return [str(override.input_line) for override in overrides]


def key_of(line: str) -> str:
    """The key or group that an override's text sets."""
    return line.partition("=")[0].lstrip("+~")


def with_files(arguments: Sequence[str]) -> list[str]:
    """A YAML file stands for its settings, except in the groups where the arguments choose anew."""
    files = [
        argument for argument in arguments if argument.lower().endswith((".yaml", ".yml")) and Path(argument).is_file()
    ]
    typed = [argument for argument in arguments if argument not in files]
    keys = [key_of(argument) for argument in typed]
    chosen = {CHOOSES.get(key, key) for key in keys} | {other for key in keys for other in DEPENDENTS.get(key, ())}
    stored = [
        f"{key}={literal(value)}"
        for file in files
        for key, value in flattened(read_yaml(Path(file)))
        if not any(f"{key}.".startswith(f"{other}.") for other in chosen)
    ]
    return [*stored, *typed]


def read_yaml(file: Path) -> dict:
    """The settings in a file, in any of the encodings that YAML allows."""
    with file.open("rb") as stream:
        settings = safe_load(stream)
    if not isinstance(settings, dict):
        raise UserError(f"{file} holds no settings")
    return settings


def with_matches(override: Override) -> Override:
    """`model.id` with each pattern's folders in its place."""
    values = override.sweep_iterator() if override.is_choice_sweep() else [override.value()]
    names = [value.text if isinstance(value, QuotedString) else str(value) for value in values]
    if override.is_sweep_override() != override.is_choice_sweep() or not any(map(is_pattern, names)):
        return override
    return parse(
        sweep_over([found for name in names for found in (matching_folders(name) if is_pattern(name) else [name])])
    )


@cache
def _parser() -> OverridesParser:
    return OverridesParser.create()
