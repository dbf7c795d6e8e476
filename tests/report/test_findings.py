import pytest

from bench.cli import run
from bench.report.contents import read_contents
from bench.report.figures import gallery
from tests.report.stored_runs import store_run


def statements(folder):
    return {statement.topic: statement for statement in read_contents(folder).statements}


@pytest.mark.parametrize(("wrong", "verdict", "certain"), [(35, "is statistically", True), (6, "be chance", False)])
def test_the_most_accurate_is_held_against_the_best_other_model(tmp_path, wrong, verdict, certain):
    rival = store_run(tmp_path, model="acme/b", wrong=wrong)
    best = store_run(tmp_path, model="acme/a")
    store_run(tmp_path, "lossless", model="acme/a")
    found = statements(tmp_path)["accuracy"]
    assert found.text.startswith("“a, AR”, with WER 0.83%, tied with 1 other. Its lead of")
    assert verdict in found.text
    assert (found.runs, found.certain) == ((best.name, rival.name), certain)


@pytest.mark.parametrize(
    ("options", "opening", "certain"),
    [
        ({"rtfx": 200}, "It won", True),
        ({"rtfx": 200, "wrong": 35}, "It is faster, but less accurate", True),
        ({"rtfx": 50}, "It lost", True),
        ({"rtfx": 110}, "No clear winner", False),
        ({"rtfx": 110, "wrong": 35}, "It is less accurate, and not clearly faster", False),
        ({"rtfx": 110, "spread": (0.99, 1, 1.01)}, "It won", True),
        ({"rtfx": 200, "contended": True}, "These times cannot tell", False),
    ],
)
def test_whether_speculation_won(tmp_path, options, opening, certain):
    store_run(tmp_path, spread=(0.99, 1, 1.01))
    store_run(tmp_path, "speculative", **options)
    found = statements(tmp_path)["speculation"]
    assert found.text.startswith(opening)
    assert found.certain == certain


def test_speculation_must_beat_the_fastest_ar_run_and_not_only_its_own(tmp_path):
    store_run(tmp_path, rtfx=20, config={"batch_size": 1})
    store_run(tmp_path, "speculative", rtfx=60, config={"batch_size": 1})
    store_run(tmp_path, rtfx=120, config={"batch_size": 32})
    assert "It lost: “Speculative 0.7/0.2, batch 1” runs at 0.50 times" in statements(tmp_path)["speculation"].text


def test_a_setting_that_changes_nothing_does_not_hide_the_cheapest_real_gain(tmp_path):
    store_run(tmp_path)
    for gate, wrong, rtfx in ((0.1, 5, 101), (1, 35, 200), (3, 55, 400)):
        store_run(tmp_path, "speculative", wrong=wrong, rtfx=rtfx, decoding={"ctc_threshold": gate})
    assert statements(tmp_path)["speculation"].text.startswith("It is faster, but less accurate: “Speculative 1/0.2”")


def test_speed_is_never_held_against_other_hardware_and_one_run_has_no_findings(tmp_path):
    store_run(tmp_path)
    assert statements(tmp_path) == {}
    store_run(tmp_path, rtfx=5000, signature={"hardware": "H100"})
    assert [found.text for found in statements(tmp_path).values()] == ["All 2 systems have the same WER 0.83%."]


def test_a_mean_stands_for_its_sets_unless_one_has_more_systems(tmp_path):
    for dataset in ("clean", "noisy"):
        for model, wrong in (("acme/a", 5), ("acme/b", 28)):
            store_run(tmp_path, model=model, dataset=dataset, wrong=wrong)
    store_run(tmp_path, model="acme/c", dataset="noisy", wrong=1)
    store_run(tmp_path, model="granite-mini", wrong=0)
    store_run(tmp_path, "ctc", model="granite-mini")
    found = {one.scope: one for one in read_contents(tmp_path).statements if one.topic == "accuracy"}
    assert {scope: one.text[:7] for scope, one in found.items()} == {
        "Mean of corpus clean test and corpus noisy test": "“a, AR”",
        "corpus noisy test": "“c, AR”",
        "corpus clean test, by the miniature": "“AR”, w",
    }
    assert next(iter(found.values())).certain


def test_findings_come_first_and_only_narrows_every_file(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(gallery, "charts", lambda *_: [])
    for model, wrong in (("acme/a", 5), ("acme/b", 35), ("acme/unwanted", 0)):
        store_run(tmp_path, model=model, wrong=wrong)
    assert run(["report", str(tmp_path), "--only", "model=a,b", "--baseline", "b"]) == 0
    printed = capsys.readouterr().out
    assert printed.lstrip().startswith("Findings: corpus clean test\n- Most accurate: “a, AR”")
    assert "[zebra -> " in printed
    texts = [path.read_text() for path in (tmp_path / "report").iterdir() if path.is_file()]
    assert not any("unwanted" in text for text in (printed, *texts))
