import json
import subprocess
import sys

import pytest

from bench.cli import run
from bench.records import Row
from bench.store.manifests import manifest_name, write_manifest
from tests.report.stored_runs import small_sets_as_whole, store_run

HUB = "hf-audio-open-asr-leaderboard_"
CLEAN = HUB + "librispeech_test.clean"
AUGUST = [
    HUB + "ami_cleaned_test",
    "ArtificialAnalysis-Earnings22-Cleaned-AA-chunked_earnings22_cleaned_aa_chunked_test",
    HUB + "gigaspeech_cleaned_test",
    CLEAN,
    HUB + "librispeech_test.other",
    HUB + "spgispeech_test",
    HUB + "voxpopuli_cleaned_aa_test",
]
GRANITE = "ibm-granite/granite-4.0-1b-speech"


def row(heard="the cat sat down", said="the cat sat down", duration=10.0, time=1.0, name="a", **extras):
    return Row(name, duration, time, said, heard, **extras)


def manifest(folder, rows, model=GRANITE, label=CLEAN):
    path = folder / manifest_name(model, label)
    write_manifest(path, rows)
    return path


def stored_run(folder, rows, label=CLEAN, scoring="2026-08", language="en", **changes):
    signature = {"dataset": label, "scoring": scoring, "language": language} | changes.pop("signature", {})
    return store_run(folder, rows=rows, model="my-org/my-model", signature=signature, rtfx=15, **changes)


@pytest.fixture
def score(capsys):
    def call(*arguments, status=0):
        assert run(["score", *map(str, arguments)]) == status
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in arguments else out, err

    return call


def test_json(tmp_path, score):
    path = manifest(
        tmp_path / "a [b]", [row("the cats at down", "The cat sat down."), row("thecat sat down", name="b")]
    )
    (found,), err = score(tmp_path, path, "--json", "--plain", "--cer")
    expected = {"model": GRANITE, "dataset": CLEAN, "wer": 25, "errors": 2, "words": 8, "substitutions": 2}
    expected |= {"insertions": 0, "deletions": 0, "rtfx": 10, "scoring": "2026-11", "plain_wer": 50, "cer": 9.38}
    assert {key: found[key] for key in expected} == expected
    assert err == ""


@small_sets_as_whole()
def test_a_complete_suite_gets_its_mean_and_the_leaderboards_row(tmp_path, score):
    for label in AUGUST:
        manifest(tmp_path, [row("the cat sat", time=4.0) if label == CLEAN else row()], label=label)
    manifest(tmp_path, [row("")], label=HUB + "ami_test")
    out, _ = score(tmp_path, "--scoring", "2026-10")
    assert "August 2026, scored under 2026-10: mean WER 3.57, RTFx 7.00 (published: 5.13, 2026-10-21)" in out
    assert (
        "model,RTFx,License,Size (B),# Languages,Encoder,Decoder,AMI-Cleaned WER,"
        "Earnings22-Cleaned-AA-chunked WER,Gigaspeech-Cleaned WER,LS Clean WER,LS Other WER,SPGISpeech WER,"
        f"Voxpopuli-Cleaned-AA WER\n{GRANITE},7.0,,,,,,0.0,0.0,0.0,25.0,0.0,0.0,0.0\n"
    ) in out
    assert f"Voxpopuli WER\n{GRANITE},100.0,,,\n" in out
    assert "(published" not in score(tmp_path, "--scoring", "2026-03")[0]


def test_an_incomplete_suite_has_no_mean(tmp_path, score):
    for label in AUGUST[1:]:
        manifest(tmp_path, [row()], label=label)
    out, _ = score(tmp_path)
    assert "no mean, as it lacks ami_cleaned\n" in out
    assert "mean WER" not in out


def test_models_with_a_common_prefix_stay_apart(tmp_path, score):
    manifest(tmp_path, [row()], "openai/whisper-large-v3")
    manifest(tmp_path, [row("", time=0.1)], "openai/whisper-large-v3-turbo")
    assert sorted(score(tmp_path, "--csv")[0].splitlines()[1:]) == [
        "openai/whisper-large-v3,10.0,,,,,,,,,0.0,,,",
        "openai/whisper-large-v3-turbo,100.0,,,,,,,,,100.0,,,",
    ]
    assert len(score(tmp_path, "--json", "--model", "openai/whisper-large-v3")[0]) == 1


def test_two_runs_of_one_model_and_set_stay_apart(tmp_path, score):
    manifest(tmp_path / "ctc0.5", [row()])
    manifest(tmp_path / "ctc0.7", [row("")])
    assert [found["wer"] for found in score(tmp_path, "--json")[0]] == [0, 100]
    out, _ = score(tmp_path)
    assert "ctc0.5),10.0,,,,,,,,,0.0" in out
    assert "ctc0.7),10.0,,,,,,,,,100.0" in out


@pytest.mark.parametrize(("last", "has_mean"), [({}, True), ({"subset": True}, False), ({"method": "ctc"}, False)])
def test_stored_runs_form_a_suite_only_if_whole_and_alike(tmp_path, score, last, has_mean):
    for label in AUGUST:
        stored_run(tmp_path, [row()], label, **(last if label == AUGUST[-1] else {}))
    assert ("mean WER 0.00" in score(tmp_path)[0]) == has_mean


def test_neither_of_two_copies_of_a_set_is_chosen_for_the_mean(tmp_path, score):
    for label in AUGUST:
        stored_run(tmp_path, [row()], label)
    stored_run(tmp_path, [row(name="other")], CLEAN)
    assert "no mean, as it has several manifests for librispeech_clean" in score(tmp_path)[0]


def test_a_stored_run_brings_its_own_settings(tmp_path, score):
    folder = stored_run(tmp_path, [row("2 Bären", "zwei bären")], "mine", "2026-03", "de")
    (found,), _ = score(folder / "run.json", "--json")
    keys = ("model", "dataset", "scoring", "language", "wer", "rtfx")
    assert [found[key] for key in keys] == ["my-org/my-model", "mine", "2026-03", "de", 0, 15]


def test_rescoring_applies_the_other_versions_row_filter(tmp_path, score):
    stored_run(tmp_path, [row(), row("what", "Huh?", name="filler")], scoring="2026-03", dropped_rows=3)
    assert score(tmp_path, "--json")[0][0]["wer"] == 20
    (found,), err = score(tmp_path, "--json", "--scoring", "2026-08")
    assert found["wer"] == 0
    assert "left out: filler" in err
    assert "3 rows that 2026-03 drops were never decoded" in err


def test_language_and_version_follow_the_label(tmp_path, score):
    for label in ("hf-audio-open-asr-leaderboard-multilingual-datasets_fleurs_de_test", "mine_en_in_test"):
        manifest(tmp_path, [row()], label=label)
    found = [(one["language"], one["scoring"]) for one in score(tmp_path, "--json")[0]]
    assert found == [("de", "2026-11"), ("en", "2026-11-folded")]


def test_one_bad_file_loses_only_itself(tmp_path, score):
    manifest(tmp_path, [row()])
    (tmp_path / "data.jsonl").write_text('{"text": "unrelated"}\n')
    assert "data.jsonl: skipped" in score(tmp_path)[1]
    assert "'pred_text' is missing" in score(tmp_path / "data.jsonl", status=2)[1]
    (tmp_path / "MODEL_a_DATASET_b.jsonl").write_text('{"text": "a", "pred_text": "a"}\n{"text": "a", "pre')
    found, err = score(tmp_path, "--json", status=1)
    assert len(found) == 1
    assert "MODEL_a_DATASET_b.jsonl, line 2" in err


def test_nothing_to_score(tmp_path, score):
    assert "found no manifest" in score(tmp_path, status=2)[1]
    assert "No such file" in score(tmp_path / "absent.jsonl", status=2)[1]
    assert "unknown scoring version" in score(tmp_path, "--scoring", "2025", status=2)[1]


@pytest.mark.parametrize(
    ("other", "rtfx"),
    [
        (row(duration=0.0), 5),
        (row(duration=None, time=0.0, failure="x"), 10),
        (row(time=0.0), None),
        (row(time=None), None),
    ],
)
def test_rtfx_is_right_or_its_absence_explained(tmp_path, score, other, rtfx):
    (found,), err = score(manifest(tmp_path, [row(name="b"), other]), "--json")
    assert found["rtfx"] == rtfx
    assert ("no RTFx" in err) == (rtfx is None)


def test_references_without_words_give_no_wer(tmp_path, score):
    path = manifest(tmp_path, [row("hello", "")])
    (found,), err = score(path, "--json")
    assert (found["wer"], found["insertions"]) == (None, 1)
    assert "empty references" in err
    assert "inf" not in score(path)[0].replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("one", "label", "note"),
    [
        (row(said="ignore_time_segment_in_scoring"), "x", "marked as not to be scored"),
        (row("", failure="unreadable"), "x", "count as deletions: a"),
        (row(parent_id="call", chunk_index=0, chunk_count=2), "x", "session call has missing chunks"),
        (row(said="नमस्ते"), HUB + "fleurs_hi_test", "combining marks"),
        (row(said="你好"), "x_fleurs_zh_test", "--unit character"),
    ],
)
def test_notes(tmp_path, score, one, label, note):
    assert note in score(manifest(tmp_path, [one] * 3, label=label), "--scoring", "2026-08")[1]


def test_worst_rows_show_normalized_text(tmp_path, score):
    path = manifest(tmp_path, [row(), row("A 9mm bolt", "a 9 mm bolt", name="bolt")])
    out, _ = score(path, "--worst", 5)
    assert "  bolt (1 of 3): a 9 [* -> hmm] bolt\n\n" in out


def test_users_text_stays_text(tmp_path, score):
    path = manifest(tmp_path, [row("\x1bc", name="\x1b[2J")] * 2, model="=cmd,x")
    out, err = score(path, "--worst", 1)
    assert "\x1b" not in out + err
    assert '\n"\'=cmd,x",10.0' in out


def test_no_heavy_library_is_imported(tmp_path):
    code = "import sys; from bench.cli import run; run(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "score", manifest(tmp_path, [row("cat")])]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "kaldialign" in loaded
    assert not {"torch", "transformers", "evaluate", "datasets", "pandas", "hydra"} & set(loaded)


def test_small_copies_have_a_mean_but_no_published_one_beside_it(tmp_path, score):
    for label in AUGUST:
        manifest(tmp_path, [row()], label=label)
    out, _ = score(tmp_path)
    assert "mean WER 0.00, RTFx 10.00 (not the whole sets: " in out
    assert "published" not in out.replace(str(tmp_path), "")


@pytest.mark.parametrize("stored", [False, True])
def test_another_script_is_refused_until_its_language_is_named(tmp_path, score, stored):
    rows = [row("कि काल मिल दान सेर घर", "की कल मेल दिन सिर घर")]
    path = stored_run(tmp_path, rows, "mine", "2026-08-folded") if stored else manifest(tmp_path, rows, label="mine")
    assert "--language CODE" in score(path, status=2)[1]
    wers = [score(path, "--json", "--language", code)[0][0]["wer"] for code in ("hi", "auto", "en")]
    assert wers[0] == wers[1] == 83.33 > wers[2]


def test_a_run_that_insisted_on_english_is_scored_as_english(tmp_path, score):
    stored_run(tmp_path, [row("schone gruße", "Schöne Grüße")], "mine", config={"language_named": True})
    assert score(tmp_path, "--json")[0][0]["wer"] == 0


def test_the_older_formats_text_is_not_normalized_twice(tmp_path, score):
    path = manifest(tmp_path, [row("20", "20 hmm")], label="hf-audio-esb-datasets-test-only-sorted_ami_test")
    (found,), _ = score(path, "--json")
    assert (found["wer"], found["scoring"], found["normalized"]) == (50, "2026-03", True)
    assert "a second time" in score(path, "--scoring", "2026-08")[1]


def test_chunks_that_cannot_be_joined_are_refused(tmp_path, score):
    path = manifest(tmp_path, [row("the cat"), row("sat down", name="b")], label=AUGUST[1])
    assert "no parent_id" in score(path, status=2)[1]


def test_a_runs_manifest_that_lost_rows_is_refused(tmp_path, score):
    (path,) = stored_run(tmp_path, [row(), row("", name="b")]).glob("*.jsonl")
    write_manifest(path, [row()])
    assert "its run wrote 2" in score(tmp_path, status=2)[1]
