import numpy as np
import pytest

from tests.clips import write_set
from tests.families import COUNTER, Counter
from tests.runner.counted_set import SIZES, TEXTS


@pytest.fixture
def job(tmp_path, monkeypatch):
    """The arguments of a run of `Counter` on a set of its own, with no report."""
    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)
    for count in ("loads", "heard"):
        monkeypatch.setattr(Counter, count, 0)
    manifest = write_set(tmp_path / "data", [np.full(size, 0.1) for size in SIZES], TEXTS)
    return [*COUNTER, f"dataset.path={manifest}"]
