"""The commands that decode, on the miniatures."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from bench.api import transcribe
from bench.cli import COMMANDS
from bench.records import Word
from bench.runner.files import borrow_times
from tests.clips import read_clips, read_lines, stored_runs
from tests.models import MINI, PLUS

DEMO = MINI.parent / "demo"


@pytest.mark.slow
@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_loads_no_heavy_library(command):
    program = f"import sys, bench.cli\ntry: bench.cli.run({[*command.split(), '--help']})\nfinally: print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert output.startswith(f"usage: draftbench {command}")
    assert not {"torch", "transformers", "hydra", "datasets", "matplotlib"} & set(output.splitlines()[-1].split())


@pytest.mark.slow
@pytest.mark.parametrize("command", ["", "tune", "check"])
def test_a_bad_value_is_refused_before_the_libraries_load(command):
    line = [*command.split(), "decoding.num_beams=0"]
    program = f"import sys, bench.cli; print(bench.cli.run({line}), 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "2 False\n"


@pytest.mark.slow
def test_a_dry_run_loads_no_model_code(tmp_path):
    line = ["--dry-run", "model=granite-mini", "dataset=demo_clean", f"results_dir={tmp_path}"]
    program = f"import sys, bench.cli; print(bench.cli.run({line}), 'transformers.modeling_utils' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.endswith("0 False\n")


@pytest.mark.slow
def test_the_demo(draftbench):
    result = draftbench()
    assert result.status == 0
    assert "miniature" in result.out and "model=granite-4.0-1b" in result.out and "(chosen)" in result.out
    speculative = [run for run, _ in stored_runs() if run.config["decoding"]["ctc_threshold"] == 0.7]
    assert all(set(run.routes) == {"gate", "verify", "fallback"} for run in speculative) and speculative
    assert {".csv", ".md", ".png", ".html"} <= {path.suffix for path in Path("results/report").iterdir()}
    scores = json.loads(draftbench("score", "results/runs", "--json").out)
    assert sorted(score["wer"] for score in scores) == sorted(run.wer for run, _ in stored_runs())


@pytest.mark.slow
def test_eval_stands_in_for_the_leaderboards_script(draftbench):
    Path("org").mkdir()
    Path("org/model").symlink_to(MINI)
    Path("org/data").symlink_to(DEMO)
    manifest = Path("results/MODEL_org-model_DATASET_org-data_clean_test.jsonl")
    for rows in (3, 2):
        result = draftbench(
            "eval", "--model_id=org/model", "--dataset_path=org/data", "--dataset=clean", f"--max_eval_samples={rows}"
        )
        assert [row["audio_filepath"] for row in read_lines(manifest)] == list(read_clips("bundled:demo", "clean"))[
            :rows
        ]
    saved, closing = result.out.splitlines()[-2:]
    run, _ = stored_runs()[1]
    assert saved == f"Results saved at: {manifest.absolute()}"
    assert re.fullmatch(rf"WER: {run.wer}%, RTFx: \d+\.\d\d?", closing)
    settings = run.config["decoding"]
    assert (settings["ctc_threshold"], settings["confidence_threshold"], run.signature.scoring) == (
        0.5,
        0.01,
        "2026-11",
    )


@pytest.mark.slow
def test_check_notices_a_fault_in_the_packed_engine(draftbench, monkeypatch):
    arguments = (
        "check",
        "model=granite-mini",
        "dataset=demo_noisy",
        "decoding=speculative",
        "max_eval_samples=3",
        "device=cpu",
    )
    assert draftbench(*arguments).out == "3 of 3 rows agree.\n"
    monkeypatch.setattr("bench.engine.ops.plain.glu", lambda x: x.chunk(2, -1)[0])
    assert draftbench(*arguments, "rerun=true", "decoding.max_new_tokens=5").status == 1


@pytest.mark.slow
def test_plus_tasks_have_their_metrics(draftbench):
    arguments = f"model.id={PLUS}", "dataset=demo_meetings", "max_eval_samples=2", "decoding.max_new_tokens=120"
    assert draftbench("-m", *arguments, "task=speakers,timestamps").status == 0
    (speakers, rows), (timestamps, _) = stored_runs()
    assert speakers.wder < 50 and speakers.cpwer >= speakers.wer and speakers.aas_ms is None
    assert "[Speaker 1]:" in rows[0].tagged_text and "[" not in rows[0].pred_text and rows[0].wder is not None
    assert timestamps.aas_ms > 0 and timestamps.truncated_rows > 0


@pytest.fixture
def talk(tmp_path, speech):
    soundfile.write(tmp_path / "a talk.flac", np.concatenate(speech[:3]), 16_000)
    return tmp_path / "a talk.flac"


@pytest.mark.slow
def test_transcribe_a_range_in_python(talk, speech, mini):
    start_s, end_s = np.cumsum([len(wave) / 16_000 for wave in speech[:2]])
    (found,) = transcribe(talk, "model=granite-mini", "dtype=float32", start_s=start_s, end_s=end_s, timed=True)
    assert [found.text] == mini.texts(speech[1:2])
    assert (found.words[0].start_s, found.words[-1].end_s) == pytest.approx((start_s, end_s), abs=1e-3)


@pytest.mark.slow
def test_a_folders_transcripts_beside_its_audio_are_a_data_set(draftbench, speech, monkeypatch):
    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)
    Path("calls/monday").mkdir(parents=True)
    assert "calls holds no audio files" in draftbench("transcribe", "calls").err
    for wave, name in zip(speech, ("calls/0.wav", "calls/monday/0.wav"), strict=False):
        soundfile.write(name, wave, 16_000)
    assert draftbench("transcribe", "calls", "--output=calls", "model=granite-mini").status == 0
    assert draftbench("model=granite-mini", "dataset.path=calls").status == 0
    assert [(run.rows, run.wer) for run, _ in stored_runs()] == [(2, 0)]


@pytest.mark.slow
def test_one_bad_file_loses_no_other_and_nothing_is_overwritten(draftbench, talk):
    Path("bad.wav").write_text("no audio")
    arguments = "transcribe", "bad.wav", talk, "model=granite-mini", "--format=srt", "--output=out"
    result = draftbench(*arguments)
    assert result.status == 1 and "bad.wav" in result.err
    cues = Path("out/a talk.srt").read_text().strip().split("\n\n")
    assert len(cues) > 1
    for number, cue in enumerate(cues, start=1):
        assert re.fullmatch(rf"{number}\n00:00:\d\d,\d{{3}} --> 00:00:\d\d,\d{{3}}\n[a-z' ]{{1,84}}", cue)
    assert "add --force" in draftbench(*arguments).err


@pytest.mark.slow
def test_speaker_turns_as_text_json_and_rttm(draftbench):
    soundfile.write("a call.wav", next(iter(read_clips("bundled:demo", "meetings").values())), 16_000)
    arguments = "transcribe", "a call.wav", f"model.id={PLUS}", "--start=0:01", "--end=9"
    assert draftbench(*arguments, "task=speakers").out.startswith("[Speaker 1]: ")
    words = json.loads(draftbench(*arguments, "task=timestamps", "--format=json").out)["words"]
    assert all(1 <= word["start_s"] <= word["end_s"] <= 9 for word in words) and words
    turns = [line.split() for line in draftbench(*arguments, "--format=rttm").out.splitlines()]
    assert {turn[7] for turn in turns} == {"speaker_1", "speaker_2"}
    assert all(
        len(turn) == 10 and turn[1] == "a_call" and 1 <= float(turn[3]) + float(turn[4]) <= 9.001 for turn in turns
    )


def test_words_without_a_match_share_the_gap():
    timed = [Word("A", None, 1, 2), Word("x", None, 2, 3), Word("d", None, 4, 5)]
    found = borrow_times([Word(word, "1") for word in "abcde"], timed, 7)
    assert [(word.start_s, word.end_s) for word in found] == [(1, 2), (2, 3), (3, 4), (4, 5), (5, 7)]


@pytest.mark.slow
def test_transcribe_reads_the_channel_that_is_asked_for(speech, tmp_path):
    soundfile.write(tmp_path / "call.wav", np.stack([speech[-1][:16_000], speech[-2][:16_000]], 1), 16_000)
    texts = [
        transcribe(tmp_path / "call.wav", "model=granite-mini", f"dataset.channel={side}")[0].text for side in "AB"
    ]
    assert texts[0] != texts[1]
