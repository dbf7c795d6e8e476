"""A user's own normalizer and replacements."""

import importlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bench.digest import digest
from bench.errors import UserError
from bench.scoring.replacements import Pairs, read_replacements

NO_NORMALIZER = "none"


@dataclass(frozen=True)
class UserRules:
    """What a user changes in a scoring version.

    Only `load` imports anything, so rules that are rebuilt from a stored run cannot run code.
    """

    normalizer: str | None = None  # `none` or `module:function`, in place of the version's
    replacements: Pairs = ()
    code: str | None = None  # a digest of the file that defines the function
    function: Callable[[str], str] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "replacements", tuple(sorted((old, new) for old, new in self.replacements)))

    @classmethod
    def load(cls, normalizer: str | None = None, replacements: str | Path | None = None) -> "UserRules | None":
        """Import the normalizer and read the file of replacements. None if neither is given."""
        if not normalizer and not replacements:
            return None
        pairs = read_replacements(Path(replacements).expanduser()) if replacements else ()
        if not normalizer:
            return cls(replacements=pairs)
        if normalizer.lower() == NO_NORMALIZER:
            return cls(NO_NORMALIZER, pairs)
        function, code = _import_function(normalizer)
        return cls(normalizer, pairs, code, function)

    @property
    def signature(self) -> str:
        """Names the rules by their content, as in `mine:clean@9f8e7d6c+replacements:1a2b3c4d`."""
        normalizer = f"{self.normalizer}@{self.code}" if self.code else self.normalizer
        replacements = f"replacements:{digest(self.replacements, 8)}" if self.replacements else None
        return "+".join(filter(None, (normalizer, replacements)))

    def normalize(self, text: str) -> str:
        """What the user's normalizer makes of the text."""
        if self.normalizer == NO_NORMALIZER:
            return text
        if self.function is None:
            raise UserError(f"the normalizer {self.normalizer!r} is run only on request: name it again")
        try:
            normalized = self.function(text)
        except Exception as error:
            raise UserError(f"the normalizer {self.normalizer} failed on {text[:60]!r}: {error!r}") from error
        if not isinstance(normalized, str):
            raise UserError(f"the normalizer {self.normalizer} must return a str, not {type(normalized).__name__}")
        return normalized


def _import_function(name: str) -> tuple[Callable[[str], str], str | None]:
    """The function, and a digest of its source files."""
    module_name, _, attribute = name.partition(":")
    if not all(part.isidentifier() for part in (*module_name.split("."), attribute)):
        raise UserError(f"a normalizer is {NO_NORMALIZER} or module:function, not {name!r}")
    folder = str(Path.cwd())
    sys.path.append(folder)  # an installed program does not search it by itself
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
        function = getattr(module, attribute)
        if inspect.isclass(function):
            function = function()
    except Exception as error:
        raise UserError(f"cannot load the normalizer {name}: {error!r}") from error
    finally:
        sys.path.reverse()  # the module may have added folders of its own
        sys.path.remove(folder)
        sys.path.reverse()
    if not callable(function):
        raise UserError(f"the normalizer {name} is not a function")
    sources = []
    for source in dict.fromkeys((module, inspect.getmodule(function) or module)):
        with suppress(OSError, TypeError):  # compiled code has no source
            sources.append(inspect.getsource(source))
    return function, digest(sources, 8) if sources else None
