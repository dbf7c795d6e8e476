import json
from dataclasses import replace

import pytest

from bench.cli import run
from bench.store.manifests import read_manifest, write_manifest
from tests.report.stored_runs import make_rows, store_failure, store_run

NEW_CODE = {"code": "0.2+b"}


@pytest.fixture
def old(tmp_path):
    return tmp_path / "old"


@pytest.fixture
def new(tmp_path):
    return tmp_path / "new"


@pytest.fixture
def compare(capsys):
    def as_json(*arguments):
        status = run(["compare", *map(str, arguments), "--json"])
        found = json.loads(capsys.readouterr().out)
        assert found["exit_status"] == status
        return status, found

    return as_json


@pytest.mark.parametrize(
    ("change", "flags", "status"),
    [
        ({}, [], 0),
        ({"wrong": 6}, [], 0),
        ({"wrong": 6}, ["--strict"], 1),
        ({}, ["--strict", "--wer-tolerance", "0"], 0),
        ({"wrong": 0, "rtfx": 900}, [], 0),
        ({"wrong": 30}, [], 1),
        ({"wrong": 30}, ["--wer-tolerance", "5"], 0),
        ({"wrong": 30, "signature": {"hardware": "H100"}}, ["--wer-only"], 1),
        ({"rtfx": 85}, [], 0),
        ({"rtfx": 60}, [], 1),
        ({"rtfx": 60}, ["--rtfx-tolerance", "50%"], 0),
        ({"rtfx": 60}, ["--wer-only"], 0),
        ({"rtfx": 10, "signature": {"hardware": "Slow CPU"}}, [], 0),
        ({"signature": {"scoring": "2026-03"}}, [], 2),
        ({"signature": {"scoring": "2026-03"}}, ["--scoring", "2026-08"], 0),
        ({"signature": {"language": "de"}}, ["--scoring", "2026-08"], 2),
        ({"rows": make_rows()[::-1]}, [], 0),
        ({"rows": make_rows(count=59)}, [], 2),
        ({"rows": make_rows() + make_rows(count=1)}, [], 2),
        ({"rows": make_rows(seed=1)}, [], 2),
    ],
)
def test_exit_status(old, new, compare, change, flags, status):
    for folder, options in ((old, {}), (new, change)):
        store_run(folder, "ctc")
        store_run(folder, **options)
    assert compare(old, new, *flags)[0] == status


@pytest.mark.parametrize(
    ("rows", "harm"),
    [
        (make_rows(60, 400), lambda text: text.rpartition(" ")[0]),
        ([replace(row, text=row.text * 20, pred_text=row.pred_text * 20) for row in make_rows(5, 6)], lambda _: ""),
    ],
    ids=["a word from each row", "a whole recording"],
)
def test_harm_to_one_speaker_is_a_regression(old, new, compare, rows, harm):
    harmed = [replace(row, pred_text=harm(row.pred_text)) if row.speaker == "s0" else row for row in rows]
    status, found = compare(store_run(old, rows=rows), store_run(new, rows=harmed))
    assert status == 1 and found["pairs"][0]["wer"]["test"]["p_value"] > 0.05


@pytest.mark.parametrize(("spread", "status"), [((0.99, 1, 1.01), 1), ((0.85, 1, 1.15), 0)])
def test_a_slowdown_is_judged_against_the_measured_spread(old, new, compare, spread, status):
    assert compare(store_run(old, spread=spread), store_run(new, rtfx=85, spread=spread))[0] == status


def test_changes_and_differences_are_named(old, new, compare):
    before = store_run(old, signature={"libraries": {"torch": "2.11"}})
    after = store_run(
        new, wrong=7, config={"batch_size": 4}, signature={"libraries": {"torch": "2.13"}, "hardware": "H100"}
    )
    (pair,) = compare(before / "run.json", after)[1]["pairs"]
    assert [(one["id"], one["candidate_errors"]) for one in pair["changes"]] == [("clip-5", 1), ("clip-6", 1)]
    assert pair["differences"] == {
        "batch_size": ["auto", 4],
        "hardware": ["Test CPU", "H100"],
        "libraries.torch": ["2.11", "2.13"],
    }
    assert (pair["wer"]["baseline"], pair["wer"]["candidate"], pair["rtfx"]) == (0.83, 1.17, None)
    assert "RTFx is not compared, as the hardware differs." in pair["notes"]


def test_a_missing_run_never_passes_but_a_new_one_does(old, new, compare):
    store_run(old)
    gone = store_run(old, "ctc")
    store_run(new)
    status, found = compare(old, new)
    assert (status, gone.name in found["problems"][0]) == (2, True)
    assert compare(new, old)[0] == 0
    store_run(new, wrong=30, signature=NEW_CODE)
    assert compare(old, new)[0] == 1


def test_a_changed_setting_is_named(old, new, compare):
    for folder, limit in ((old, 200), (new, 40)):
        store_run(folder, "ctc")
        store_run(folder, decoding={"max_new_tokens": limit})
    assert compare(old, new)[1]["problems"][0].endswith("the nearest differs in decoding.max_new_tokens")


def test_the_summary_is_written_even_if_every_job_failed(old, new, tmp_path):
    store_run(old)
    store_failure(new)
    assert run(["compare", str(old), str(new), "--markdown", str(tmp_path / "summary.md")]) == 2
    assert "out of memory" in (tmp_path / "summary.md").read_text()


def test_a_failed_or_unreadable_candidate_never_passes(old, new, compare):
    store_run(old)
    store_run(new)
    record = store_run(new, "ctc") / "run.json"
    record.write_text("")
    assert compare(old, new)[0] == 2
    record.unlink()
    assert compare(old, new)[0] == 0
    store_failure(new)
    assert compare(old, new)[0] == 2


def test_an_older_run_does_not_stand_in_for_the_latest(old, new, compare):
    store_run(old)
    store_run(new)
    store_run(new, rows=make_rows(count=20), subset=True, signature=NEW_CODE)
    status, found = compare(old, new)
    assert status == 2
    assert "only in the baseline: clip-20" in found["pairs"][0]["problem"]


def test_a_reference_beside_the_runs_pairs_across_machines_and_a_new_model_name(tmp_path, compare):
    elsewhere = {"model": "acme/v2", "signature": NEW_CODE | {"hardware": "H100", "dtype": "bfloat16"}}
    for method, wrong in (("ar", 5), ("ctc", 30)):
        store_run(tmp_path / "reference", method, wrong=wrong, config={"device": "cpu"})
        store_run(tmp_path, method, wrong=wrong, config={"device": "cuda"}, **elsewhere)
    status, found = compare(tmp_path / "reference", tmp_path, "--wer-only")
    assert status == 0
    assert [pair["differences"]["model"] for pair in found["pairs"]] == [["acme/asr", "acme/v2"]] * 2


def test_edited_text_is_scored_again(old, new, compare):
    (manifest,) = store_run(new).glob("*.jsonl")
    write_manifest(manifest, [replace(row, pred_text="") for row in read_manifest(manifest)])
    status, found = compare(store_run(old), manifest)
    assert (status, found["pairs"][0]["wer"]["candidate"]) == (1, 100)


def test_folders_of_bare_manifests(old, new, compare):
    def write(folder, dataset, wrong=5, time_s=1.0):
        rows = [replace(row, time=time_s, speaker=None) for row in make_rows(wrong)]
        write_manifest(folder / f"MODEL_m_DATASET_{dataset}.jsonl", rows)

    for folder, dataset in ((old, "a"), (old, "b"), (new, "a")):
        write(folder, dataset)
    assert compare(old, new)[0] == 2
    for change, status in (({}, 0), ({"wrong": 30}, 1), ({"time_s": 2.0}, 1), ({"time_s": None}, 0)):
        write(new, "b", **change)
        assert compare(old, new)[0] == status


def test_chunks_are_compared_as_sessions(old, new, compare):
    def chunks(*heard):
        call = {"parent_id": "call", "text": "red green blue"}
        return [replace(row, chunk_index=at, pred_text=heard[at], **call) for at, row in enumerate(make_rows(count=2))]

    found = compare(store_run(old, rows=chunks("red", "green blue")), store_run(new, rows=chunks("red green", "blue")))[
        1
    ]
    assert (found["pairs"][0]["wer"]["candidate"], found["pairs"][0]["changes"]) == (0, [])


def test_terminal_and_markdown(old, new, tmp_path, capsys):
    rows = make_rows(), make_rows(30)
    rows[0][10].audio_filepath = rows[1][10].audio_filepath = "a|<b>[red]"
    folders = [str(store_run(folder, rows=own)) for folder, own in zip((old, new), rows, strict=True)]
    assert run(["compare", *folders, "--markdown", str(tmp_path / "pr.md")]) == 1
    printed, markdown = capsys.readouterr().out, (tmp_path / "pr.md").read_text()
    assert "a|<b>[red]" in printed
    assert printed.endswith("Regression (1 regressed)\n")
    assert markdown.startswith("## draftbench: Regression")
    assert all(part in markdown for part in (r"a\|\<b\>\[red\]", "| 0.83 | 5.00 |", r"-\> zebra\]"))


def test_an_unfinished_run_or_a_missing_path_is_refused(old, new, capsys):
    store_run(old)
    assert run(["compare", str(old), str(new)]) == 2
    (store_run(new) / "run.json").unlink()
    assert run(["compare", str(old), str(new)]) == 2
    first, second = capsys.readouterr().err.splitlines()
    assert "does not exist" in first
    assert "no finished run" in second


@pytest.mark.parametrize("flags", [["--wer-tolerance", "nan"], ["--rtfx-tolerance", "100"], ["--json", "a.jsonl"]])
def test_options_that_would_hide_or_destroy_a_result_are_refused(flags):
    with pytest.raises(SystemExit, match="2"):
        run(["compare", "old", "new", *flags])
