"""Gates, verifiers, and the evidence that they read."""

import json
import math
from itertools import groupby

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.config.run import DecodingConfig
from bench.decoding.acceptance import Acceptance
from bench.decoding.builtin_rules import _spells_the_same
from bench.decoding.ctc import Alphabet, best_path, frames_of
from bench.decoding.rules import verified_tokens
from bench.decoding.verifiers import FoldedProbability
from bench.errors import UserError
from bench.evidence import Draft, Frames, Tokens, word_starts
from bench.runtime.clock import Clock
from bench.systems.base import Drafter
from tests.models import Loaded

OWN = "tests.decoding.own_rules"
SPECULATIVE = "decoding=speculative decoding.max_new_tokens=4"
ALPHABET = Alphabet(size=4, blank=0, piece="- ab".__getitem__)
SURE_A, SURE_BLANK, SURE_SPACE = [0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0]


def drafted(*probabilities):
    columns = [column.numpy() for column in best_path([torch.tensor(probabilities).float().log()], detailed=True)]
    (frames,) = frames_of(columns, np.array([len(probabilities)]), ALPHABET)
    return Draft("text", float(frames.entropy.max()), frames)


def gate(name, draft, **options):
    return Acceptance(DecodingConfig(gate=name, gate_options=options)).gate_score(draft)


def verifier(name, probability, best):
    tokens = Tokens([" a"] * len(best), np.array(probability), np.array(best), np.zeros(len(best)))
    return Acceptance(DecodingConfig(verifier=name)).verifier_scores(Draft("a", 0), tokens)


def test_each_gate_gives_what_its_definition_says():
    draft = drafted([0.7, 0, 0.1, 0.2], SURE_A, SURE_SPACE, [0, 0, 0.25, 0.75], SURE_BLANK, SURE_A)
    blank = -(0.7 * math.log(0.7) + 0.1 * math.log(0.1) + 0.2 * math.log(0.2)) / math.log(4)
    letter = -(0.25 * math.log(0.25) + 0.75 * math.log(0.75)) / math.log(4)
    renyi = 1.5 * math.log(0.25 ** (1 / 3) + 0.75 ** (1 / 3)) / math.log(4)
    assert draft.frames.word_starts.tolist() == [1, 3]
    assert gate("peak_entropy", draft) == pytest.approx(blank * math.log(4))
    assert gate("mean_entropy", draft) == pytest.approx(letter / 4)
    assert gate("mean_entropy", draft, blanks=True) == pytest.approx((blank + letter) / 6)
    assert gate("word_entropy", draft) == pytest.approx(letter / 2)
    assert gate("word_entropy", draft, renyi=True) == pytest.approx(renyi / 2)
    assert gate("expected_errors", draft) == pytest.approx(0.3 + 0.25)
    assert gate("expected_errors", draft, per_word=True) == pytest.approx(0.55 / 2)


def test_doubt_of_when_a_letter_starts_is_no_expected_error():
    assert gate("expected_errors", drafted([0.6, 0, 0.4, 0], SURE_A)) == pytest.approx(0, abs=1e-6)


@settings(derandomize=True)
@given(st.lists(st.permutations(range(3)), min_size=1, max_size=6))
def test_a_runner_up_is_harmless_exactly_if_the_text_stays(ranks):
    def text(path):
        return [label for label, _ in groupby(path) if label]

    path, runners_up, _ = map(list, zip(*ranks, strict=True))
    frames = Frames(np.array(path), None, np.array(runners_up), None, None, None, None, blank=0, vocabulary_size=3)
    wanted = [text([*path[:at], other, *path[at + 1 :]]) == text(path) for at, other in enumerate(runners_up)]
    assert _spells_the_same(frames).tolist() == wanted


def test_a_draft_without_words_has_no_score():
    assert gate("word_entropy", drafted(SURE_BLANK, SURE_SPACE)) is None


def test_each_verifier_gives_what_its_definition_says():
    probability, best = [0.9, 0.1, 0.3], [0.9000001, 0.2, 0.3]
    assert verifier("min_probability", probability, best)[1] == 0.1
    assert verifier("mean_log_probability", probability, best)[1] == pytest.approx(0.3)
    assert verifier("mean_log_probability", [0.0], [1.0])[1] == 0
    of_tokens, of_draft = verifier("relative_probability", probability, best)
    assert (of_tokens.tolist(), of_draft) == ([1, 0.5, 1], 0.5)


def test_a_search_resumes_before_the_first_failing_token_or_else_restarts():
    assert verified_tokens(np.array([0.9, 0.9, 0.1, 0.0]), 0.5) == 2
    assert verified_tokens(np.array([0.9, 0.9]), 0.5) == 0


def test_words_start_after_a_space_and_at_each_wide_character():
    assert word_starts(["a", "b", " ", "", " ", "c", " d", "e", "日", "本", " "]).tolist() == [0, 5, 6, 8, 9]


def test_evidence_is_stored_bit_for_bit_and_pieces_join():
    frames = drafted([0.7, 0, 0.1, 0.2], SURE_A, SURE_SPACE, SURE_A).frames
    again = Frames.unpacked(json.loads(json.dumps(frames.packed())))
    assert all(np.array_equal(value, getattr(again, key)) for key, value in vars(frames).items())
    assert Frames.joined([frames, again]).word_starts.tolist() == [1, 3, 5, 7]
    with pytest.raises(ValueError, match="damaged"):
        Frames.unpacked(frames.packed() | {"label": {"kind": "<i4", "data": "AAAA"}})


def test_with_a_separate_drafter_the_best_token_is_the_best_group(monkeypatch):
    monkeypatch.setattr("bench.decoding.verifiers.spelling_groups", lambda _: torch.tensor([0, 1, 1, -1]))
    logits = torch.tensor([[0.2, 0.15, 0.15, 0.5]]).log().expand(3, -1)
    probability, best, _ = FoldedProbability(None).details(logits, torch.tensor([0, 2, 3])).T.tolist()
    assert (probability, best) == (pytest.approx([0.4, 0.6, 1]), pytest.approx([0.6, 0.6, 1]))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("gate=entropy", "not one of peak_entropy, mean_entropy"),
        ("gate=no_such_module.Gate", "is its folder on PYTHONPATH"),
        ("gate=pathlib.Path", "not a subclass of bench.decoding.rules.GateRule"),
        (f"verifier={OWN}.Negative", "not a subclass of bench.decoding.rules.VerifierRule"),
        ("gate_options.renyi=true", "has no decoding.gate_options.renyi; it has no options"),
        ("gate=word_entropy decoding.gate_options.renyi=much", "decoding.gate_options.renyi: Value 'much'"),
        (f"gate={OWN}.CloseCalls decoding.gate_options.margin=inf", "must be finite"),
        (f"gate={OWN}.CloseCalls decoding.gate_revision=other", "has changed since"),
        (f"gate={OWN}.Negative", "gave -1, but a gate's score is from 0"),
        (f"gate={OWN}.Broken", r"ValueError: .*read-only \(.*own_rules.py, line \d+\)"),
        (f"verifier={OWN}.OneScore", "must return a pair"),
        (f"verifier={OWN}.Logarithms", "scores are from 0 to 1"),
    ],
)
def test_a_mistake_in_a_rule_is_named(mini, speech, asked, message):
    with pytest.raises(UserError, match=message):
        mini.decode([speech[0][:24_000]], f"{SPECULATIVE} decoding.ctc_threshold=-1 decoding.{asked}")


def test_a_method_without_thresholds_ignores_the_rules(mini):
    asked = "decoding=ar decoding.gate=no_such_module.Gate decoding.gate_options.a=1"
    assert mini.model(asked).config == mini.model("decoding=ar").config


@pytest.mark.slow
@pytest.mark.parametrize("head", ["char", "bpe"])
def test_rules_work_with_either_head_on_either_engine(mini, speech, head):
    rules = f"decoding.gate=expected_errors decoding.verifier={OWN}.WithTheDrafter decoding.ctc_threshold=-1"
    asked = f"{SPECULATIVE} {rules} decoding.draft={head} decoding.confidence_threshold=0 batch_size=1"
    (packed,), (stock,) = (mini.decode(speech[:1], f"{asked} engine={engine}") for engine in ("packed", "transformers"))
    assert (packed.route, packed.frames, packed.tokens) == ("verify", None, None)
    if head == "char":  # the leaderboard's script pools for the other head by other weights
        assert (stock.entropy, stock.confidence) == pytest.approx((packed.entropy, packed.confidence), abs=1e-3)
    assert stock.route == "verify" and 0 < stock.confidence <= 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["granite", "wav2vec2", "parakeet-tdt"])
def test_every_kind_of_drafter_gives_its_frames(mini, tiny, drafter, device, speech, name):
    folder = tiny(name) if "tdt" in name else drafter.partition("=")[2]
    model = mini if name == "granite" else Loaded(folder, device)
    method = "decoding=ar" if "tdt" in name else "decoding=ctc"
    config = model.config(method)
    waves = [speech[0][:16_000], speech[1][:9_000]]
    plain = model.texts(waves, method)
    main = config.with_decoding(gate="word_entropy")
    drafting = Drafter(model.system, config, ())
    drafting.prepare(waves, main)
    drafts = drafting.draft(waves, main, Clock(model.system.device))
    assert [draft.text for draft in drafts] == plain
    for draft in drafts:
        assert draft.frames.entropy.max() == draft.entropy
        assert len(draft.frames.word_starts) == len(draft.text.split())
        assert 0 <= gate("word_entropy", draft) <= 1 and gate("expected_errors", draft) >= 0


@pytest.mark.slow
def test_a_transducers_graphs_give_the_same_steps(tiny, speech, monkeypatch):
    from tests.engine.test_without_a_gpu import replaying_on_a_cpu

    monkeypatch.setattr("bench.engine.graphs.capturing", replaying_on_a_cpu)
    monkeypatch.setattr("bench.decoding.transducer.GRAPH_CLIPS", (3,))
    model = Loaded(tiny("parakeet-tdt"), torch.device("cpu"))
    config = model.config("").with_decoding(gate="word_entropy")
    waves = [speech[0][:16_000], speech[1][:9_000]]

    def steps():
        found = sorted(model.system.transcribe(waves, config, Clock(model.system.device)))
        return np.concatenate([transcript.frames.probability for _, transcript in found])

    model.system.prepare(waves, config)
    plain = steps()
    with torch.inference_mode():
        model.system.search.capture(detailed=True)
    np.testing.assert_allclose(steps(), plain, atol=1e-5)
