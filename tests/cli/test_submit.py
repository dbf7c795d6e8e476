"""`draftbench submit`."""

import csv
import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from bench.cli.settings import read_settings
from bench.scoring.suites import load_suite
from tests.clips import read_lines
from tests.models import MINI
from tests.report.stored_runs import GRANITE, make_rows, small_sets_as_whole, store_run, store_suite

RESULTS = Path("results")
OUT = Path("submission")
CER = {"unit": "character", "metric": "CER"}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


@pytest.fixture
def whole():
    with small_sets_as_whole():
        yield


def store(method="ar", suite="shortform_2026_11", signature=None, **options):
    store_suite(RESULTS, method, suite=suite, signature={"scoring": "2026-11"} | (signature or {}), **options)


def row_of(name="shortform_2026_11"):
    with (OUT / f"{name}.csv").open() as file:
        (row,) = csv.DictReader(file)
    return row


def test_a_whole_suite_gives_every_file(draftbench, whole):
    store("speculative", parameters=2_313_000_000, decoding={"num_beams": 2})
    store("speculative", "shortform_2026_10", members=slice(3, 4), parameters=1, decoding={"num_beams": 2}, rtfx=1)
    result = draftbench("submit", "--license", "=mit", "--encoder", 'a "b", c')
    assert result.status == 0 and "Decoder (--decoder)" in result.out and "--license" not in result.out
    row = row_of()
    expected = {"model": GRANITE, "avg": "2.17", "RTFx": "100.0", "License": "'=mit", "Size (B)": "2.31"}
    expected |= {"Encoder": 'a "b", c', "AMI-Cleaned WER": "1.67", "LS Clean WER": "1.67", "LS Clean RTFx": "1.0"}
    assert {key: row[key] for key in expected} == expected
    entries = yaml.safe_load((OUT / ".eval_results/open_asr_leaderboard.yaml").read_text())
    figures = {entry["dataset"]["task_id"]: entry["value"] for entry in entries}
    assert (len(figures), figures["mean_wer"], figures["rtfx"], figures["spgispeech_wer"]) == (10, 2.17, 100, 2.17)
    name = "MODEL_ibm-granite-granite-4.0-1b-speech_DATASET_VoiceArena-Monsoon_en_IN_test__test.jsonl"
    lines = read_lines(OUT / "manifests/shortform_2026_11" / name)
    assert (len(lines), list(lines[0])) == (60, ["audio_filepath", "duration", "time", "text", "pred_text"])
    scores = json.loads(draftbench("score", OUT, "--json").out)
    assert {score["suite_means"].get("shortform_2026_11") for score in scores} == {2.17, None}
    (job,) = read_settings([str(OUT / "runner/settings.yaml"), "dataset=spgispeech"])
    assert (job.model.id, job.model.revision, job.scoring) == (GRANITE, "r1", "2026-11")
    assert (job.decoding.method, job.decoding.num_beams, job.dataset.name) == ("speculative", 2, "spgispeech")


def test_missing_sets_are_listed_and_give_no_mean(draftbench, whole):
    store(members=slice(5))
    assert "dataset=monsoon_en_in,voxpopuli_cleaned_aa" in draftbench("submit").out
    assert row_of()["avg"] == "" and "mean_wer" not in (OUT / ".eval_results/open_asr_leaderboard.yaml").read_text()
    assert "'voxpopuli_cleaned_aa auto'" in (OUT / "runner/submit_jobs.sh").read_text()


def test_the_other_boards_have_their_own_rows(draftbench, whole):
    store(suite="longform")
    store(suite="multilingual", members=slice(2), signature={"language": "de"})
    store(suite="multilingual", members=slice(16, 17), signature={"language": "zh", "unit": "character"}, **CER)
    assert draftbench("submit").status == 0
    assert row_of("multilingual_zh")["FLEURS CER"] and "[chinese,hindi]" in (OUT / "runner/Dockerfile").read_text()
    assert (row_of("longform")["coraal_avg"], row_of("multilingual_de")["MCV WER"]) == ("2.58", "1.83")
    assert draftbench("submit", "--board", "longform").status == 0
    assert not (OUT / "multilingual_de.csv").exists() and not (OUT / ".eval_results").exists()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"subset": True}, "a sample"),
        ({"failed_rows": 1}, "rows failed"),
        ({"signature": {"scoring": "2026-08"}}, "scoring=2026-11"),
        ({"signature": {"language": "de"}}, "another language"),
        ({"config": {"task": {"keywords": ["river"]}}}, "not plain transcription"),
        ({"signature": {"unit": "character"}, **CER}, "of your own"),
        ({"model": "granite-mini"}, "the miniature"),
    ],
)
def test_a_run_that_does_not_qualify_is_refused_or_listed(draftbench, whole, options, reason):
    store(members=slice(1), **options)
    result = draftbench("submit")
    assert result.status == 2 and reason in result.err and not OUT.exists()
    store(members=slice(1, None))
    assert reason in draftbench("submit").out.partition("Runs left out")[2]
    assert row_of()["AMI-Cleaned WER"] == ""


def test_a_small_copy_is_taken_only_in_a_rehearsal(draftbench):
    store()
    assert "other rows than the published set" in draftbench("submit").err
    assert "must not be submitted" in draftbench("submit", "--rehearse").out


def test_settings_are_never_mixed_but_batch_sizes_may_differ(draftbench, whole):
    store(members=slice(3), config={"batch_size": 8})
    store(members=slice(3, None), config={"batch_size": 64})
    store("ctc", members=slice(6), wrong=30)
    assert "another setting, which differs in decoding.method" in draftbench("submit").out
    assert row_of()["avg"] == "1.88"
    store("ctc", members=slice(6, None), wrong=30)
    assert "--only decoding.method=ar or --only decoding.method=ctc" in draftbench("submit").err
    assert draftbench("submit", "--only", "decoding=ctc").status == 0 and row_of()["avg"] == "5.0"
    store(model="acme/other")
    assert "give --model" in draftbench("submit").err
    assert "they have acme/other" in draftbench("submit", "--model", "nobody").err


def test_nothing_of_the_users_is_overwritten(draftbench, whole):
    store()
    OUT.mkdir()
    (OUT / "notes.txt").write_text("mine")
    assert draftbench("submit").status == draftbench("submit", "--hub-id", "acme/asr").status == 0
    assert {path.name[:14] for path in OUT.rglob("*.jsonl")} == {"MODEL_acme-asr"}
    (OUT / "runner/Dockerfile").write_text("edited")
    result = draftbench("submit", "--license", "mit")
    assert result.status == 2 and "runner/Dockerfile" in result.err and row_of()["model"] == "acme/asr"
    assert [(OUT / name).read_text() for name in ("notes.txt", "runner/Dockerfile")] == ["mine", "edited"]


def test_a_folders_card_and_weights_give_its_facts(draftbench, whole):
    Path("ft").mkdir()
    Path("ft/model.safetensors").symlink_to(MINI / "model.safetensors")
    card = "\ufeff---\r\nlicense: other\r\nlicense_name: acme-1.0\r\nlanguage: [en, no, multilingual]\r\n---\r\n"
    Path("ft/README.md").write_bytes(card.encode())
    store(model="ft", model_path=str(Path("ft").resolve()))
    assert "--hub-id" in draftbench("submit").out
    row = row_of()
    assert (row["License"], row["# Languages"], float(row["Size (B)"])) == ("acme-1.0", "2", pytest.approx(0.006, 0.2))


def test_chunks_keep_their_call(draftbench, whole):
    rows = [replace(row, parent_id="call", chunk_index=at, text="river") for at, row in enumerate(make_rows(count=3))]
    label = load_suite("shortform_2026_11").members[1].label
    store_run(RESULTS, rows=rows, signature={"dataset": label, "scoring": "2026-11"})
    assert draftbench("submit").status == 0
    assert [row["chunk_index"] for row in read_lines(next(OUT.rglob("*.jsonl")))] == [0, 1, 2]


@pytest.mark.parametrize("status", [0, 1])
def test_the_job_script_starts_a_job_for_each_set_and_tells_of_failures(draftbench, whole, status):
    store(model="my $(model)", model_path="/nowhere", config={"batch_size": 32})
    assert draftbench("submit").status == 0
    Path("hf").write_text(f'#!/bin/bash\nprintf "%s\\n" "$@"\n[[ $1 != jobs ]] || exit {status}\n')
    Path("hf").chmod(0o755)
    variables = {"PATH": f"{Path.cwd()}:{os.environ['PATH']}", "SPACE": "me/space", "RESULTS_BUCKET": "me/bucket"}
    done = subprocess.run(["bash", OUT / "runner/submit_jobs.sh"], env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("failed"), len(list(Path().glob("*.log")))) == (status, 7 * status, 7)
    job = ["hf.co/spaces/me/space", "bash", "/app/run_job.sh", "spgispeech", "32", "/results/my $(model)"]
    assert Path("spgispeech.log").read_text().splitlines()[-7:-1] == job


def test_a_folder_without_runs_is_refused(draftbench):
    assert "has no stored runs" in draftbench("submit", "nowhere").err
