"""Making all of a spec's figures and tables. Nothing is written unless every one of them can be made."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib as mpl
from rich.console import Console

from bench.analysis.grouping import grouped
from bench.analysis.paired import Tester, add_paired_tests
from bench.analysis.selection import ReportOptions
from bench.errors import UserError
from bench.report import formats, latex
from bench.report.captions import caption
from bench.report.cells import Cell, Table
from bench.report.contents import read_runs
from bench.report.figures import files, gallery
from bench.report.figures.canvas import Chart
from bench.report.figures.style import house_style
from bench.report.names import names
from bench.report.paper import figures, tables
from bench.report.paper.roster import Lineup, Roster
from bench.report.paper.spec import FigureSpec, ItemSpec, Spec, TableSpec, about, check_among, read_spec

Files = dict[str, bytes]  # by suffix

_MARK = "% Made by draftbench report --spec, which replaces this file and those of the same name beside it.\n"
_ONE_COLUMN_IN = 5


def make_paper(results_dir: Path, spec_path: Path, options: ReportOptions) -> Path:
    """Write the spec's figures and tables, and return their folder. `UserError` for any mistake in the spec."""
    if options != ReportOptions(spec=spec_path, manifests=options.manifests):
        raise UserError("--spec takes no other option: the spec itself chooses the runs, the baseline and the slices")
    spec = read_spec(spec_path)
    folder = spec_path.parent / Path(spec.output or spec_path.stem).expanduser()
    with about(str(spec_path)):
        style = _checked_style(spec.style)
        maker = _Maker(spec, results_dir, options, _tex_folder(spec_path.parent, folder))
        made: dict[str, Files] = {}
        for table in spec.tables:
            with about(f"the table “{table.name}”"):
                made[table.name] = maker.table(table)
        for figure in spec.figures:
            with about(f"the figure “{figure.name}”"), house_style(style):
                made[figure.name] = maker.figure(figure)
    _write(folder, made)
    console = Console(highlight=False)
    for problem in maker.problems:
        formats.print_line(console, f"Left out: {problem}", "red")
    for name, own in made.items():
        formats.print_line(console, f"{folder / name}{', '.join(own)}", wrap=False)
    return folder


class _Maker:
    def __init__(self, spec: Spec, results_dir: Path, options: ReportOptions, tex_folder: str) -> None:
        results, self._tunings, _ = read_runs(results_dir, options)
        self.problems = results.problems
        self._roster = Roster(spec, results.runs)
        self._tester = Tester()
        self._tex_folder = tex_folder

    def table(self, item: TableSpec) -> Files:
        check_among(item.kind, tables.KINDS, "kind of table")
        _check_reads(item, {"by": item.kind == tables.SLICES})
        lineup = self._tested(item)
        table = tables.runs_table(item, lineup)
        table = replace(table, title=item.caption or table.title, caption=self._signature(table.caption, lineup))
        stated = table if item.caption is None else replace(table, caption="")
        texts = {
            ".tex": _head(table.caption) + latex.table_floats(stated, f"tab:{item.name}", wide=item.width == "page"),
            ".csv": _table_csv(table),
            ".txt": caption([table.title, *table.notes, f"Setting: {table.caption}"]) + "\n",
        }
        return {suffix: text.encode() for suffix, text in texts.items()}

    def figure(self, item: FigureSpec) -> Files:
        chart = self._chart(item)
        chart = replace(chart, title=item.caption or chart.title)
        width_in = figures.width_in(item)
        try:
            images = files.images(chart, width_in, partial(figures.adjust, item))
        except files.REFUSALS as error:
            raise UserError(f"it cannot be drawn: {error}") from error
        stated = chart if item.caption is None else replace(chart, signature="")
        text = latex.figure_float(
            self._tex_folder + item.name, stated.caption, f"fig:{item.name}", wide=width_in >= _ONE_COLUMN_IN
        )
        texts = {".tex": _head(chart.signature) + text} | files.texts(chart)
        return {suffix: text.encode() for suffix, text in texts.items()} | images

    def _chart(self, item: FigureSpec) -> Chart:
        check_among(item.kind, figures.KINDS, "kind of figure")
        of_runs = item.kind not in (*gallery.OF_A_TUNING, gallery.RULES)
        read = {"by": item.kind == gallery.SLICES, "tuning": not of_runs, "systems": of_runs, "datasets": of_runs}
        _check_reads(item, read | {"baseline": of_runs and item.kind != gallery.HISTORY})
        if not of_runs:
            return figures.tuning_chart(item, self._tunings)
        if item.kind == gallery.HISTORY:
            return figures.history_chart(item, self._roster.through_time(item), self._tester)
        lineup = self._tested(item)
        chart = figures.runs_chart(item, lineup)
        return replace(chart, signature=self._signature(chart.signature, lineup))

    def _tested(self, item: ItemSpec) -> Lineup:
        """Tests are corrected for the comparisons of one figure or table, whatever else the spec or folder holds."""
        lineup = self._roster.lineup(item)
        for result in [*lineup.results, *lineup.baselines.values()]:
            result.test = None
        if problems := add_paired_tests(lineup.results, self._tester, lineup.baselines):
            raise UserError(problems[0])
        return lineup

    def _signature(self, shared: str, lineup: Lineup) -> str:
        """What the runs share, and then what each of the paper's names stands for."""
        settings = list(lineup.aliases)
        named = dict(zip(settings, names(settings), strict=True))
        meanings = {name: self._roster.titles[name] for name in lineup.datasets}
        parts = [f"“{name}” is {title}" for name, title in meanings.items() if name != title]
        for alias, own in grouped(settings, lineup.aliases.__getitem__).items():
            meaning = str(named[own[0]]) if len(own) == 1 else f"a sweep from {named[own[0]]} to {named[own[-1]]}"
            parts.append(f"“{alias.name}” is {meaning}")
        return "; ".join([shared, *parts])


def _check_reads(item: ItemSpec, read: Mapping[str, bool]) -> None:
    if unread := [key for key in read if key in item.model_fields_set and not read[key]]:
        raise UserError(f"the kind {item.kind} takes no “{unread[0]}”")


def _checked_style(style: Mapping[str, Any]) -> dict[str, Any]:
    checked = mpl.RcParams()
    with about("style"):
        for key, value in style.items():
            check_among(key, mpl.rcParams, "matplotlib setting")
            try:
                checked[key] = value  # type: ignore[index]
            except (ValueError, TypeError) as error:
                raise UserError(str(error)) from error
    return dict(checked.items())  # type: ignore[arg-type]


def _tex_folder(home: Path, folder: Path) -> str:
    """How a document beside the spec finds the pictures. Empty for a path that TeX might not read as one."""
    path = folder.relative_to(home).as_posix() if folder.is_relative_to(home) else ""
    return f"{path}/" if re.fullmatch(r"[\w./-]+", path, re.ASCII) else ""


def _head(signature: str) -> str:
    return f"{_MARK}% Setting: {latex.latex_text(signature)}\n"


def _table_csv(table: Table) -> str:
    def value(cell: Cell) -> object:
        if cell.value is not None:
            return cell.value
        return None if cell == Cell() else cell.text

    return formats.csv_text(dict(zip(table.header, map(value, row), strict=True)) for row in table.rows)


def _write(folder: Path, made: Mapping[str, Files]) -> None:
    """The mark in NAME.tex tells that the files of that name are ours, in a fresh clone too."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file: give the spec another output")
    for name, own in made.items():
        tex = folder / f"{name}.tex"
        is_ours = tex.is_file() and tex.read_bytes().startswith(_MARK.strip().encode())
        if not is_ours and (there := [suffix for suffix in own if (folder / f"{name}{suffix}").exists()]):
            raise UserError(f"{folder / name}{there[0]} was not made from a spec: move it, or choose another name")
    folder.mkdir(parents=True, exist_ok=True)
    for name, own in made.items():
        for suffix, content in own.items():
            (folder / f"{name}{suffix}").write_bytes(content)
