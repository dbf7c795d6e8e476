"""The keys that a command line can set, and from a composed config to checked settings."""

import difflib
from dataclasses import dataclass, field, fields
from functools import cache
from typing import cast

from omegaconf import DictConfig, OmegaConf

from bench.config.checks import check_tune, check_values
from bench.config.dataset import DatasetConfig
from bench.config.overrides import flattened, is_option, plain
from bench.config.run import NOT_A_KEY, RunConfig
from bench.config.tune import TuneConfig
from bench.errors import UserError
from bench.paths import CONFIGS

# The default language as an interpolation, so that naming the default can be told from naming none.
UNNAMED_LANGUAGE = f"${{oc.decode:{DatasetConfig.language}}}"


@dataclass
class Settings(RunConfig):
    """All that a command line can set."""

    tune: TuneConfig = field(default_factory=TuneConfig)
    objective: list[str] | None = None  # the figures of a run that a sweeper such as Optuna's optimizes
    overrides: tuple[str, ...] = field(default=(), compare=False, metadata=NOT_A_KEY)  # as Hydra reads them

    @property
    def run(self) -> RunConfig:
        """The part that a job is told."""
        return RunConfig(**{key.name: getattr(self, key.name) for key in fields(RunConfig)})


def schema() -> Settings:
    """The defaults that the presets are merged into."""
    return Settings(dataset=DatasetConfig(language=UNNAMED_LANGUAGE))


def settings_of(config: DictConfig) -> Settings:
    """One job's config, without Hydra's own part, as settings. A mistake raises `UserError`."""
    resolved = cast(dict, OmegaConf.to_container(config, resolve=True))
    if unknown := [key for key, _ in flattened(resolved) if not is_key(key)]:
        raise UserError(no_such_key(min(unknown)))
    if missing := OmegaConf.missing_keys(resolved):
        raise UserError(f"{min(missing)} needs a value")
    settings = cast(Settings, OmegaConf.to_object(config))
    settings.language_named = cast(dict, OmegaConf.to_container(config.dataset))["language"] != UNNAMED_LANGUAGE
    check_values(settings)
    check_tune(settings.tune)
    return settings


def is_key(key: str) -> bool:
    """Whether a dotted name is that of one setting, and not of a group."""
    return key in known_keys() or is_option(key)


def no_such_key(key: str) -> str:
    """The message for a name that is neither a key nor a group, with the nearest that is."""
    known = [*known_keys(), *(group.name for group in CONFIGS.iterdir() if group.is_dir())]
    near = [one for one in known if one.endswith(f".{key}")] or difflib.get_close_matches(key, known, 1)
    advice = f"did you mean {near[0]}?" if near else "draftbench --cfg lists them"
    return f"there is no key {key}; {advice}"


@cache
def known_keys() -> list[str]:
    """The dotted keys of the schema."""
    return [key for key, _ in flattened(plain(Settings()))]
