"""From KEY=VALUE arguments to configs, with Hydra's grammar, composition and grid."""

import copy
import difflib
import math
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields
from functools import cache
from itertools import islice
from pathlib import Path
from typing import cast

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, QuotedString
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import MISSING, DictConfig, OmegaConf, open_dict
from omegaconf.errors import ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError, safe_load

from bench.cli.checkpoints import MODEL_ID, is_pattern, matching_folders, sweep_over, with_expansion_joined
from bench.cli.composing import PresetLoader
from bench.config.checks import check_tune, check_values
from bench.config.dataset import DatasetConfig
from bench.config.overrides import flattened, is_option, literal, plain
from bench.config.run import NOT_A_KEY, RunConfig
from bench.config.tune import TuneConfig
from bench.errors import UserError
from bench.paths import CONFIGS
from bench.scoring.suites import load_suite

MOST_JOBS = 10_000
CHOOSES = {"model.id": "model", "dataset.path": "dataset", "suite": "dataset"}  # a key, and the group it replaces
PINNED_BY = {"decoding.drafter": "decoding.drafter_revision"}
SENTENCES = ("task.instruction", "model.system_prompt")  # a comma in one sweeps only with -m
LISTS = ("task.keywords", "tune.ctc_thresholds", "tune.confidence_thresholds")  # a,b is one value of these
_HYDRA_LOCK = threading.RLock()  # its parser and its search for plugins keep their state in the process


@dataclass(frozen=True)
class Launcher:
    """One of Hydra's launchers, other than the one that runs jobs in this process."""

    settings: str  # tells launchers apart
    overrides: tuple[str, ...] = field(compare=False)  # choose it again, whether they name it or a preset does


@dataclass
class Settings(RunConfig):
    """All that a command line can set."""

    tune: TuneConfig = field(default_factory=TuneConfig)
    launcher: Launcher | None = field(default=None, metadata=NOT_A_KEY)

    @property
    def run(self) -> RunConfig:
        """The part that a job is told."""
        return RunConfig(**{key.name: getattr(self, key.name) for key in fields(RunConfig)})


@dataclass
class _Line:
    """The overrides of one job."""

    overrides: list[str]
    in_suite: bool


@dataclass
class _Presets:
    """What Hydra composes from the overrides that are no plain keys."""

    config: DictConfig
    launcher: Launcher | None
    no_such_decoding: MissingConfigException | None = None  # no mistake if the name is an outside family's method


def read_settings(arguments: Sequence[str], multirun: bool = False, config_dir: Path | None = None) -> list[Settings]:
    """One for each point of the sweep. Experiments and suites sweep without `multirun`. Mistakes raise `UserError`."""
    presets = cache(_presets)  # composing takes a tenth of a second, and setting a key no time
    found = []
    with hydra_session():
        for line in _sweep_lines(arguments, multirun, config_dir):
            values = [override for override in line.overrides if _is_key(override.partition("=")[0])]
            choices = tuple(override for override in line.overrides if override not in values)
            settings = _settings_of(presets(choices), values)
            settings.in_suite = line.in_suite
            found.append(settings)
    return found


def one_job(settings: Sequence[Settings]) -> RunConfig:
    """The first job's config, for a command that takes one model."""
    if len(ids := {one.model.id for one in settings}) > 1:
        raise UserError(f"this command takes one model, and model.id stands for {len(ids)}")
    return settings[0].run


@contextmanager
def hydra_session() -> Iterator[None]:
    """A context in which Hydra can compose our presets, and its errors become `UserError`."""
    try:
        with _HYDRA_LOCK:
            preset_loader()  # it chooses Hydra's version, which parsing an override would otherwise do
            yield
    except (HydraException, OmegaConfBaseException, YAMLError, UnicodeError) as error:
        raise UserError(_one_line(error)) from error


@cache
def preset_loader() -> PresetLoader:
    """What composes our presets. Needs a `hydra_session`."""
    # The language starts out missing, so that naming the default can be told from naming none.
    return PresetLoader(schema=Settings(dataset=DatasetConfig(language=MISSING)))


def composed(overrides: Sequence[str]) -> DictConfig:
    """The presets that these overrides choose, with Hydra's own settings. Needs a `hydra_session`."""
    return preset_loader().load_configuration("config", list(overrides), RunMode.RUN, from_shell=False)


def _search_path(config_dir: Path | None) -> list[str]:
    if config_dir and not config_dir.is_dir():
        raise UserError(f"--config-dir {config_dir} is not a folder")
    return [f"hydra.searchpath={literal([f'file://{config_dir.resolve()}'])}"] if config_dir else []


def _sweep_lines(arguments: Sequence[str], multirun: bool, config_dir: Path | None) -> list[_Line]:
    arguments, expanded = with_expansion_joined(arguments)
    given = [_parse(argument, multirun) for argument in [*_with_files(arguments), *_search_path(config_dir)]]
    experiments = [override for override in given if override.key_or_group == "experiment"]
    rest = [override for override in given if override not in experiments]
    needing_multirun = [override for override in given if not (expanded and override.key_or_group == MODEL_ID)]
    if swept := [override for override in needing_multirun if override.is_sweep_override()]:
        if not (multirun or experiments):
            raise UserError(f"{swept[0].input_line} is a sweep: add -m, or quote the value inside the argument")
        if endless := [override for override in swept if not override.is_discrete_sweep()]:
            raise UserError(f"{endless[0].input_line} is no list of values: use a,b,c or range(start,stop,step)")
    if not _names_a_server(rest):
        rest = [_with_matches(override) if override.key_or_group == MODEL_ID else override for override in rest]
    lines = []
    for experiment in _grid(experiments):
        typed = [*(_parse(override, multirun=False) for override in experiment), *rest]
        overrides = _with_implied(typed)
        in_suite = any(override.key_or_group == "suite" for override in overrides)
        lines += [_Line(line, in_suite) for line in _grid(_with_suite(overrides, typed))]
    return lines


def _names_a_server(overrides: list[Override]) -> bool:
    return any(override.key_or_group == "model.url" and override.value() for override in overrides)


def _with_matches(override: Override) -> Override:
    """`model.id` with each pattern's folders in its place."""
    values = override.sweep_iterator() if override.is_choice_sweep() else [override.value()]
    names = [value.text if isinstance(value, QuotedString) else str(value) for value in values]
    if override.is_sweep_override() != override.is_choice_sweep() or not any(map(is_pattern, names)):
        return override
    ids = [found for name in names for found in (matching_folders(name) if is_pattern(name) else [name])]
    return _parse(sweep_over(ids), multirun=True)


def _with_files(arguments: Sequence[str]) -> list[str]:
    """A YAML file stands for its settings, except in the groups where the arguments choose anew."""
    files = [
        argument for argument in arguments if argument.lower().endswith((".yaml", ".yml")) and Path(argument).is_file()
    ]
    typed = [argument for argument in arguments if argument not in files]
    keys = [argument.partition("=")[0] for argument in typed]
    chosen = {CHOOSES.get(key, key) for key in keys} | {PINNED_BY[key] for key in keys if key in PINNED_BY}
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


def _with_implied(typed: list[Override]) -> list[Override]:
    """With the experiment's sweep, where the user has not chosen otherwise."""
    keys = {override.key_or_group for override in typed}
    fixed = [str(one.input_line) for one in typed if one.key_or_group in ("experiment", "hydra.searchpath")]
    implied = {key: str(value) for key, value in (composed(fixed).hydra.sweeper.params or {}).items()}
    # An id or a path stands alone: it inherits no preset's revision, name or split. So does a server.
    if "model.id" in keys or _names_a_server(typed):
        implied |= {"model": "custom", "model.revision": "null"}
    if "dataset.path" in keys:
        implied["dataset"] = "custom"
    return [*(_parse(f"{key}={value}", multirun=True) for key, value in implied.items() if key not in keys), *typed]


def _with_suite(overrides: list[Override], typed: list[Override]) -> list[Override]:
    """With a suite's sets and scoring version in its place, where the user has not chosen otherwise."""
    keys = {override.key_or_group for override in typed}
    expanded = [override for override in overrides if override.key_or_group != "suite"]
    for suite in (override for override in overrides if override.key_or_group == "suite"):
        if suite.is_sweep_override():
            raise UserError("a command runs one suite")
        members = load_suite(suite.get_value_element_as_str())
        if not any(override.key_or_group == "dataset" for override in expanded):
            expanded.insert(0, _parse(f"dataset={','.join(members.presets)}", multirun=True))
        # An experiment's suite lends its rules to no other data; one that the user names does.
        if "scoring" not in keys and ("suite" in keys or not keys & {"dataset", "dataset.path"}):
            expanded.append(_parse(f"scoring={members.scoring}", multirun=False))
    return expanded


def _grid(overrides: list[Override]) -> list[list[str]]:
    swept = (islice(one.sweep_string_iterator(), MOST_JOBS + 1) for one in overrides if one.is_sweep_override())
    if math.prod(len(list(values)) for values in swept) > MOST_JOBS:
        raise UserError(f"the sweep has more than {MOST_JOBS:,} jobs; `draftbench tune` covers thresholds in one pass")
    return [line for batch in BasicSweeper.split_arguments(overrides, None) for line in batch]


def _parse(argument: str, multirun: bool) -> Override:
    key, equals, value = argument.partition("=")
    if not equals:
        raise UserError(f"{argument!r} is not a command, KEY=VALUE or a YAML file; see draftbench --help")
    if _is_key(key.lstrip("+")):  # Hydra's + is for keys that do not exist yet
        key = key.lstrip("+")
    if key in LISTS and value != "null" and not value.startswith(("[", "${")):
        value = f"[{value}]"
    parser = OverridesParser.create()
    if multirun or key not in SENTENCES or value.startswith(("'", '"')):
        with suppress(HydraException):
            return parser.parse_override(f"{key}={value}")
    # The shell took the quotes off a path or a sentence that Hydra's grammar needs them for.
    if listed := re.fullmatch(r"\[(.*)\]", value):
        return parser.parse_override(f"{key}=[{','.join(literal(item.strip()) for item in listed[1].split(','))}]")
    values = value.split(",") if multirun else [value]
    return parser.parse_override(f"{key}={','.join(map(literal, values))}")


def _presets(overrides: tuple[str, ...]) -> _Presets:
    try:
        config = composed(overrides)
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).partition("/")
        if group != "decoding" or f"decoding={name}" not in overrides:
            raise
        found = _presets(tuple("decoding=auto" if one == f"decoding={name}" else one for one in overrides))
        found.config.decoding.method = name
        found.no_such_decoding = error
        return found
    launcher = Launcher(settings=OmegaConf.to_yaml(config.hydra.launcher), overrides=overrides)
    in_process = config.hydra.launcher._target_.endswith(".BasicLauncher")
    with open_dict(config):
        del config["hydra"]
    return _Presets(config=config, launcher=None if in_process else launcher)


def _settings_of(presets: _Presets, values: list[str]) -> Settings:
    config = copy.deepcopy(presets.config)
    for override in OverridesParser.create().parse_overrides(values):
        try:
            OmegaConf.update(config, override.key_or_group, override.value(), force_add=True)
        except (OmegaConfBaseException, TypeError) as error:
            raise UserError(f"{override.input_line}: {_one_line(error)}") from error
    if presets.no_such_decoding and not config.model.family:
        raise presets.no_such_decoding
    language_named = not OmegaConf.is_missing(config.dataset, "language")
    if not language_named:
        config.dataset.language = DatasetConfig.language
    resolved = cast(dict, OmegaConf.to_container(config, resolve=True))
    if unknown := [key for key, _ in flattened(resolved) if not _is_key(key)]:
        raise UserError(_no_such_key(min(unknown)))
    if missing := OmegaConf.missing_keys(resolved):
        raise UserError(f"{min(missing)} needs a value")
    settings = cast(Settings, OmegaConf.to_object(config))
    settings.language_named = language_named
    settings.launcher = presets.launcher
    check_values(settings)
    check_tune(settings.tune)
    return settings


@cache
def _known_keys() -> list[str]:
    return [key for key, _ in flattened(plain(Settings()))]


def _is_key(key: str) -> bool:
    return key in _known_keys() or is_option(key)


def _no_such_key(key: str) -> str:
    known = [*_known_keys(), *(group.name for group in CONFIGS.iterdir() if group.is_dir())]
    near = [one for one in known if one.endswith(f".{key}")] or difflib.get_close_matches(key, known, 1)
    advice = f"did you mean {near[0]}?" if near else "draftbench --cfg lists them"
    return f"there is no key {key}; {advice}"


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
