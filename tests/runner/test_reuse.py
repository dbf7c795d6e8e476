"""What is decoded again, what is not, and the times of rows that were decoded earlier."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.cli.settings import read_settings
from bench.data.corpus import Selection
from bench.runner import identity
from bench.runner.jobs import plan_jobs
from bench.runner.reuse import decoded_rows
from bench.runner.sweep import Sweep, describe
from bench.store.decodes import DecodedClip, Measurement, Window
from tests.clips import stored_runs, write_set
from tests.families import Counter
from tests.models import MINI
from tests.runner.counted_set import TEXTS, assert_adds_up, assert_whole, rewrite_references


@pytest.fixture
def decodes(draftbench, job):
    """Runs the job with more keys, and gives the number of clips that the model saw."""

    def run(*keys):
        before = Counter.heard
        result = draftbench(*job, *keys)
        assert result.status == 0, result.err
        return Counter.heard - before

    return run


@pytest.fixture
def interrupt(draftbench, job, monkeypatch):
    """Runs the job until its second window is stored."""

    def run(*keys):
        add, added = Measurement.add, []

        def add_two(measurement, window):
            add(measurement, window)
            added.append(window)
            if len(added) == 2:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(Measurement, "add", add_two)
            assert draftbench(*job, *keys).status == 130

    return run


@pytest.mark.slow
def test_references_scoring_and_names_decode_nothing_again(decodes, draftbench, job, tmp_path, monkeypatch):
    assert decodes() == 12
    rewrite_references(tmp_path, {4: "corrected"})
    assert draftbench("--dry-run", *job).out.startswith("done")
    assert decodes() == decodes("scoring=2026-03") == 0
    shutil.copytree(MINI, "renamed")
    shutil.copytree("data", "moved")
    assert decodes("model.id=renamed") == decodes("dataset.path=moved/set.jsonl") == 0
    monkeypatch.setattr(identity, "_libraries", identity._libraries.__wrapped__)
    version = identity.library_version
    monkeypatch.setattr(identity, "library_version", lambda name: "99" if name == "jiwer" else version(name))
    assert decodes() == 0
    runs = [run for run, _ in stored_runs()]
    assert len(runs) == 5 and runs[0].wer == 0 < runs[1].wer and Counter.loads == 1
    assert len({(run.decode, run.time_s, run.time_estimated) for run in runs}) == 1
    monkeypatch.setattr(identity, "library_version", lambda name: "99" if name == "torch" else version(name))
    assert decodes() == 12


@pytest.mark.slow
def test_only_rows_that_were_never_decoded_are_decoded(decodes, tmp_path):
    rewrite_references(tmp_path, {4: ""})
    assert decodes() == 11
    rewrite_references(tmp_path, {4: TEXTS[4]})
    assert decodes() == 1
    rewrite_references(tmp_path, {0: "", 4: ""})
    assert decodes() == 0
    assert decodes("rerun=true") == 10
    rewrite_references(tmp_path, {0: TEXTS[0], 4: TEXTS[4], 7: "corrected"})
    assert decodes() == 0
    first, grown, shrunk, measured, _ = (run for run, _ in stored_runs())
    assert [run.time_estimated for run in (first, grown, shrunk, measured)] == [False, True, True, False]
    assert (grown.rtfx, shrunk.rtfx) == pytest.approx((first.rtfx, first.rtfx), rel=0.01)
    assert "RTFx is an estimate" in " ".join(grown.notes)
    for run, rows in stored_runs():
        assert [row.pred_text for row in rows] == [f"n{round(row.duration * 16_000)}" for row in rows]
        assert_adds_up(run, rows)


@pytest.mark.slow
def test_a_sample_and_the_whole_set_are_each_measured(decodes):
    assert decodes("max_eval_samples=11") == 11
    assert decodes() == 12
    assert decodes("max_eval_samples=10") == 10
    assert decodes("max_eval_samples=500") == 0
    Path("data/few.jsonl").write_text("".join(Path("data/set.jsonl").read_text().splitlines(keepends=True)[:5]))
    assert decodes("dataset.path=data/few.jsonl") == 5
    assert decodes("repeats=2") == 24


@pytest.mark.slow
def test_with_the_leaderboards_batches_other_rows_are_another_decode(decodes, tmp_path):
    keys = "engine=transformers", "batch_size=2"
    assert decodes(*keys) == 12
    rewrite_references(tmp_path, {4: "corrected"})
    assert decodes(*keys) == 0
    rewrite_references(tmp_path, {4: ""})
    assert decodes(*keys) == 11


@pytest.mark.slow
def test_each_of_two_rows_with_the_same_audio_is_decoded_and_timed(decodes, tmp_path):
    write_set(tmp_path / "data", [np.full(1600, 0.1)] * 4, "n1600")
    assert decodes() == stored_runs()[0][0].stage_s["generate"] == 4


@pytest.mark.slow
@pytest.mark.parametrize("damage", [lambda text: "", lambda text: "{}", lambda text: text.replace('"n16', '"n99')])
def test_a_damaged_window_is_decoded_again(decodes, interrupt, damage):
    interrupt()
    part, _ = Path("results/runs").glob("*/.parts/*.json")
    part.write_text(damage(part.read_text()))
    assert decodes() == 9
    assert_whole(*stored_runs()[0])


@pytest.mark.slow
def test_an_interrupted_run_goes_on_after_a_reference_is_corrected(decodes, interrupt, tmp_path):
    rewrite_references(tmp_path, {4: "wrong"})
    interrupt()
    rewrite_references(tmp_path, {4: TEXTS[4]})
    assert decodes() == 6
    assert_whole(*stored_runs()[0])
    assert len(list(Path("results/runs").glob("granite*"))) == 1 and not list(Path("results").rglob(".parts"))


@pytest.mark.slow
def test_a_rerun_borrows_nothing_but_goes_on_with_its_own_work(decodes, interrupt):
    assert decodes() == 12
    interrupt("rerun=true", "scoring=2026-03")
    assert decodes("rerun=true", "scoring=2026-03") == 6
    assert decodes("rerun=true", "scoring=2026-03") == 12
    assert len({run.decode for run, _ in stored_runs()}) == 3


@pytest.mark.slow
def test_a_clip_that_could_not_be_read_is_tried_again(decodes, monkeypatch):
    clips = Selection.clips

    def flaky(selection, indices):
        for clip in clips(selection, indices):
            yield replace(clip, audio=clip.audio[:0], failure="the share is down") if clip.index == 3 else clip

    with monkeypatch.context() as patch:
        patch.setattr(Selection, "clips", flaky)
        assert (decodes(), decodes("scoring=2026-08")) == (11, 0)
    assert (decodes("scoring=2026-03"), Counter.loads) == (1, 2)
    assert_whole(*stored_runs()[-1])


def test_a_drafter_is_known_by_its_content_and_pinned(job):
    (alone,) = plan_jobs([read_settings(job)[0].run])
    rows = Sweep().rows(alone)

    def drafted(**source):
        drafter = replace(alone.model, source=replace(alone.model.source, **source))
        config = alone.config.with_decoding(drafter=drafter.source.name)
        return replace(alone, model=replace(alone.model, config=config, drafter=drafter))

    one, renamed, retrained = (
        drafted(name="a"),
        drafted(name="b"),
        drafted(name="org/a", revision="c0ffee", on_hub=True),
    )
    names = [identity.decode_name(each, rows) for each in (one, renamed, retrained, alone)]
    assert names[0] == names[1] and len(set(names)) == 3
    signature, plain = (identity.signature_of(each, []) for each in (retrained, alone))
    assert (signature.drafter, signature.drafter_revision, signature.code) == ("org/a", "c0ffee", plain.code)
    assert signature.drafter_code and not plain.drafter_code and "drafted by org/a" in describe(retrained)
    assert identity.pinned_settings(retrained)["decoding.drafter_revision"] == "c0ffee"
    assert "decoding.drafter_revision" not in identity.pinned_settings(one)


@given(st.lists(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1, max_size=6), min_size=1, max_size=6))
def test_rows_from_windows_of_one_speed_have_that_speed(layout):
    """The last window is a later one, slowed by overhead unless it filled its batch."""
    windows, keys = [], []
    fullest = max(map(len, layout))
    for number, rows in enumerate([*layout, [(5, True)]]):
        clips = [
            DecodedClip(f"{number} {at}", samples, [], None if samples else "unreadable")
            for at, (samples, _) in enumerate(rows)
        ]
        keys += [clip.key for clip, (_, wanted) in zip(clips, rows, strict=True) if wanted]
        samples = sum(clip.samples for clip in clips)
        windows.append(Window(clips, [{"encode": samples}, {"encode": 2 * samples}], batch_size=fullest + 2))
    if any(clip.samples and clip.key in keys for window in windows[:-1] for clip in window.clips):
        windows[-1] = replace(windows[-1], repeats=[{"encode": 99}] * 2, batch_size=1)
    first_keys = [clip.key for window in windows[:-1] for clip in window.clips]
    decoded = decoded_rows(Measurement(Path(), "name", "now", first_keys, "", None), windows, keys)
    assert [clip.key for clip in decoded.clips] == keys
    assert sorted(clip.key for window in decoded.windows for clip in window.clips) == sorted(keys)
    samples = sum(clip.samples for clip in decoded.clips)
    times_s = [sum(window.repeats[at]["encode"] for window in decoded.windows) for at in (0, 1)]
    assert times_s == pytest.approx([samples, 2 * samples])
