"""From KEY=VALUE arguments to the checked settings of each job, and to what Hydra is told."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hydra.core.override_parser.types import Glob, Override
from hydra.errors import MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from bench.cli.arguments import PRIMARY_CONFIG, ConfigFiles
from bench.cli.checkpoints import MODEL_ID, with_expansion_joined
from bench.cli.composing import Presets, hydra_session, one_line
from bench.cli.grammar import key_of, lines_of, parse, read_yaml, with_files, with_matches
from bench.cli.grid import MOST_JOBS, combinations, names_a_server, probes, with_implied, with_suite
from bench.cli.schema import Settings, is_key, settings_of
from bench.config.overrides import flattened, literal, plain, scrubbed
from bench.config.run import RunConfig
from bench.errors import UserError

GRID_SWEEPERS = ("BasicSweeper", "PlannedSweeper")
IN_PROCESS_LAUNCHER = "BasicLauncher"


@dataclass
class Request:
    """What a command line asks for."""

    jobs: list[Settings]  # each point of a grid; for a search, a few that stand for its space
    overrides: list[str]  # of all jobs together, so with their sweeps
    hydra_overrides: list[str]
    hydra: DictConfig  # Hydra's own settings
    files: ConfigFiles
    multirun: bool
    folder: Path | None = None  # for Hydra's files, if the user has named one

    @property
    def launches(self) -> bool:
        """Whether the jobs go to other processes."""
        return _class_name(self.hydra.launcher) != IN_PROCESS_LAUNCHER

    @property
    def searches(self) -> bool:
        """Whether a sweeper such as Optuna's chooses the jobs as it goes."""
        return _searches(self.hydra)

    @property
    def needs_hydra(self) -> bool:
        """Whether any more is asked of Hydra than to call each job in this process."""
        return bool(self.launches or self.searches or self.folder or self.hydra.callbacks or self.hydra_overrides)

    def refuse_plugins(self) -> None:
        """For work that is no Hydra job. A launcher that was ignored would leave it on a login node."""
        if self.launches:
            raise UserError("only runs and sweeps go through a launcher: add hydra/launcher=basic to do this work here")
        if self.searches or self.hydra.callbacks or self.folder:
            raise UserError("only runs and sweeps have Hydra's sweepers, callbacks and folders: leave them out here")


def read_settings(arguments: Sequence[str], multirun: bool = False, config_dir: Path | None = None) -> list[Settings]:
    """One for each point of the sweep. Experiments and suites sweep without `multirun`. Mistakes raise `UserError`."""
    return read_request(arguments, multirun, ConfigFiles(config_dir)).jobs


def read_request(arguments: Sequence[str], multirun: bool, files: ConfigFiles) -> Request:
    """As `read_settings`, with Hydra's part."""
    with hydra_session(files):
        if file := _plain_primary(files):
            arguments = [str(file), *arguments]
            files = replace(files, config_name=PRIMARY_CONFIG)
        presets = Presets(files)
        arguments, expanded = with_expansion_joined(arguments)
        given = [_without_glob(parse(argument, multirun), presets) for argument in with_files(arguments)]
        given = list({override.get_key_element(): override for override in given}.values())  # the last one counts
        swept = [one for one in given if one.is_sweep_override() and not (expanded and one.key_or_group == MODEL_ID)]
        if swept_hydra := [override for override in swept if override.is_hydra_override()]:
            raise UserError(f"{swept_hydra[0].input_line} is a sweep, which Hydra's own settings cannot be: use [a,b]")
        if not names_a_server(given):
            given = [with_matches(override) if override.key_or_group == MODEL_ID else override for override in given]
        experiments = [override for override in given if override.key_or_group == "experiment"]
        rest = [override for override in given if override not in experiments]
        parts = [_request([*map(parse, experiment), *rest], presets, files) for experiment in combinations(experiments)]
        request = _joined(parts)
        if swept and not (multirun or experiments or _sweeps_unasked(request.hydra)):
            raise UserError(f"{swept[0].input_line} is a sweep: add -m, or quote the value inside the argument")
        request.multirun |= multirun or request.launches or len(request.jobs) > 1
        request.folder = _named_folder(request, presets)
    return request


def one_job(settings: Sequence[Settings]) -> RunConfig:
    """The first job's config, for a command that takes one model."""
    if len(ids := {one.model.id for one in settings}) > 1:
        raise UserError(f"this command takes one model, and model.id stands for {len(ids)}")
    return settings[0].run


def credentials(settings: Settings) -> dict[str, object]:
    """The keys that hold a credential, each with its value masked."""
    return {key: scrubbed(value) for key, value in flattened(plain(settings)) if scrubbed(value) != value}


def masked(overrides: Sequence[str], jobs: Sequence[Settings]) -> list[str]:
    """Overrides that give Hydra no credential of these jobs, since it prints and stores what it is given."""
    masks = {key: value for job in jobs for key, value in credentials(job).items()}
    kept = [line for line in overrides if key_of(line) not in masks and scrubbed(line) == line]
    return [*kept, *(f"++{key}={literal(value)}" for key, value in masks.items())]


def _plain_primary(files: ConfigFiles) -> Path | None:
    """The file that --config-name means, if it holds settings alone, as a tuning's best.yaml does."""
    for folder in filter(None, (files.config_path, files.config_dir)):
        file = folder / f"{files.config_name}.yaml"
        if files.config_name != PRIMARY_CONFIG and file.is_file():
            return None if "defaults" in read_yaml(file) else file
    return None


def _without_glob(override: Override, presets: Presets) -> Override:
    if not isinstance(glob := override.value(), Glob):
        return override
    if not (names := glob.filter(presets.names(override.key_or_group))):
        raise UserError(f"{override.input_line} matches no preset")
    return parse(f"{override.get_key_element()}={','.join(name for name in names if name != 'custom')}")


def _request(given: list[Override], presets: Presets, files: ConfigFiles) -> Request:
    """Of at most one experiment."""
    own = lines_of([override for override in given if override.is_hydra_override()])
    typed = [override for override in given if not override.is_hydra_override()]
    fixed = [one for one in with_implied(typed, {}) if not one.is_sweep_override() and one.key_or_group != "suite"]
    hydra = _composed(lines_of(fixed), own, presets)[0].hydra
    implied = with_implied(typed, {str(key): str(value) for key, value in (hydra.sweeper.get("params") or {}).items()})
    in_suite = any(override.key_or_group == "suite" for override in implied)
    overrides = with_suite(implied, typed)
    swept = [override for override in overrides if override.is_sweep_override()]
    if _searches(hydra) and (in_suite or any(one.key_or_group.startswith("dataset") for one in swept)):
        raise UserError("a search compares settings on one data set: name one, with no suite")
    lines = probes(overrides) if _searches(hydra) else combinations(overrides)
    jobs = [replace(_job(line, own, presets), in_suite=in_suite) for line in lines]
    swept_keys = {override.key_or_group for override in swept}
    shared = [line for line in jobs[0].overrides if key_of(line) not in swept_keys]
    return Request(jobs, [*lines_of(swept), *shared], own, hydra, files, multirun=bool(swept) or _sweeps_unasked(hydra))


def _joined(parts: list[Request]) -> Request:
    """Several experiments as one sweep."""
    plugins = {repr([part.hydra.launcher, part.hydra.callbacks]) for part in parts}
    if len(parts) > 1 and (len(plugins) > 1 or any(part.searches for part in parts)):
        raise UserError("these experiments differ in their launcher, sweeper or callbacks: give each its own command")
    jobs = [job for part in parts for job in part.jobs]
    if len(jobs) > MOST_JOBS:
        raise UserError(f"the experiments have more than {MOST_JOBS:,} jobs together")
    return replace(parts[0], jobs=jobs)


def _named_folder(request: Request, presets: Presets) -> Path | None:
    """`hydra.sweep.dir` or `hydra.run.dir`, which may refer to the keys that all jobs share."""
    mode = "sweep" if request.multirun else "run"
    if OmegaConf.is_missing(request.hydra[mode], "dir"):
        return None
    shared = [line for line in masked(request.overrides, request.jobs) if not parse(line).is_sweep_override()]
    return Path(presets.compose([*shared, *request.hydra_overrides]).hydra[mode].dir).expanduser()


def _composed(
    line: Sequence[str], hydra_overrides: list[str], presets: Presets
) -> tuple[DictConfig, MissingConfigException | None]:
    """The presets that a line chooses, and why its `decoding` is none: it may be an outside family's method."""
    choices = [override for override in line if not is_key(key_of(override))]
    try:
        return presets.compose([*choices, *hydra_overrides]), None
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).partition("/")
        if group != "decoding" or f"decoding={name}" not in choices:
            raise
        choices[choices.index(f"decoding={name}")] = "decoding=auto"
        return presets.compose([*choices, *hydra_overrides]), error


def _job(line: Sequence[str], hydra_overrides: list[str], presets: Presets) -> Settings:
    composed, no_such_decoding = _composed(line, hydra_overrides, presets)
    if no_such_decoding:
        line = [f"decoding.method={one.partition('=')[2]}" if key_of(one) == "decoding" else one for one in line]
    config = copy.deepcopy(composed)
    with open_dict(config):
        del config["hydra"]
    # Composing takes a tenth of a second and setting a key no time, so jobs that differ in keys compose once.
    for override in (parse(one, multirun=False) for one in line if is_key(key_of(one))):
        try:
            OmegaConf.update(config, override.key_or_group, override.value(), force_add=True)
        except (OmegaConfBaseException, TypeError) as error:
            raise UserError(f"{override.input_line}: {one_line(error)}") from error
    if no_such_decoding and not config.model.family:
        raise no_such_decoding
    return replace(settings_of(config), overrides=tuple(line))


def _class_name(plugin: DictConfig) -> str:
    return plugin._target_.rpartition(".")[2]


def _searches(hydra: DictConfig) -> bool:
    return _class_name(hydra.sweeper) not in GRID_SWEEPERS


def _sweeps_unasked(hydra: DictConfig) -> bool:
    """Whether the config itself makes the command a sweep, with no -m."""
    return bool(hydra.mode == RunMode.MULTIRUN or _searches(hydra) or hydra.sweeper.get("params"))
