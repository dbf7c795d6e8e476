"""The methods on the miniatures and the demo's speech."""

import numpy as np
import pytest
from transformers import AutoConfig, AutoTokenizer

from bench.decoding.rules import verified_tokens
from bench.errors import UserError
from bench.systems.granite.prompts import Prompt
from tests.clips import read_clips
from tests.models import MINI, PLUS, configured


def outcomes(transcripts):
    return [(one.route, one.text, one.ctc_text) for one in transcripts]


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["decoding.num_beams=2", "decoding.fallback=resume decoding.verify_end=true"])
def test_a_clip_gets_what_stock_transformers_gives_it_alone(mini, speech, settings):
    alone = mini.decode(speech, f"decoding=speculative {settings} engine=transformers batch_size=1")
    assert {one.route for one in alone} == {"gate", "verify", "fallback"}
    for size, step in ((1, 1), (5, -1), ("auto", 1)):
        together = mini.decode(speech[::step], f"decoding=speculative {settings} batch_size={size}")[::step]
        assert outcomes(together) == outcomes(alone)
        assert [one.entropy for one in together] == pytest.approx([one.entropy for one in alone], abs=1e-3)


def test_the_stock_engine_lets_padding_in_as_the_leaderboard_does(mini, speech):
    shortest, longest = min(speech, key=len), max(speech, key=len)
    alone, padded = (
        mini.decode(waves, "decoding=ctc engine=transformers")[0] for waves in ([shortest], [shortest, longest])
    )
    assert abs(padded.entropy - alone.entropy) > 0.01


def test_the_stock_engine_cuts_the_bpe_heads_padded_windows_off(mini, speech, monkeypatch):
    steps = []
    monkeypatch.setattr(
        "bench.systems.granite.heads.peaks", lambda _, counts: steps.append(counts) or [0.0] * len(counts)
    )
    mini.decode([speech[0][:16_000], speech[0][:48_000]], "decoding=ctc decoding.draft=bpe engine=transformers")
    assert steps[-1].tolist() == [13, 38]


@pytest.mark.slow
def test_the_miniature_follows_a_long_recording_by_default(mini):
    clips = [*read_clips("bundled:demo", "clean").values()][:10]
    pause = np.zeros(8_000, np.float32)
    (pieces,) = mini.timed([np.concatenate([part for clip in clips for part in (clip, pause)])], "decoding=ctc").pieces
    assert len(pieces) > 3 and max(piece.stop - piece.start for piece in pieces) <= 160_000


@pytest.mark.slow
def test_both_thresholds_are_inclusive(mini, speech):
    asked = "decoding=speculative decoding.ctc_threshold={!r} decoding.confidence_threshold={!r}"
    (seen,) = mini.decode(speech[:1], asked.format(-1, 0))
    below, above = float(np.nextafter(seen.entropy, 0)), float(np.nextafter(seen.confidence, 1))
    settings = (seen.entropy, 1), (below, seen.confidence), (below, above)
    assert [mini.decode(speech[:1], asked.format(*pair))[0].route for pair in settings] == [
        "gate",
        "verify",
        "fallback",
    ]
    assert verified_tokens([0.5, 0.2, 0.1, 0.9], 0.2) == 2


@pytest.mark.slow
def test_an_empty_draft_is_never_final(mini, speech, monkeypatch):
    monkeypatch.setattr("bench.systems.granite.heads.spell", lambda *_: " ")
    found = mini.decode(speech[:2], "decoding=speculative decoding.ctc_threshold=99 decoding.confidence_threshold=0")
    assert outcomes(found) == [("fallback", text, "") for text in mini.texts(speech[:2])]


@pytest.mark.slow
def test_verify_end_rejects_a_draft_that_is_cut_off(mini, speech, monkeypatch):
    (whole,) = mini.texts(speech[:1])
    monkeypatch.setattr("bench.systems.granite.heads.spell", lambda *_: " ".join(whole.split()[:3]))
    asked = "decoding=speculative decoding.ctc_threshold=-1 decoding.fallback=resume"
    assert mini.decode(speech[:1], asked)[0].route == "verify"
    assert outcomes(mini.decode(speech[:1], f"{asked} decoding.verify_end=true"))[0][:2] == ("fallback", whole)


@pytest.mark.slow
@pytest.mark.parametrize("draft", ["char", "bpe"])
def test_lossless_is_greedy_in_fewer_passes(mini, speech, draft):
    greedy, lossless = mini.decode(speech), mini.decode(speech, f"decoding=lossless decoding.draft={draft}")
    assert [one.text for one in lossless] == [one.text for one in greedy]
    assert sum(one.llm_passes for one in lossless) < sum(one.llm_passes for one in greedy) / 2.5


@pytest.mark.slow
@pytest.mark.parametrize("method", ["ar", "lossless"])
def test_the_token_limit_is_flagged(mini, speech, method):
    (whole,), (cut,) = (mini.decode(speech[:1], f"decoding={method} decoding.max_new_tokens={n}") for n in (200, 3))
    assert (whole.truncated, cut.truncated) == (False, True)
    assert whole.text.startswith(cut.text) and cut.text != whole.text


@pytest.mark.slow
@pytest.mark.parametrize("task", ["task=speakers", "task=speakers task.segments=2", "decoding.repetition_penalty=2"])
def test_plus_tasks_agree_on_all_paths(plus, task):
    waves = [wave[:128_000] for wave in read_clips("bundled:demo", "meetings").values()][:2]
    stock = plus.texts(waves, f"{task} engine=transformers batch_size=1")
    assert plus.texts(waves, task) == plus.texts(waves, f"{task} decoding=lossless") == stock
    assert all(("[Speaker 1]:" in text) == ("speakers" in task) for text in stock)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["speculative", "ctc"])
@pytest.mark.parametrize(
    "task",
    [
        "task=speakers",
        "task=timestamps",
        "task=punctuation",
        "task=translation",
        "task.instruction=summarize",
        "task.segments=2",
    ],
)
def test_a_draft_that_cannot_be_the_answer_is_refused(plus, method, task):
    with pytest.raises(UserError, match="use decoding=lossless"):
        plus.model(f"decoding={method} {task}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "settings", "text"),
    [
        (MINI, "", "USER: @can you transcribe the speech into a written format?\n ASSISTANT:"),
        (MINI, "task.keywords=[Ada,Zürich]", "@transcribe the speech to text. Keywords: Ada, Zürich\n"),
        (MINI, "task=translation task.target_language=German", "@translate the speech to German.\n"),
        (
            MINI,
            "task.spoken_language=French",
            "USER: @The speech is in French. Transcribe it exactly; do not translate. can",
        ),
        (
            PLUS,
            "",
            "December 19, 2024.\nYou are Granite, developed by IBM. You are a helpful AI assistant<|end_of_text|>",
        ),
        (PLUS, "task.keywords=[Ada]", "@ Can you transcribe the speech into a written format? Keywords: Ada<"),
    ],
)
def test_prompts(folder, settings, text):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    parts = Prompt.of(configured(settings), AutoConfig.from_pretrained(folder), tokenizer).tokens()
    assert text in "@".join(map(tokenizer.decode, parts))
