"""Composing the presets with Hydra, apart from any Hydra application that the process is running."""

import copy
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_store import ConfigStore
from hydra.core.utils import setup_globals
from omegaconf import OmegaConf

from bench.paths import CONFIGS


class PresetLoader(ConfigLoaderImpl):
    """Hydra's loader over `configs/`, with a store of its own.

    Hydra's public `compose` serves one application in a process, and takes whatever that has stored under the name
    of one of our files, such as `config`, for the file's schema.
    """

    def __init__(self, schema: object) -> None:
        if type(version.getbase()) is object:  # Hydra's mark for none, which would mean the rules of 1.1
            version.setbase("1.3")
        super().__init__(create_config_search_path(str(CONFIGS)))
        if not OmegaConf.has_resolver("now"):  # an application has Hydra's resolvers already, or its own
            setup_globals()
        shared = ConfigStore.instance()
        self._store = copy.copy(shared)
        self._store.repo = {name: node for name, node in shared.repo.items() if name.startswith(("hydra", "_dummy"))}
        self._store.store("schema", schema)
        self._use_own_store(self.repository)

    def _process_config_searchpath(self, config_name: str | None, parsed_overrides: list, repo: Any) -> None:
        super()._process_config_searchpath(config_name, parsed_overrides, repo)
        self._use_own_store(repo)  # a search path makes the sources anew

    def _use_own_store(self, repository: Any) -> None:
        repository.get_schema_source().store = self._store
