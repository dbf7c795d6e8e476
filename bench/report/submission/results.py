"""A submission's results: its manifests, its rows for the leaderboard's tables and the file for the model's page."""

import csv
import io
import json
from collections.abc import Iterator

import yaml

from bench import __version__
from bench.analysis.manifests import Manifest
from bench.analysis.model_facts import ModelFacts
from bench.analysis.submission import Submission, sets_of
from bench.analysis.suite_scores import SuiteScore, pooled_rtfx
from bench.records import Row
from bench.scoring.suites import CURRENT
from bench.store.manifests import manifest_name
from bench.text import spreadsheet_text

EVAL_RESULTS = ".eval_results/open_asr_leaderboard.yaml"
BENCHMARK = "hf-audio/open-asr-leaderboard"
SHORTFORM = CURRENT[0]
# The sets whose task ids, PRESET_wer, are known from models' own files.
KNOWN_TASKS = ("ami", "earnings22", "gigaspeech", "librispeech_clean", "librispeech_other", "spgispeech", "voxpopuli")
# For each column that describes the model, the field of `ModelFacts`, which is also the flag.
FACT_OF_COLUMN = {
    "License": "license",
    "Size (B)": "size_b",
    "# Languages": "languages",
    "Encoder": "encoder",
    "Decoder": "decoder",
    "Training data disclosure": "training_data",
}
_ROW_KEYS = ("audio_filepath", "duration", "time", "text", "pred_text")
_CHUNK_KEYS = ("parent_id", "chunk_index")


def model_name(submission: Submission, facts: ModelFacts) -> str:
    """The Hub id, or until there is one the folder's name."""
    return facts.hub_id or submission.first.run.signature.model


def result_files(submission: Submission, facts: ModelFacts) -> Iterator[tuple[str, str]]:
    """Each file's path and text. `UserError` if a run's manifest is damaged."""
    model = model_name(submission, facts)
    for board in submission.boards:
        for member in sets_of(board.suite):
            if result := submission.results.get(member.preset):
                lines = map(_manifest_line, Manifest.of(result).read())
                yield f"manifests/{board.suite.name}/{manifest_name(model, member.label)}", "".join(lines)
        for name, row in result_rows(board, model, facts).items():
            yield f"{name}.csv", _csv_text(row)
        if board.suite.name == SHORTFORM:
            yield EVAL_RESULTS, _eval_results(submission, board, facts)


def result_rows(board: SuiteScore, model: str, facts: ModelFacts) -> dict[str, dict[str, object]]:
    """The board's rows by file name. The leaderboard keeps one file for each language, and else one for a board."""
    suite = board.suite
    by_language = len({member.language for member in suite.members}) > 1
    rows: dict[str, dict[str, object]] = {}
    for table, columns in suite.csv.items():
        if cells := board.cells(columns.values()):
            row = rows.setdefault(f"{suite.name}_{table}" if by_language else suite.name, {"model": model})
            row |= zip(columns, cells, strict=True)
            row |= {column: getattr(facts, fact) for column, fact in FACT_OF_COLUMN.items() if column in columns}
            if suite.name == SHORTFORM:
                row |= _speeds(board, columns)
    return rows


def _speeds(board: SuiteScore, columns: dict[str, str | None]) -> dict[str, object]:
    """Each set's own RTFx."""
    return {
        column.replace(" WER", " RTFx"): pooled_rtfx([board.scores[preset]]) if preset in board.scores else None
        for column, preset in columns.items()
        if column.endswith(" WER")
    }


def _csv_text(row: dict[str, object]) -> str:
    text = io.StringIO()
    cells = [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row.values()]
    csv.writer(text, lineterminator="\n").writerows([list(row), cells])
    return text.getvalue()


def _manifest_line(row: Row) -> str:
    keys = _ROW_KEYS if row.parent_id is None else _ROW_KEYS + _CHUNK_KEYS
    return json.dumps({key: getattr(row, key) for key in keys}, ensure_ascii=False) + "\n"


def _eval_results(submission: Submission, board: SuiteScore, facts: ModelFacts) -> str:
    figures: dict[str, float | None] = {}
    if board.mean is not None:
        figures["mean_wer"] = board.mean
        figures["rtfx"] = pooled_rtfx(board.scores[preset] for preset in board.suite.presets)
    figures |= {f"{preset}_wer": wer for preset, wer in board.wers.items()}
    date = max(submission.results[preset].created for preset in board.scores).date().isoformat()
    source = {"name": f"draftbench {__version__}, scoring {board.suite.scoring}, public sets"}
    if facts.hub_id:
        source = {"url": f"https://huggingface.co/{facts.hub_id}", **source, "user": facts.hub_id.partition("/")[0]}
    entries = [
        {"dataset": {"id": BENCHMARK, "task_id": task}, "value": value, "date": date, "source": dict(source)}
        for task, value in figures.items()
    ]
    warning = "# A rehearsal: these are not figures of the leaderboard's sets.\n" if submission.rehearsal else ""
    return warning + yaml.safe_dump(entries, sort_keys=False, allow_unicode=True)
