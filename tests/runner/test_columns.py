import json
from pathlib import Path

import pytest

from bench.report.frames import Report
from tests.families import Counter


def set_accents(table, accents):
    rows = [json.loads(line) for line in table.read_text().splitlines()]
    table.write_text("".join(json.dumps(row | {"accent": accents[at % 2]}) + "\n" for at, row in enumerate(rows)))


@pytest.mark.slow
def test_a_new_or_changed_column_decodes_nothing_and_is_the_same_data(draftbench, job):
    table = Path(job[-1].removeprefix("dataset.path="))
    assert draftbench(*job).status == 0
    heard = Counter.heard
    for accents in (["uk", "us"], ["irish", "welsh"]):
        set_accents(table, accents)
        assert draftbench(*job).status == 0
        report = Report("results", by="accent")
        assert report.slices.value.tolist() == accents
        assert (report.runs.current.sum(), len(report.history)) == (1, 0)
    assert Counter.heard == heard
    assert set(report.utterances.accent.dropna()) == {"uk", "us", "irish", "welsh"}
