"""Puts the page together."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from urllib.parse import urlencode

import jinja2

from bench import __version__
from bench.analysis.grouping import grouped
from bench.analysis.results import Result
from bench.config.shell import requoted
from bench.report.cells import Table
from bench.report.contents import Contents
from bench.report.figures.canvas import Chart, slug
from bench.report.findings import Statement
from bench.report.page import packing
from bench.report.page.downloads import downloads
from bench.report.page.filters import Filter, filters
from bench.report.page.plot_types import Plot
from bench.report.page.runs import run_records
from bench.report.page.sections import sections
from bench.report.page.utterances import Block
from bench.text import some_of

_FIGURE_FILES = (".csv", ".pdf", "-1col.pdf")  # in the order in which they get room


class _Cards:
    """Gives tables and plots their ids as the template meets them."""

    def __init__(self) -> None:
        self._titles: Counter[str] = Counter()
        self._plots: dict[str, Plot] = {}

    def table_id(self, table: Table) -> str:
        """Made of its title, so that a link's sorting outlasts the next report."""
        title = slug(table.title)
        self._titles[title] += 1
        return f"{title}_{self._titles[title]}"

    def add_plot(self, plot: Plot) -> str:
        """Keep the plot for `packed_plots`, and return its id."""
        name = f"plot-{len(self._plots)}"
        self._plots[name] = plot
        return name

    def packed_plots(self) -> str:
        """All that were added, by id."""
        return packing.packed_json(self._plots)


def page(
    folder: Path, contents: Contents, charts: Sequence[Chart], table_files: Sequence[str], blocks: Sequence[Block]
) -> str:
    """The page's HTML. It carries those files that are in `folder`, and adds any lack of audio to the `problems`."""
    results = contents.results
    figure_files = [chart.name + suffix for suffix in _FIGURE_FILES for chart in charts]
    carried, left_out = downloads(folder, [*table_files, *figure_files])
    shown = sections(contents, charts, folder.parent / "tune")
    packed = {
        "run-data": packing.packed_json(
            run_records(results.runs, {run: block.name for block in blocks for run in block.runs})
        ),
        **{f"block-{block.name}": block.packed for block in blocks},
        **{f"file-{name}": text for name, text in carried.items()},
        **(_clips(blocks, contents) if contents.options.audio else {}),
    }
    if any(section.has_plots for section in shown):
        packed["plot-library"] = packing.plot_library()
    by_name = {result.name: result for result in results.runs}
    offered = filters(results.runs)
    cards = _Cards()
    return _template().render(
        findings=_findings(contents.statements, by_name),
        statement_links=partial(_statement_links, by_name),
        units={result.run.metric: result.run.unit for result in results.runs},
        has_latency=any(result.run.latency for result in results.runs),
        failures=list(results.failures.values()),
        problems=list(dict.fromkeys(results.problems)),
        sections=shown,
        filters=offered,
        filter_data=_filter_data(list(by_name), offered),
        run_names=by_name,
        table_id=cards.table_id,
        add_plot=cards.add_plot,
        packed_plots=cards.packed_plots,
        table_files=table_files,
        charts=[chart for chart in charts if any(chart.name + suffix in carried for suffix in _FIGURE_FILES)],
        downloads=carried,
        left_out=some_of(left_out),
        packed=packed,
        import_map=packing.import_map(),
        version=__version__,
    )


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("bench.report", "templates")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["requoted"] = requoted
    return environment.get_template("index.html")


def _clips(blocks: Sequence[Block], contents: Contents) -> dict[str, str]:
    from bench.report.page.audio import listed_clips  # the readers of data sets are slow to import

    clips = listed_clips(blocks, contents.results.runs)
    contents.results.problems += clips.problems
    return {f"clip-{name}": text for name, text in clips.mp3.items()}


def _filter_data(names: list[str], offered: Sequence[Filter]) -> dict[str, object]:
    """Runs are named once, and then by number."""
    numbers = {name: at for at, name in enumerate(names)}
    by_key = {one.key: {value: [numbers[run] for run in runs] for value, runs in one.runs.items()} for one in offered}
    return {"runs": names, "filters": by_key}


def _findings(statements: Sequence[Statement], listed: Mapping[str, Result]) -> dict[str, list[Statement]]:
    """By scope, with real models before the miniature."""
    miniature = {name for name, result in listed.items() if result.miniature}
    in_order = sorted(statements, key=lambda statement: statement.runs[0] in miniature)
    return grouped(in_order, lambda statement: statement.scope)


def _statement_links(listed: Mapping[str, Result], statement: Statement) -> Iterator[tuple[str, str]]:
    """The address and text of a link to its subject, and of one that sets it beside its rival."""
    subject, *others = statement.runs
    if subject not in listed:
        return
    yield "#" + urlencode({"run": subject}), "Open the run"
    rivals = [name for name in others if name in listed and listed[name].scored_rows == listed[subject].scored_rows]
    if rivals:
        yield "#" + urlencode({"run": subject, "vs": rivals[0]}), "Compare the two"
