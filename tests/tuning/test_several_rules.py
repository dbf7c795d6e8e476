"""Tuning other rules than the paper's, and comparing them."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

from bench.analysis.settings import Setting
from bench.analysis.tunings import read_tunings
from bench.config.tune import TuneConfig
from bench.errors import UserError
from bench.report.figures.canvas import render
from bench.report.figures.rules import rule_charts
from bench.report.figures.style import house_style
from bench.report.names import full_names
from bench.runner import code
from bench.runner.timing import Timer
from bench.store.traces import read_trace
from bench.tuning.grid import axes
from bench.tuning.outcomes import Outcomes
from tests.clips import stored_runs
from tests.decoding import own_rules
from tests.tuning.simulated import SCORER, simulated_share, simulated_trace
from tools import best_rule
from tools.held_out import share_of

SMALL = "model=granite-mini", "dtype=float32", "dataset=demo_noisy", "max_eval_samples=6"
FORMAT_1 = next((Path(__file__).parents[1] / "assets/format-1/traces").glob("*.json"))


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("bench.report.build.build_report", lambda *_, **__: None)


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """The file of the module `my_rules`."""
    monkeypatch.syspath_prepend(tmp_path)
    yield Path(shutil.copy(own_rules.__file__, tmp_path / "my_rules.py"))
    as_in_a_new_process()


def as_in_a_new_process():
    sys.modules.pop("my_rules", None)
    code.source_digest.cache_clear()
    code._parsed.cache_clear()
    code._locate.cache_clear()


@pytest.mark.slow
def test_a_users_rules_are_tuned_confirmed_named_and_pinned(draftbench, mine):
    rules = "decoding.gate=my_rules.CloseCalls", "decoding.verifier=my_rules.WithTheDrafter", "decoding.fallback=resume"
    grid = "tune.confidence_thresholds=[0.6,0.9]", "tune.confirm=2", "tune.min_rtfx=0"
    result = draftbench("tune", *SMALL, *rules, "decoding.gate_options.margin=0.9", *grid)
    assert result.status == 0, result.err  # in float32, a run that differs from the grid is an error
    (best,) = Path("results/tune").glob("*/best.yaml")
    decoding = yaml.safe_load(best.read_text())["decoding"]
    assert decoding["gate_options"] == {"margin": 0.9}
    assert "stored earlier" in draftbench(best, "max_eval_samples=6", "dtype=float32").err

    as_in_a_new_process()
    runs = sorted((run for run, _ in stored_runs()), key=lambda run: run.config["decoding"]["method"])
    assert runs[-1].signature.gate == f"my_rules.CloseCalls(margin=0.9)@{decoding['gate_revision']}"
    ar, *_, speculative = map(Setting.of, runs)
    assert speculative.mismatches_with_ar(ar) == []
    other = speculative.with_value("decoding.gate_options.margin", 0.1)
    assert full_names([speculative, other])[1].endswith("margin=0.1")
    assert read_tunings(Path("results/tune"))[1] == [] and "my_rules" not in sys.modules

    mine.write_text(mine.read_text().replace(".std()", ".var()"))
    assert "has changed since" in draftbench(best).err
    unpinned = "decoding.gate_revision=null", "decoding.verifier_revision=null"
    assert draftbench(best, "max_eval_samples=6", "dtype=float32", *unpinned).status == 0
    assert len({run.decode for run, _ in stored_runs()}) == len(runs) + 1


@pytest.mark.slow
def test_one_trace_serves_every_rule_the_figure_and_the_tool(draftbench, monkeypatch, capsys):
    rules = "decoding.gate=expected_errors", "decoding.verifier=relative_probability"
    assert draftbench("tune", *SMALL, *rules, "tune.confirm=2", "tune.min_rtfx=0").status == 0
    monkeypatch.setattr(Timer, "decode", None)
    swept = "decoding.gate=word_entropy", "decoding.gate_options.renyi=false,true"
    assert draftbench("tune", "-m", *SMALL, *swept, "tune.confirm=0").status == 0
    (path,) = Path("results/traces").glob("*.json")

    path = path.rename("trace.json")
    stored = json.loads(path.read_text())
    stored["signature"]["code"] = "earlier"
    path.write_text(json.dumps(stored))
    assert "Other code" in draftbench("tune", *SMALL, f"tune.trace={path}", "tune.confirm=0").out
    refused = draftbench("tune", *SMALL, f"tune.trace={path}", "decoding.num_beams=2")
    assert "has decoding.num_beams 1, where this tuning has 2" in refused.err

    (chart,) = rule_charts(read_tunings(Path("results/tune"))[0])
    assert chart.data.system.unique().tolist() == [
        "expected_errors(per_word=False) + relative_probability",
        "word_entropy(blanks=False, renyi=False) + min_probability",
        "word_entropy(blanks=False, renyi=True) + min_probability",
    ]
    with house_style():
        assert [len(axes.lines) for axes in render(chart, 6.9).axes] == [4, 4]  # and AR's level

    best_rule.main([str(path), "--gates", "mean_entropy,blanks=true", "--verifiers", "min_probability", "--splits=2"])
    assert "The best other pair on the mean is mean_entropy(blanks=" in capsys.readouterr().out


def test_the_default_grid_follows_the_scale_of_the_scores():
    outcomes = simulated_share(0, 200).outcomes
    outcomes.decoding = replace(outcomes.decoding, gate="other", verifier="other")
    outcomes.gate_scores = outcomes.gate_scores * 1000
    outcomes.verifier_scores = 1 - outcomes.verifier_scores / 1000
    gates, verifiers = axes([outcomes], TuneConfig())
    assert len(gates) == len(verifiers) == 17
    assert outcomes.gated(gates[-1]).all() and not outcomes.gated(gates[0]).any()


@pytest.mark.parametrize("rule", [{"gate": "mean_entropy"}, {"verifier": "mean_log_probability"}])
def test_a_trace_of_format_1_serves_only_the_papers_rules(rule):
    trace = read_trace(FORMAT_1)
    outcomes = share_of(trace, SCORER).outcomes
    stored = json.loads(FORMAT_1.read_text())["clips"]
    lowest = [min(low for place, low in clip["lows"] if place < clip["tokens"]) for clip in stored if clip["tokens"]]
    assert outcomes.verifier_scores[~np.isnan(outcomes.verifier_scores)].tolist() == lowest
    with pytest.raises(UserError, match="reads"):
        Outcomes(trace, replace(outcomes.decoding, **rule), SCORER)


def verdict_on(scores_of):
    """The tool's, on a gate with these scores."""
    trace = simulated_trace(0, 400, speakers=40, harm=4)
    paper, other = (share_of(trace, SCORER, drafter=True) for _ in range(2))
    other.outcomes.gate_scores = scores_of(other.outcomes)
    masks = best_rule.halves(paper, splits=5)
    found = {
        name: best_rule.held_out(best_rule.Cells.of(share), masks, [1.5, 2.5])
        for name, share in {"paper": paper, "other": other}.items()
    }
    assert (masks[:, 1].sum(0) == 5).all() and not (masks[:, 0] & masks[:, 1]).any()
    return best_rule.report(paper, found, [1.5, 2.5])[-1]


def test_the_tool_tells_a_better_gate_from_one_that_is_no_better():
    assert "It beats" in verdict_on(lambda outcomes: outcomes.added_errors.clip(min=0) + outcomes.gate_scores / 100)
    assert "is not shown to beat" in verdict_on(lambda outcomes: outcomes.gate_scores[::-1])
