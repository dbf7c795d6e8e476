"""A data set whose references are what the `Counter` family says."""

import json

import pytest

from tests.clips import read_lines

SIZES = [1600 + 10 * at for at in range(12)]  # three clips to a window
TEXTS = [f"n{size}" for size in SIZES]


def rewrite_references(folder, texts):
    """Give some rows of the set another reference, by position."""
    manifest = folder / "data/set.jsonl"
    rows = [row | {"text": texts.get(at, row["text"])} for at, row in enumerate(read_lines(manifest))]
    manifest.write_text("".join(json.dumps(row) + "\n" for row in rows))


def assert_adds_up(run, rows):
    assert sum(row.time for row in rows) == pytest.approx(run.time_s) == sum(run.stage_s.values())
    assert run.rtfx == pytest.approx(run.audio_s / run.time_s, abs=1e-4)


def assert_whole(run, rows):
    assert [row.pred_text for row in rows] == TEXTS
    assert (run.wer, run.audio_s) == (0, pytest.approx(sum(SIZES) / 16_000))
    assert run.stage_s["generate"] == len(SIZES)  # no clip's time is counted twice
    assert not run.time_estimated
    assert_adds_up(run, rows)
