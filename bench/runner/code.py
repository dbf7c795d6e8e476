"""Digests of source code, read without running it. Comments, docstrings and layout do not count."""

import ast
import copy
import functools
import hashlib
import importlib.util
import pkgutil
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import machinery, metadata
from pathlib import Path

from bench.digest import digest
from bench.errors import UserError
from bench.paths import PACKAGE

OWN_PACKAGES = ("bench", "normalizer")
# Known by their versions, wherever they are installed.
DECODE_LIBRARIES = ("torch", "triton", "transformers", "tokenizers", "peft", "numpy", "soundfile", "soxr", "av")
# The clock and the reading of audio, with all that they import.
RUNNER_ROOTS = ("bench.runner.timing", "bench.data.clips", "bench.data.audio", "bench.data.pauses")
# These count without their imports, which reach other families and the scorer.
RUNNER_LEAVES = tuple(f"bench.runner.{name}" for name in ("models", "decode", "scenarios", "windows", "pieces"))
# Values that all layers share. Only the definitions that are imported from them count.
SHARED_VALUES = ("bench.records", "bench.config.", "bench.text")
# Beside bench/scoring/, what turns stored transcripts into a run or a trace.
SCORING_LEAVES = ("bench.runner.record", "bench.runner.reuse", "bench.runner.plausibility", "bench.tuning.tracing")


@dataclass(frozen=True)
class DecodePath:
    """The code that makes one family's transcripts and times."""

    digest: str
    modules: frozenset[str]
    words: frozenset[str]  # its attribute names and strings: a setting that is not among them is never read


@functools.cache
def decode_path(family: type) -> DecodePath:
    """All that the family's module imports, at any depth and inside functions too, and the runner's own part."""
    if _locate(family.__module__).file is None:
        raise UserError(f"the family {family.__qualname__} must be defined in a file, so that a change to it is seen")
    closure = _Closure(family.__module__.partition(".")[0])
    closure.add(family.__module__)
    for module in RUNNER_LEAVES:
        closure.add(module, follow=False)
    for module in RUNNER_ROOTS:
        closure.add(module)
    modules = frozenset(key.partition(":")[0] for key in closure.digests)
    return DecodePath(digest=digest(closure.digests), modules=modules, words=frozenset(closure.words))


@functools.cache
def source_digest(module: str) -> str:
    """Of a user's module, and of the user's other modules that it imports."""
    if _locate(module).file is None:
        raise UserError(f"the module {module} must be a file, so that a change to it is seen")
    closure = _Closure(module.partition(".")[0])
    closure.add(module)
    modules = {key: value for key, value in closure.digests.items() if ":" not in key}
    return digest({key: value for key, value in modules.items() if key.partition(".")[0] not in OWN_PACKAGES}, length=8)


@functools.cache
def unread_keys(family: type, base: type) -> frozenset[str]:
    """Which of `engine` and `dtype` the family's code never reads, leaving aside what `base` does with them."""
    modules = decode_path(family).modules | {parent.__module__ for parent in family.__mro__}
    files = (_locate(module).file for module in modules - decode_path(base).modules - {"abc", "builtins"})
    sources = list(filter(None, files))
    if any(file.suffix != ".py" for file in sources):  # compiled code may read anything
        return frozenset()
    return frozenset({"engine", "dtype"}.difference(*(_names_read(_parsed(file)) for file in sources)))


def _names_read(tree: ast.Module) -> set[str]:
    """Its attributes and strings, and the variable `dtype` where it is more than handed to a parent's `__init__`."""
    handed_on = set()
    names = set()
    for node in ast.walk(tree):  # a call comes before its arguments
        if isinstance(node, ast.Call) and _last_name(node.func) == "__init__":
            handed_on |= {*node.args, *(keyword.value for keyword in node.keywords)}
        elif isinstance(node, ast.Name) and node.id == "dtype" and node not in handed_on:
            names.add(node.id)
        elif isinstance(node, ast.Attribute) and (_last_name(node.value), node.attr) != ("self", "engine"):
            names.add(node.attr)  # `self.engine` is the family's own object, not the setting
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.add(node.value)
    return names


@functools.cache
def scoring_digest() -> str:
    """Of the code that derives a run's figures from stored transcripts."""
    closure = _Closure("bench")
    for path in (PACKAGE / "scoring").glob("[!_]*.py"):
        closure.add(f"bench.scoring.{path.stem}")
    for module in SCORING_LEAVES:
        closure.add(module, follow=False)
    return digest(closure.digests)


def library_version(name: str) -> str | None:
    """The version of an installed distribution, or None."""
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


@dataclass(frozen=True)
class _Place:
    file: Path | None
    folders: tuple[Path, ...]  # of a package's modules


class _Closure:
    """Collects a digest for each module that is added, and for each that it imports."""

    def __init__(self, home: str) -> None:
        self._packages = {*OWN_PACKAGES, home}  # followed even where they are installed as libraries
        self.digests: dict[str, str] = {}
        self.words: set[str] = set()

    def add(self, module: str, follow: bool = True) -> None:
        place = _locate(module)
        if module in self.digests or place.file is None:
            return
        if place.file.suffix != ".py":  # compiled
            self.digests[module] = _file_digest(place.file)
            return
        self._add_code(module, module, _parsed(place.file).body, follow)
        if module.partition(".")[0] in OWN_PACKAGES:
            for path in (path for folder in place.folders for path in folder.glob("*.json")):  # a package's tables
                self.digests[f"{module}:{path.name}"] = _file_digest(path)
        if follow:
            self._add_parents(module)

    def _add_parents(self, module: str) -> None:
        while module := module.rpartition(".")[0]:
            self.add(module)

    def _add_code(self, key: str, module: str, statements: list[ast.stmt], follow: bool) -> None:
        self.digests[key] = digest([ast.dump(statement) for statement in statements], length=32)
        raised = {part for node in _nodes(statements) if isinstance(node, ast.Raise) for part in ast.walk(node)}
        for node in _nodes(statements) if follow else ():  # the runner reads settings for other ends too
            if isinstance(node, ast.Attribute):
                self.words.add(node.attr)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                if node not in raised:  # a message names a key without reading it
                    self.words.update(node.value.split("."))
            elif isinstance(node, ast.Import | ast.ImportFrom | ast.Call):
                for imported, name in _imports(node, module):
                    self._add_import(module, imported, name)

    def _add_import(self, importer: str, module: str, name: str | None) -> None:
        package = module.partition(".")[0]
        if package not in self._packages and _is_library(package):
            if importer.partition(".")[0] not in OWN_PACKAGES and package not in sys.stdlib_module_names:
                self.digests[f"{package}:version"] = _versions_of(package)
        elif name not in (None, "*") and module.startswith(SHARED_VALUES):
            self._add_definition(module, str(name))
        else:
            self.add(module)
            self._add_parents(module)  # a package without a file of its own can still lie inside one
            if name:
                self.add(f"{module}.{name}")

    def _add_definition(self, module: str, name: str) -> None:
        file = _locate(module).file
        if f"{module}:{name}" in self.digests or file is None:
            return
        statements = [found for statement in _parsed(file).body if (found := _binding(statement, name))]
        if statements:
            self._add_code(f"{module}:{name}", module, statements, follow=True)
        for used in {node.id for node in _nodes(statements) if isinstance(node, ast.Name)}:
            self._add_definition(module, used)


def _nodes(statements: list[ast.stmt]) -> Iterator[ast.AST]:
    return (node for statement in statements for node in ast.walk(statement))


def _binding(statement: ast.stmt, name: str) -> ast.stmt | None:
    """The statement, if it defines the name. Of an import, only that name's part."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return statement if statement.name == name else None
    if isinstance(statement, ast.Import | ast.ImportFrom):
        part = copy.copy(statement)
        part.names = [alias for alias in statement.names if (alias.asname or alias.name.partition(".")[0]) == name]
        return part if part.names else None
    assigned = (node for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    return statement if any(node.id == name for node in assigned) else None


def _imports(node: ast.AST, importer: str) -> Iterator[tuple[str, str | None]]:
    """The modules that a node imports, each with the name that it takes from it, if any."""
    package = importer if _locate(importer).folders else importer.rpartition(".")[0]
    if isinstance(node, ast.Import):
        yield from ((alias.name, None) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        try:
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        except ImportError:  # it fails at run time too, where the code must be catching that
            return
        yield from ((module, alias.name) for alias in node.names)
    elif isinstance(node, ast.Call) and node.args and _last_name(node.func) in ("import_module", "__import__"):
        first = node.args[0]
        if isinstance(first, ast.Constant) and isinstance(first.value, str) and not first.value.startswith("."):
            yield first.value, None
        elif package:  # a name that is only known at run time may be that of any neighbour
            yield from ((package, found.name) for found in pkgutil.iter_modules(map(str, _locate(package).folders)))


def _last_name(node: ast.AST) -> str | None:
    return getattr(node, "attr", None) or getattr(node, "id", None)


@functools.cache
def _parsed(file: Path) -> ast.Module:
    """A module without the statements that cannot change what it computes."""
    try:
        tree = ast.parse(file.read_bytes(), filename=file)
    except SyntaxError as error:
        raise UserError(f"{file}, line {error.lineno}: {error.msg}") from error
    for node in ast.walk(tree):
        for block in ("body", "orelse", "finalbody"):
            if isinstance(statements := getattr(node, block, None), list):
                statements[:] = [statement for statement in statements if not _is_inert(statement)]
    return tree


def _is_inert(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    if isinstance(statement, ast.If):
        return _last_name(statement.test) == "TYPE_CHECKING" and not statement.orelse
    if isinstance(statement, ast.Assign):
        return isinstance(statement.value, ast.Constant) and list(map(_last_name, statement.targets)) == ["__version__"]
    return isinstance(statement, ast.Pass)


@functools.cache
def _locate(module: str) -> _Place:
    """Where a module lies. Unlike `find_spec`, it runs no package's code."""
    parent, _, name = module.rpartition(".")
    if not parent:
        return _locate_top_level(module)
    folders = _locate(parent).folders
    for folder in folders:
        if (folder / name / "__init__.py").is_file():
            return _Place(folder / name / "__init__.py", (folder / name,))
        for suffix in (*machinery.EXTENSION_SUFFIXES, ".py"):
            if (folder / f"{name}{suffix}").is_file():
                return _Place(folder / f"{name}{suffix}", ())
    return _Place(None, tuple(folder / name for folder in folders if (folder / name).is_dir()))


def _locate_top_level(module: str) -> _Place:
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):  # a script that is being run has no spec
        file = getattr(sys.modules.get(module), "__file__", None)
        return _Place(Path(file) if file else None, ())
    if spec is None:
        return _Place(None, ())
    file = Path(spec.origin) if spec.origin and spec.has_location else None
    return _Place(file, tuple(map(Path, spec.submodule_search_locations or ())))


def _is_library(package: str) -> bool:
    if package in DECODE_LIBRARIES:
        return True
    place = _locate(package)
    paths = [place.file] if place.file else place.folders
    standard = sysconfig.get_path("stdlib")
    return all(path.is_relative_to(standard) or {"site-packages", "dist-packages"} & {*path.parts} for path in paths)


@functools.cache
def _versions_of(package: str) -> str:
    """Of the distributions behind an import name. Most have that name, which spares a slow search."""
    return library_version(package) or str(sorted(map(metadata.version, _distributions().get(package, ()))))


_distributions = functools.cache(metadata.packages_distributions)


def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
