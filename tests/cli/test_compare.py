import json
from dataclasses import replace

import pytest

from bench.cli import run
from bench.records import Row
from bench.store.manifests import read_manifest, write_manifest
from tests.report.stored_runs import ask, drafted, make_rows, store_failure, store_run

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
        ({"signature": {"scoring": "2026-03"}}, [], 0),
        ({"signature": {"scoring": "2026-03"}}, ["--scoring", "2026-08"], 0),
        ({"signature": {"language": "de"}}, ["--scoring", "2026-08"], 2),
        ({"signature": {"language": "de"}}, ["--language", "de"], 0),
        ({"rtfx": 10, "contended": True}, [], 0),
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


def test_the_last_run_asked_for_is_judged(old, new, compare):
    store_run(old)
    bad = store_run(new, wrong=40, signature={"model_revision": "bad"})
    store_run(new)
    assert compare(old, new)[0] == 0
    ask(bad)
    assert compare(old, new)[0] == 1


def test_good_weights_in_another_dtype_do_not_stand_in_for_the_latest(old, new, compare):
    store_run(old)
    store_run(new)
    store_run(new, wrong=40, signature={"model_revision": "bad", "dtype": "bfloat16"})
    assert compare(old, new)[0] == 1


def test_files_of_one_name_with_other_audio_are_two_data_sets(old, new, tmp_path, compare):
    def store(folder, audio, wrong, **signature):
        signature |= {"dataset": "test", "data_revision": audio}
        store_run(folder, wrong=wrong, path=f"{audio}/test.csv", signature=signature)

    store(old, "noisy", 40)
    store(new, "clean", 5)
    assert compare(old, new)[0] == 2
    store(old, "clean", 5)
    status, found = compare(old, new)
    assert (status, len(found["pairs"])) == (2, 1)
    assert "no run on noisy/test.csv" in found["problems"][0]
    store(new, "noisy", 40)
    for audio, wrong in (("clean", 5), ("noisy", 40)):
        store(tmp_path / "gpu", audio, wrong, dtype="bfloat16")
    for candidate in (new, tmp_path / "gpu"):
        status, found = compare(old, candidate)
        assert (status, [pair["changes"] for pair in found["pairs"]]) == (0, [[], []])


def test_data_in_the_same_place_pairs_across_its_revisions(old, new, compare):
    for method in ("ar", "ctc"):
        store_run(old, method)
        store_run(new, method, signature={"data_revision": "d2"})
    status, found = compare(old, new)
    assert (status, len(found["pairs"])) == (0, 2)
    assert "the audio may differ" in found["pairs"][0]["notes"][0]


def test_runs_pair_by_their_drafter_across_its_revisions(old, new, compare):
    for folder, revision, wrong in ((old, "w1", 5), (new, "w2", 40)):
        store_run(folder, "speculative", wrong=wrong, **drafted(revision=revision))
        store_run(folder, "speculative")
    found = compare(old, new)[1]
    assert [(pair["verdict"], "drafter" in pair["name"]) for pair in found["pairs"]] == [
        ("regressed", True),
        ("fine", False),
    ]


def test_runs_under_two_row_filters_are_compared_on_what_the_named_version_keeps(old, new, compare):
    filler = Row("filler", 1.0, None, "Huh?", "what")
    store_run(old, rows=[*make_rows(), filler], signature={"scoring": "2026-03"})
    store_run(new)
    assert compare(old, new, "--scoring", "2026-08")[0] == 0


def calls(count, words_each):
    """Long rows in which every tenth word is wrong."""
    said = " ".join(row.text for row in make_rows(count=words_each // 10))
    heard = " ".join(row.pred_text for row in make_rows(words_each, count=words_each // 10))
    return [Row(f"call-{at}", 60.0, None, said, heard) for at in range(count)]


@pytest.mark.parametrize(
    ("rows", "harmed", "harm"),
    [
        (calls(3, 600), 1, lambda words: words[:-30]),
        (calls(3, 600), 1, lambda words: words[:100] + words[100:104] * 6 + words[104:]),
        (calls(3, 600), 1, lambda words: words[:100] + ["zebra"] * 20 + words[120:]),
        (make_rows(0, count=50), 2, lambda _: []),
        ([Row("only", 1.0, None, "hello there", "hello there")], 1, lambda _: []),
    ],
    ids=["the end of a call", "a loop", "a garbled passage", "two rows", "the only row"],
)
def test_lost_or_looping_text_is_a_regression_and_its_return_an_improvement(old, new, compare, rows, harmed, harm):
    after = [replace(row, pred_text=" ".join(harm(row.pred_text.split()))) for row in rows[:harmed]] + rows[harmed:]
    store_run(old, rows=rows)
    store_run(new, rows=after)
    status, found = compare(old, new)
    assert (status, found["pairs"][0]["wer"]["reason"]) == (1, "lost text")
    status, found = compare(new, old)
    assert (status, found["verdict"], found["pairs"][0]["verdict"]) == (0, "fine", "improved")


def test_systems_that_lose_about_as_much_in_different_places_pass(old, new, compare):
    def emptied(positions):
        return [replace(row, pred_text="") if at in positions else row for at, row in enumerate(make_rows(0))]

    assert compare(store_run(old, rows=emptied({1, 2})), store_run(new, rows=emptied({3, 4, 5})))[0] == 0


def test_a_gain_is_called_one_and_the_false_alarm_rate_is_stated(old, new, capsys):
    assert run(["compare", str(store_run(old, wrong=40)), str(store_run(new))]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "<.001 improved" in text
    assert "equally good systems fail at most 6 times in 100" in text
    assert text.endswith("No regression (1 improved)")


def with_metrics(folder, **metrics):
    rows = calls(4, 30)
    for name, values in metrics.items():
        rows = [replace(row, **{name: value}) for row, value in zip(rows, values, strict=True)]
    return store_run(folder, rows=rows, **{name: sum(values) / 4 for name, values in metrics.items()})


@pytest.mark.parametrize(
    ("before", "after", "flags", "worse"),
    [
        (
            {"wder": [20, 30, 10, 32], "cpwer": [30, 50, 20, 48]},
            {"wder": [45, 25, 30, 32], "cpwer": [90, 45, 65, 48]},
            [],
            ["cpwer"],
        ),
        ({"wder": [20, 30, 10, 32]}, {"wder": [24, 30, 10, 32]}, [], []),
        ({"wder": [20, 30, 10, 32]}, {"wder": [24, 30, 10, 32]}, ["--strict"], ["wder"]),
        ({"aas_ms": [40, 50, 30, 45]}, {"aas_ms": [300, 50, 90, 45]}, [], ["aas_ms"]),
        ({"aas_ms": [40, 50, 30, 45]}, {"aas_ms": [41, 50, 31, 45]}, ["--strict"], []),
    ],
)
def test_every_metric_of_the_task_is_judged(old, new, compare, before, after, flags, worse):
    status, found = compare(with_metrics(old, **before), with_metrics(new, **after), *flags)
    (pair,) = found["pairs"]
    assert ([name for name in before if pair[name]["regressed"]], status) == (worse, int(bool(worse)))
    assert [pair[name]["candidate"] for name in after] == [sum(values) / 4 for values in after.values()]


def test_a_metric_that_the_candidate_lacks_never_passes(old, new, compare):
    assert compare(with_metrics(old, wder=[1, 2, 3, 4]), with_metrics(new))[0] == 2


def test_accents_count_once_the_language_is_named(old, new, compare):
    said = "a avó não está em casa"
    for folder, heard in ((old, said), (new, "a avo nao esta em casa")):
        write_manifest(folder / "mine.jsonl", [Row(f"clip-{at}", None, None, said, heard) for at in range(10)])
    status, found = compare(old, new)
    assert status == 2
    assert "--language CODE" in found["pairs"][0]["problem"]
    status, found = compare(old, new, "--language", "pt")
    assert (status, found["pairs"][0]["wer"]["candidate"]) == (1, 50)
    assert run(["compare", str(old), str(new), "--language", "Portuguese"]) == 2


@pytest.mark.slow
def test_a_real_run_in_bfloat16_passes_against_its_float32_twin(draftbench, monkeypatch):
    monkeypatch.setattr("bench.report.build.build_report", lambda *_: None)
    for dtype in ("float32", "bfloat16"):
        settings = "model=granite-mini", "dataset=demo_noisy", "decoding=ar", "device=cpu", "max_eval_samples=4"
        assert draftbench(*settings, f"dtype={dtype}", f"results_dir={dtype}").status == 0
    result = draftbench("compare", "float32", "bfloat16", "--wer-only", "--json")
    assert result.status == 0
    assert json.loads(result.out)["pairs"][0]["differences"]["dtype"] == ["float32", "bfloat16"]
