"""index.html: the whole report in one file that needs no network."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import jinja2

from bench.analysis.results import Result, Results
from bench.analysis.settings import GATE, LIBRARIES, VERIFIER
from bench.analysis.utterances import LONGEST_CHARACTERS, LONGEST_WORDS, Details
from bench.records import Row
from bench.report.cells import Table, rate, span
from bench.report.figures.canvas import Chart
from bench.report.names import full_names
from bench.report.tables import board_key, run_key


def page(
    folder: Path,
    results: Results,
    board_tables: Sequence[Table],
    run_tables: Sequence[Table],
    charts: Sequence[Chart],
    details: Mapping[Result, Details],
) -> str:
    """The page's HTML. The charts' PNG files must be in `folder`."""
    loader = jinja2.PackageLoader("bench.report", "templates")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    images = {chart.name: base64.b64encode((folder / f"{chart.name}.png").read_bytes()).decode() for chart in charts}
    runs = sorted(results.runs, key=lambda result: (not result.current, result.dataset, result.setting.order))
    return environment.get_template("index.html").render(
        results=results,
        board_tables=board_tables,
        run_tables=run_tables,
        charts=charts,
        images=images,
        runs=list(zip(runs, full_names([result.setting for result in runs]), strict=True)),
        details=details,
        board_key=board_key(results.current),
        run_key=run_key(results.current),
        longest={"word": LONGEST_WORDS, "character": LONGEST_CHARACTERS},
        rate=rate,
        span=span,
        signature=_signature,
        route_reason=_route_reason,
    )


def _signature(result: Result) -> dict[str, str]:
    fields = asdict(result.run.signature) | {LIBRARIES: result.setting[LIBRARIES]}
    return {key.replace("_", " "): value for key, value in fields.items() if value not in (None, "")}


def _route_reason(result: Result, row: Row) -> str:
    """Why the clip took its route."""
    gate = result.setting[GATE]
    verifier = result.setting[VERIFIER]
    facts = []
    if row.entropy is not None:
        fact = f"entropy {row.entropy:.3g}"
        if gate is not None and gate >= 0:
            fact += f" {'≤' if row.entropy <= gate else '>'} {gate:g}"
        facts.append(fact)
    if row.confidence is not None:
        token = f" “{row.weakest_token.strip()}”" if row.weakest_token else ""
        fact = f"weakest token{token} at {row.confidence:.3g}"
        if verifier is not None:
            fact += f" {'≥' if row.confidence >= verifier else '<'} {verifier:g}"
        facts.append(fact)
    if row.truncated:
        facts.append("cut off at the token limit")
    return "; ".join(facts)
