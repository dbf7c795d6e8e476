"""From KEY=VALUE arguments to configs, with Hydra's grammar, composition and grid."""

import copy
import difflib
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from itertools import islice
from pathlib import Path
from typing import cast

from hydra import compose, initialize_config_dir
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError, safe_load

from bench.config.checks import check_tune, check_values
from bench.config.overrides import flattened, literal
from bench.config.run import RunConfig
from bench.config.tune import TuneConfig
from bench.errors import UserError
from bench.paths import CONFIGS
from bench.scoring.suites import load_suite

MOST_JOBS = 10_000
CHOOSES = {"model.id": "model", "dataset.path": "dataset", "suite": "dataset"}
SENTENCES = ("task.instruction", "model.system_prompt")  # a comma in one sweeps only with -m
LISTS = ("task.keywords", "tune.ctc_thresholds", "tune.confidence_thresholds")  # a,b is one value of these


@dataclass
class Settings(RunConfig):
    """All keys that a command line can set."""

    tune: TuneConfig = field(default_factory=TuneConfig)

    @property
    def run(self) -> RunConfig:
        return RunConfig(**{key.name: getattr(self, key.name) for key in fields(RunConfig)})


def read_settings(arguments: Sequence[str], multirun: bool = False, config_dir: Path | None = None) -> list[Settings]:
    """One for each point of the sweep. Experiments and suites sweep without `multirun`."""
    with hydra_session():
        presets, settings = cache(_presets), []  # composing takes a tenth of a second, and setting a key no time
        for line in _sweep_lines(arguments, multirun, config_dir):
            values = [override for override in line if override.partition("=")[0] in _known_keys()]
            config = copy.deepcopy(presets(*(override for override in line if override not in values)))
            settings.append(_settings_of(config, values))
        return settings


@contextmanager
def hydra_session() -> Iterator[None]:
    ConfigStore.instance().store("schema", Settings)
    try:
        with initialize_config_dir(str(CONFIGS), version_base="1.3"):
            yield
    except (HydraException, OmegaConfBaseException, YAMLError, UnicodeError) as error:
        raise UserError(_one_line(error)) from error


def composed(line: list[str]) -> DictConfig:
    return compose("config", line, return_hydra_config=True)


def search_path(config_dir: Path | None) -> list[str]:
    if config_dir and not config_dir.is_dir():
        raise UserError(f"--config-dir {config_dir} is not a folder")
    return [f"hydra.searchpath={literal([f'file://{config_dir.resolve()}'])}"] if config_dir else []


def _sweep_lines(arguments: Sequence[str], multirun: bool, config_dir: Path | None) -> list[list[str]]:
    """The overrides of each job."""
    given = [_parse(argument, multirun) for argument in [*_with_files(arguments), *search_path(config_dir)]]
    choosing = [override for override in given if override.key_or_group == "experiment"]
    if swept := [override for override in given if override.is_sweep_override()]:
        if not (multirun or choosing):
            raise UserError(f"{swept[0].input_line} is a sweep: add -m, or quote the value inside the argument")
        if endless := [override for override in swept if not override.is_discrete_sweep()]:
            raise UserError(f"{endless[0].input_line} is no list of values: use a,b,c or range(start,stop,step)")
    lines = []
    for experiment in _grid(choosing):
        rest = [override for override in given if override not in choosing]
        lines += _grid(_completed([*(_parse(line, False) for line in experiment), *rest]))
    return lines


def _with_files(arguments: Sequence[str]) -> list[str]:
    """A YAML file stands for its settings, except in the groups where the arguments choose anew."""
    files = [
        argument for argument in arguments if argument.lower().endswith((".yaml", ".yml")) and Path(argument).is_file()
    ]
    typed = [argument for argument in arguments if argument not in files]
    chosen = {CHOOSES.get(key, key) for key, _, _ in (argument.partition("=") for argument in typed)}
    stored = []
    for file in files:
        with Path(file).open("rb") as stream:
            settings = safe_load(stream)
        if not isinstance(settings, dict):
            raise UserError(f"{file} holds no settings")
        stored += [
            f"{key}={literal(value)}"
            for key, value in flattened(settings)
            if key not in chosen and key.partition(".")[0] not in chosen
        ]
    return [*stored, *typed]


def _completed(given: list[Override]) -> list[Override]:
    """With the experiment's sweep and the suite's sets, where the user has not chosen otherwise."""
    keys = {override.key_or_group for override in given}
    implied: dict[str, str] = {}
    # An id or a path stands alone: it inherits no preset's revision, name or split.
    if "model.id" in keys:
        implied |= {"model": "custom", "model.revision": "null"}
    if "dataset.path" in keys:
        implied["dataset"] = "custom"
    fixed = [str(one.input_line) for one in given if one.key_or_group in ("experiment", "hydra.searchpath")]
    implied = {key: str(value) for key, value in (composed(fixed).hydra.sweeper.params or {}).items()} | implied
    given = [*(_parse(f"{key}={value}", True) for key, value in implied.items() if key not in keys), *given]
    for suite in [override for override in given if override.key_or_group == "suite"]:
        if suite.is_sweep_override():
            raise UserError("a command runs one suite")
        given.remove(suite)
        members = load_suite(suite.get_value_element_as_str())
        if not any(override.key_or_group == "dataset" for override in given):
            given.insert(0, _parse(f"dataset={','.join(members.presets)}", True))
        # An experiment's suite lends its rules to no other data; one that the user names does.
        if "scoring" not in keys and ("suite" in keys or not keys & {"dataset", "dataset.path"}):
            given.append(_parse(f"scoring={members.scoring}", False))
    return given


def _grid(overrides: list[Override]) -> list[list[str]]:
    swept = (islice(one.sweep_string_iterator(), MOST_JOBS + 1) for one in overrides if one.is_sweep_override())
    if math.prod(len(list(values)) for values in swept) > MOST_JOBS:
        raise UserError(f"the sweep has more than {MOST_JOBS:,} jobs; `draftbench tune` covers thresholds in one pass")
    return [line for batch in BasicSweeper.split_arguments(overrides, None) for line in batch]


def _parse(argument: str, multirun: bool) -> Override:
    key, equals, value = argument.partition("=")
    if not equals:
        raise UserError(f"{argument!r} is not a command, KEY=VALUE or a YAML file; see draftbench --help")
    if key.lstrip("+") in _known_keys():  # Hydra's + is for keys that do not exist yet
        key = key.lstrip("+")
    if key in LISTS and value != "null" and not value.startswith(("[", "${")):
        value = f"[{value}]"
    argument, parser = f"{key}={value}", OverridesParser.create()
    if multirun or key not in SENTENCES or value.startswith(("'", '"')):
        with suppress(HydraException):
            return parser.parse_override(argument)
    # The shell took the quotes off a path or a sentence that Hydra's grammar needs them for.
    if listed := re.fullmatch(r"\[(.*)\]", value):
        return parser.parse_override(f"{key}=[{','.join(literal(item.strip()) for item in listed[1].split(','))}]")
    values = value.split(",") if multirun else [value]
    return parser.parse_override(f"{key}={','.join(map(literal, values))}")


def _presets(*line: str) -> DictConfig:
    return compose("config", list(line))


def _settings_of(config: DictConfig, values: list[str]) -> Settings:
    for override in OverridesParser.create().parse_overrides(values):
        try:
            OmegaConf.update(config, override.key_or_group, override.value())
        except OmegaConfBaseException as error:
            raise UserError(f"{override.input_line}: {_one_line(error)}") from error
    plain = cast(dict, OmegaConf.to_container(config, resolve=True))
    if unknown := dict(flattened(plain)).keys() - _known_keys():
        raise UserError(_no_such_key(min(unknown)))
    if missing := OmegaConf.missing_keys(plain):
        raise UserError(f"{min(missing)} needs a value")
    settings = cast(Settings, OmegaConf.to_object(config))
    check_values(settings)
    check_tune(settings.tune)
    return settings


@cache
def _known_keys() -> list[str]:
    return [key for key, _ in flattened(asdict(Settings()))]


def _no_such_key(key: str) -> str:
    known = [*_known_keys(), *(group.name for group in CONFIGS.iterdir() if group.is_dir())]
    near = [one for one in known if one.endswith(f".{key}")] or difflib.get_close_matches(key, known, 1)
    return f"there is no key {key}" + (f"; did you mean {near[0]}?" if near else "; draftbench --cfg lists them")


def _one_line(error: BaseException) -> str:
    text = str(error)
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).partition("/")
        if name.startswith("launcher/submitit"):
            return "this launcher needs Hydra's submitit plugin: pip install hydra-submitit-launcher"
        hint = {"model": "; model.id= takes a Hub id or a folder", "dataset": "; dataset.path= takes your own"}
        return f"there is no {group} {name!r}: choose from {', '.join(error.options)}{hint.get(group, '')}"
    if unknown := re.match(r"Could not override '(.+?)'", text):
        return _no_such_key(unknown[1])
    if isinstance(cause := error.__cause__ or error.__context__, ConfigKeyError):
        return f"{text.partition(':')[0]}, {_no_such_key(str(cause.full_key))}"
    lines = [str(one).strip().splitlines() for one in (error, error.__cause__) if one and str(one).strip()]
    if isinstance(error, YAMLError):
        return " ".join(text.split())
    return ": ".join(dict.fromkeys(found[0] for found in lines))
