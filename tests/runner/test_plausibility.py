"""Runs that cannot be right fail, and odd but sound data does not."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.data.entries import Utterance
from bench.records import SAMPLE_RATE, Row
from bench.runner.plausibility import check_decoded
from bench.store.decodes import DecodedClip
from tests.clips import stored_runs, write_set
from tests.families import Counter


def problems(timed_texts, transcripts=None, **session):
    """Of rows given as seconds and reference."""
    utterances = [Utterance(str(at), text, **session) for at, (_, text) in enumerate(timed_texts)]
    clips = [DecodedClip("key", int(duration_s * SAMPLE_RATE), []) for duration_s, _ in timed_texts]
    transcripts = transcripts or ["something"] * len(clips)
    rows = [Row(one.id, 1, 1, one.text, text) for one, text in zip(utterances, transcripts, strict=True)]
    return " ".join(check_decoded(utterances, clips, rows, allowed=True))


@given(st.lists(st.tuples(st.floats(0.3, 4000), st.floats(0.3, 6)), min_size=1, max_size=5))
def test_any_human_pace_is_plausible(paces):
    assert not problems([(duration_s, "word " * max(1, round(duration_s * pace))) for duration_s, pace in paces])


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ([(10, "yes")] * 3, None),
        ([(0.3, "I do not know")], None),
        ([(60, "今天天气很好" * 50)], None),
        ([(60, "今 天 天 气 很 好 " * 75)], None),
        ([(60, "วันนี้อากาศดีมาก" * 50)], None),
        ([(5, "well , yes - no ... " * 10)], None),
        ([(5, "some words")] * 9 + [(600, "music")], None),
        ([(5, "word " * 300)] * 3, "far more"),
        ([(5, "今天天气很好" * 100)], "far more"),
        ([(5, "some words")] * 9 + [(5, "word " * 900)], "far more"),
        ([(600, "one short sentence of it")] * 3, "far fewer"),
    ],
)
def test_references_must_fit_their_audio(rows, problem):
    assert problem in problems(rows) if problem else not problems(rows)


def test_a_sessions_reference_is_held_against_all_of_its_chunks():
    chunks = [(10, "word " * 250)] * 10
    assert not problems(chunks, parent_id="call", chunk_count=10)
    assert not problems(chunks[:2], parent_id="call", chunk_count=10)
    assert "far more" in problems(chunks[:2], parent_id="call", chunk_count=2)


def test_only_nearly_all_transcripts_may_not_be_empty():
    rows = [(2, "some words")] * 20
    assert "19 of 20 transcripts are empty" in problems(rows, ["", " ."] * 9 + ["", "a"])
    assert not problems(rows, ["", "a"] * 10)


@pytest.mark.slow
def test_empty_transcripts_fail_the_job_and_saying_so_decodes_nothing_again(draftbench, job):
    mute = *job, "model.family=tests.families.Mute"
    result = draftbench(*mute)
    assert (result.status, stored_runs()) == (1, []) and "tokenizer" in result.err
    assert "allow_implausible=true" in next(Path("results").rglob("failure.json")).read_text()
    assert (draftbench(*mute, "allow_implausible=true").status, Counter.heard) == (0, 12)
    ((run, _),) = stored_runs()
    assert run.wer == 100 and "allow_implausible=True" in run.command and "are empty" in " ".join(run.notes)
    assert not list(Path("results").rglob("failure.json"))
    assert draftbench(*mute).status == 1


def test_known_durations_refuse_before_the_model_loads(draftbench, job, tmp_path):
    write_set(tmp_path / "data", [np.full(16_000, 0.1)] * 2, "word " * 50, duration=[1, 1])
    result = draftbench(*job)
    assert (result.status, Counter.loads) == (1, 0) and "far more words" in result.err
