"""A spec file: what it may hold, and reading it."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from matplotlib.colors import is_color_like
from matplotlib.lines import Line2D
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    ValidationError,
    model_validator,
)

from bench.errors import UserError

LARGEST_BYTES = 200_000


class SpecError(UserError, ValueError):
    """A mistake in a spec. While the file is read, pydantic catches it as a `ValueError` and tells its place."""


@contextmanager
def about(subject: str) -> Iterator[None]:
    """A context whose errors start with the part of the spec that they are about."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{subject}: {error}") from error


def check_among(given: str, known: Iterable[str], what: str) -> str:
    """`given`, if it is one of `known`; else `SpecError` with the nearest, or with all of them."""
    known = list(known)
    if given in known:
        return given
    nearest = difflib.get_close_matches(given, known, n=1)
    advice = f"did you mean “{nearest[0]}”?" if nearest else f"choose from {', '.join(known)}"
    raise SpecError(f"there is no {what} “{given}”" + (f": {advice}" if known else ""))


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _check_distinct(names: list[str]) -> list[str]:
    """Case is ignored, as some file systems do."""
    uses = Counter(name.casefold() for name in names)
    if repeated := [name for name in names if uses[name.casefold()] > 1]:
        raise ValueError(f"“{repeated[0]}” is there twice")
    return names


def _check_colour(colour: str) -> str:
    if not is_color_like(colour):
        raise ValueError(f'“{colour}” is no colour: give a name, or a code in quotes such as "#0072B2"')
    return colour


def _check_marker(marker: str) -> str:
    return check_among(
        marker, [one for one in Line2D.markers if isinstance(one, str) and len(one.strip()) == 1], "marker"
    )


def _check_file_name(name: str) -> str:
    if not (name.isascii() and name.replace("-", "").replace("_", "").isalnum() and len(name) <= 100):
        raise ValueError("it names files and a LaTeX label, so it may have up to 100 letters, digits, - and _")
    return name


Text = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Text], BeforeValidator(_as_list), Field(min_length=1), AfterValidator(_check_distinct)]
Selector = dict[str, Names]  # a value or several for each key, as for `--only`
Limits = tuple[FiniteFloat, FiniteFloat]
Width = Literal["column", "page"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError(f"expected keys and values, such as “{next(iter(cls.model_fields))}: ...”")
        for key in given:
            check_among(key, cls.model_fields, "key")
        return given


class DatasetSpec(_Part):
    """One data set, and the paper's name for it."""

    name: Text
    select: Selector


class SystemSpec(_Part):
    """One setting, or a sweep of them, and how the paper names and draws it."""

    name: Text
    select: Selector
    sweep: Names = []  # the keys in which its runs may differ
    color: Annotated[str, AfterValidator(_check_colour)] | None = None
    marker: Annotated[str, AfterValidator(_check_marker)] | None = None
    linestyle: Literal["solid", "dashed", "dashdot", "dotted", "none"] | None = None


class ItemSpec(_Part):
    """What figures and tables have in common."""

    name: Annotated[str, AfterValidator(_check_file_name)]
    kind: str
    systems: Names = []  # all, if empty
    datasets: Names = []
    baseline: Text | None = None
    by: Text | None = None  # the column to slice by
    caption: Text | None = None


class FigureSpec(ItemSpec):
    """One figure."""

    width: Annotated[float, Field(ge=2, le=20)] | Width = "column"  # or inches
    height: Annotated[float, Field(ge=1, le=20)] | None = None
    tuning: Text | None = None  # a folder under tune/
    xlabel: str | None = None
    ylabel: str | None = None
    xlim: Limits | None = None
    ylim: Limits | None = None


class TableSpec(ItemSpec):
    """One table."""

    kind: str = "systems"
    width: Width = "page"
    columns: Names = []  # by their headings
    intervals: bool | None = None  # by default, where there is room


class Spec(_Part):
    """A whole file. Paths in it start from its folder."""

    systems: list[SystemSpec] = []
    datasets: list[DatasetSpec] = []
    figures: list[FigureSpec] = []
    tables: list[TableSpec] = []
    select: Selector = {}  # what the runs of all systems must have
    baseline: Text | None = None
    style: dict[str, str | list[str]] = {}  # rcParams
    output: Text | None = None

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        items = [*self.figures, *self.tables]
        if not items:
            raise ValueError("it has no figures and no tables")
        _check_distinct([item.name for item in items])
        _check_distinct([dataset.name for dataset in self.datasets])
        systems = _check_distinct([system.name for system in self.systems])
        baselines = filter(None, [self.baseline, *(item.baseline for item in items)])
        for name in [*baselines, *(name for item in items for name in item.systems)]:
            check_among(name, systems, "system")
        return self


class _Loader(yaml.BaseLoader):
    """Reads every value as text, so that a system named `No` or the revision `0123456` stays as it is written."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"“{key.value}” is there twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_spec(path: Path) -> Spec:
    """The spec in this file. `UserError` for the first mistake in it, with its line."""
    try:
        with path.open("rb") as file:
            text = file.read(LARGEST_BYTES + 1)
        if len(text) > LARGEST_BYTES:
            raise UserError(f"{path} is no spec: it has over {LARGEST_BYTES:,} bytes")
        return Spec.model_validate(yaml.load(text, _Loader))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line}: {error.problem}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path} is not a YAML file in UTF-8") from error
    except ValidationError as error:
        raise UserError(f"{path}{_first_mistake(error, yaml.compose(text, _Loader))}") from error


def _first_mistake(error: ValidationError, node: yaml.Node | None) -> str:
    """Its line and key, where it has them, and what is wrong."""
    mistakes = error.errors()
    place = mistakes[0]["loc"]
    mistakes = [one for one in mistakes if one["loc"][:3] == place[:3]]
    if "width" not in place:  # which is a number or a word, and so fails twice
        del mistakes[1:]
    problem = ", or ".join(one["msg"].removeprefix("Value error, ").replace("Input s", "s") for one in mistakes)
    where = ""
    for step in place:
        children: dict[object, yaml.Node] = {}
        if isinstance(node, yaml.MappingNode):
            children = {key.value: value for key, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            children = dict(enumerate(node.value))
        if step not in children:
            break
        node = children[step]
        where = f", line {node.start_mark.line + 1}" + (f", {step}" if isinstance(step, str) else "")
    if mistakes[0]["type"] == "missing":
        problem = f"“{place[-1]}” is missing" if isinstance(place[-1], str) else "give two numbers"
    return f"{where}: {problem}"
