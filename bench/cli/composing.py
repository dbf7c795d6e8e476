"""Composing the presets with Hydra, apart from any Hydra application that the process is running."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from hydra import initialize_config_dir
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.errors import ConfigCompositionException, HydraException, MissingConfigException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from hydra.version import VersionBase
from omegaconf import DictConfig, OmegaConf
from omegaconf.basecontainer import BaseContainer
from omegaconf.errors import ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError

from bench.cli.arguments import ConfigFiles
from bench.cli.grammar import key_of
from bench.cli.schema import Settings, no_such_key, schema
from bench.errors import UserError
from bench.paths import CONFIGS

VERSION_BASE = "1.3"
EXTRAS = {"hydra/launcher/submitit": "slurm", "hydra/sweeper/optuna": "optuna"}  # by how their configs' names begin
_HYDRA_LOCK = threading.RLock()


class MorePresets(SearchPathPlugin):
    """Adds folders of presets to the search path. Outside a `hydra_session` it has none."""

    folders: Sequence[Path] = ()

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        """Append them."""
        for folder in self.folders:
            search_path.append(provider="draftbench", path=f"file://{folder}")


@contextmanager
def hydra_session(files: ConfigFiles) -> Iterator[None]:
    """Within it Hydra serves the presets in these files alone, and its errors become `UserError`.

    Hydra keeps one application's state for the whole process. That of a caller's application is set aside, or else
    what it has stored under the name of one of our files, such as `config`, would be taken for the file's schema.
    """
    with _HYDRA_LOCK, ExitStack() as stack:
        Plugins.instance().register(MorePresets)  # this also finds the other plugins, which store their configs
        stack.enter_context(replaced(MorePresets, "folders", _folders(files)[1:]))
        store = ConfigStore.instance()
        hydras_own = {name: node for name, node in store.repo.items() if name.startswith(("hydra", "_dummy"))}
        stack.enter_context(replaced(store, "repo", _Stored(hydras_own)))
        stack.enter_context(replaced(GlobalHydra.instance(), "hydra", None))
        stack.enter_context(replaced(HydraConfig.instance(), "cfg", None))
        stack.enter_context(replaced(JobRuntime(), "conf", JobRuntime().conf.copy()))
        stack.enter_context(replaced(VersionBase.instance(), "version_base", VersionBase.instance().getbase()))
        # Hydra registers `now` over a caller's own, and OmegaConf has no public call that reads a resolver.
        stack.enter_context(replaced(BaseContainer, "_resolvers", dict(BaseContainer._resolvers)))
        store.store("schema", schema(), provider="draftbench")
        try:
            yield
        except (HydraException, OmegaConfBaseException, YAMLError, UnicodeError) as error:
            raise UserError(one_line(error)) from error


class _Stored(dict):
    """A store's configs. Hydra would copy them all for each job, although it copies each again as it loads it."""

    def __deepcopy__(self, _: dict) -> "_Stored":
        return self


@contextmanager
def replaced(owner: object, name: str, value: Any) -> Iterator[None]:
    """Within it, an attribute has another value."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def primary_folder(files: ConfigFiles) -> str:
    """What Hydra calls the config path."""
    return str(_folders(files)[0])


def _folders(files: ConfigFiles) -> list[Path]:
    for flag, folder in (("--config-dir", files.config_dir), ("--config-path", files.config_path)):
        if folder and not folder.is_dir():
            raise UserError(f"{flag} {folder} is not a folder")
    return [folder.resolve() for folder in (files.config_path, CONFIGS, files.config_dir) if folder]


class Presets:
    """The presets in these files. Needs a `hydra_session`."""

    def __init__(self, files: ConfigFiles) -> None:
        self._name = files.config_name
        self._composed: dict[frozenset[str], DictConfig] = {}
        initialize_config_dir(primary_folder(files), version_base=VERSION_BASE)
        self._loader = GlobalHydra.instance().config_loader()
        started = datetime.now()  # one time for all jobs, as in Hydra's own sweeps
        OmegaConf.register_new_resolver("now", lambda pattern: started.strftime(pattern), replace=True)

    def compose(self, overrides: Sequence[str]) -> DictConfig:
        """The config with Hydra's own part. Equal overrides give the same object, since composing is slow."""
        key = frozenset(overrides)
        if key not in self._composed:
            self._composed[key] = self._compose(list(overrides))
        HydraConfig.instance().set_config(self._composed[key])  # for ${hydra:...}
        return self._composed[key]

    def names(self, group: str, kind: ObjectType = ObjectType.CONFIG) -> list[str]:
        """The presets of a group, or the groups within it."""
        return self._loader.get_group_options(group, kind, self._name)

    def _compose(self, overrides: list[str]) -> DictConfig:
        try:
            config = self._loader.load_configuration(self._name, overrides, RunMode.RUN, from_shell=False)
        except ConfigCompositionException as error:
            if isinstance(error, MissingConfigException):
                if error.missing_cfg_file == self._name:
                    raise UserError(f"there is no {self._name}.yaml: name its folder with --config-dir") from error
                raise
            groups = self.names("", ObjectType.GROUP)
            for key in map(key_of, overrides):
                if key.partition("@")[0] not in groups and not key.startswith(("hydra.", "hydra/")):
                    raise UserError(no_such_key(key)) from error
            raise
        if OmegaConf.get_type(config) is not Settings:
            raise UserError(f"{self._name}.yaml must build on draftbench's config: begin its defaults with `- config`")
        return config


def one_line(error: BaseException) -> str:
    """An error of Hydra's, OmegaConf's or YAML's, for a user."""
    if isinstance(error, MissingConfigException):
        missing = str(error.missing_cfg_file)
        group, _, name = missing.rpartition("/")
        for start, extra in EXTRAS.items():
            installed = any(f"{group}/{option}".startswith(start) for option in error.options or ())
            if missing.startswith(start) and not installed:
                return f"{group}={name} needs a plugin of Hydra's: pip install 'draftbench[{extra}]'"
        if error.options:
            hint = {"model": "; model.id= takes a Hub id or a folder", "dataset": "; dataset.path= takes your own"}
            return f"there is no {group} {name!r}: choose from {', '.join(error.options)}{hint.get(group, '')}"
    if isinstance(error, YAMLError):
        return " ".join(str(error).split())
    if isinstance(error.__cause__, UserError):  # from a callback that Hydra was making
        return str(error.__cause__)
    lines = [str(one).strip().splitlines()[0] for one in (error, error.__cause__) if one and str(one).strip()]
    cause = error.__cause__ or error.__context__
    if isinstance(cause, ConfigKeyError) and not str(cause.full_key).startswith("hydra."):
        lines.append(no_such_key(str(cause.full_key)))
    return ": ".join(dict.fromkeys(line.rstrip(".:") for line in lines))
