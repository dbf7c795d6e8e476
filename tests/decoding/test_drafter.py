"""A separate CTC model as the drafter."""

import shutil
from functools import cache

import numpy as np
import pytest
import torch

from bench.decoding.verifiers import FoldedProbability, recased
from bench.errors import UserError
from bench.layers.window_encoder import WindowEncoder
from tests import checkpoints
from tests.clips import read_clips
from tests.models import MINI, Loaded

SPECULATIVE = (
    "decoding=speculative decoding.ctc_threshold={} decoding.confidence_threshold={} decoding.max_new_tokens=8"
)


@pytest.fixture
def waves(speech):
    return [wave[4_000 : 4_000 + size] for wave, size in zip(speech, (3_000, 4_000, 2_500, 5_000, 3_500), strict=False)]


@pytest.fixture(scope="module")
def targets(tmp_path_factory, device, mini, whisper):
    moonshine = cache(lambda: Loaded(checkpoints.moonshine(tmp_path_factory.mktemp("moonshine")), device))
    return {"granite": lambda: mini, "whisper": lambda: whisper, "moonshine": moonshine}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["granite", "whisper", "moonshine"])
def test_any_model_with_a_decoder_takes_each_route(targets, drafter, waves, name):
    model = targets[name]()
    scored = model.decode(waves, f"{SPECULATIVE.format(-1, 1)} {drafter}")
    gated = min(scored, key=lambda one: one.entropy)
    confidences = sorted(one.confidence for one in scored if one is not gated and one.confidence)
    asked = f"{SPECULATIVE.format(gated.entropy + 1e-4, 0.99 * confidences[-1])} {drafter}"
    assert {one.route for one in model.decode(waves, asked)} == {"gate", "verify", "fallback"}
    assert model.mismatches(waves, asked) == []
    assert model.texts(waves, f"decoding=ctc {drafter}") == [one.ctc_text for one in scored]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["granite", "whisper"])
def test_lossless_keeps_the_greedy_text(targets, speech, name):
    waves = [speech[0][:9_000], speech[1][:40_000]]
    assert targets[name]().mismatches(waves, "decoding=lossless decoding.drafter=granite-mini") == []


def test_a_gated_clip_never_reaches_the_main_model_and_the_drafter_is_on_the_clock(
    whisper, drafter, waves, monkeypatch
):
    entropies = sorted(one.entropy for one in whisper.decode(waves, f"decoding=ctc {drafter}"))
    asked = f"{SPECULATIVE.format(entropies[2] + 1e-5, 1)} {drafter}"
    whisper.decode(waves, asked)  # warms up
    windows, encode = [], WindowEncoder.__call__
    monkeypatch.setattr(WindowEncoder, "__call__", lambda self, mels: windows.append(len(mels)) or encode(self, mels))
    monkeypatch.setattr("bench.systems.whisper.packed.finished_segments", lambda tokens, _: (tokens, None))
    assert whisper.timed(waves, asked).stage_s["draft"] > 0
    assert sum(windows) == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["whisper", "moonshine"])
def test_a_search_resumes_after_the_verified_tokens(targets, drafter, speech, name):
    model = targets[name]()
    waves = [wave[start : start + 5_000] for wave in speech for start in (4_000, 9_000)]
    scored = model.decode(waves, f"{SPECULATIVE.format(-1, 1)} {drafter}")
    at, one = next((at, one) for at, one in enumerate(scored) if np.argmin(one.probabilities or [0]) > 1)
    asked = f"{SPECULATIVE.format(-1, 1.01 * one.confidence)} {drafter} decoding.fallback=resume"
    (resumed,) = model.decode([waves[at]], asked)
    assert resumed.route == "fallback" and resumed.text != one.text
    assert resumed.text.lower().startswith(one.ctc_text[0].lower())


def test_whispers_scores_are_the_folded_ones_of_stocks_logits(whisper, drafter, waves):
    (found,) = whisper.decode(waves[:1], f"{SPECULATIVE.format(-1, 1)} {drafter}")
    system = whisper.system
    tokens = system.tokenizer.encode(" " + recased([found.ctc_text], system.tokenizer)[0], add_special_tokens=False)
    ids = torch.tensor([system.vocabulary.prompt("en", timestamps=False) + tokens], device=system.device)
    logits = system.model(**system.extractor(waves[:1], torch.float32), decoder_input_ids=ids).logits[0, 3:-1]
    wanted = FoldedProbability(system.tokenizer)(logits, ids[0, 4:])
    np.testing.assert_allclose(found.probabilities, wanted.cpu(), rtol=5e-3)


def test_folding_adds_up_spellings_and_leaves_punctuation_out():
    tokenizer = checkpoints.whisper_tokenizer()
    chances = {"Ġa": 0.1, "ĠA": 0.3, ",": 0.5, "a": 0.06, "<|endoftext|>": 0.04}
    ids = torch.tensor(tokenizer.convert_tokens_to_ids(list(chances)))
    logits = torch.zeros(len(tokenizer) + 7).index_put((ids,), torch.tensor([*chances.values()])).log()
    scores = FoldedProbability(tokenizer)(logits.expand(len(ids), -1), ids)
    assert scores.tolist() == pytest.approx([0.8, 0.8, 1, 0.12, 0.08])


def test_a_name_is_spelled_as_the_model_knows_it():
    assert recased(["A BOB", "a bob", "A bob.", ""], checkpoints.whisper_tokenizer()) == [
        "a Bob",
        "a Bob",
        "A bob.",
        "",
    ]


@pytest.mark.slow
def test_a_long_clip_is_drafted_in_pieces_and_is_too_long_to_verify(whisper, speech):
    long = np.concatenate(speech)
    (found,) = whisper.decode([long], "decoding=ctc decoding.drafter=granite-mini")
    assert len(long) > 32 * 16_000 and len(found.text.split()) > 80
    (found,) = whisper.decode([speech[0][:30_000]], f"{SPECULATIVE.format(-1, 0)} decoding.drafter=granite-mini")
    assert (found.route, found.confidence) == ("fallback", None)


def test_methods_without_a_draft_ignore_the_drafter(whisper):
    assert whisper.model("decoding=ar decoding.drafter=nowhere").config == whisper.model("decoding=ar").config


def test_a_drafter_is_loaded_once(whisper, drafter):
    whisper.config(f"decoding=speculative {drafter}")
    loaded = whisper.system.drafter.system
    whisper.config(f"decoding=lossless {drafter}")
    assert whisper.system.drafter.system is loaded
    whisper.config("decoding=ar")
    assert whisper.system.drafter is None


@pytest.mark.slow
def test_a_drafter_must_know_the_datas_language(whisper, drafter, tmp_path):
    for language, message in (("de", "does not know the language de"), ("auto", "name the language")):
        with pytest.raises(UserError, match=f"the drafter .*{message}"):
            whisper.model(f"decoding=speculative {drafter} dataset.language={language}")
    german = checkpoints.wav2vec2(tmp_path, vocabulary={k.replace("K", "Ü"): v for k, v in checkpoints.LETTERS.items()})
    asked = f"decoding=speculative decoding.drafter={german}"
    with pytest.raises(UserError, match="does not say which languages"):
        whisper.model(f"{asked} dataset.language=de")
    (german / "README.md").write_text("---\nlanguage: de\n---\n")
    assert whisper.model(f"{asked} dataset.language=de").drafter.source.folder == german
    with pytest.raises(UserError, match="does not know the language en"):
        whisper.model(asked)


def test_what_cannot_draft_is_refused(whisper, mini, drafter, tmp_path):
    for asked, message in (
        (f"decoding.drafter={whisper.source.folder}", "is no CTC model"),
        ("decoding.drafter=wav2vec", "is no preset"),
        (f"decoding.drafter={shutil.copytree(MINI, tmp_path / 'copy')} engine=transformers", "needs engine=packed"),
    ):
        with pytest.raises(UserError, match=message):
            mini.model(f"decoding=speculative {asked}")


@pytest.mark.slow
def test_real_drafts_pass_a_real_verifier_without_case_or_punctuation(shared, device):
    clips = [*read_clips(shared / "real/librispeech", "librispeech", "test.clean").values()][-12:]
    asked = "decoding=speculative decoding.drafter=wav2vec2-base-960h decoding.ctc_threshold=-1"
    found = Loaded("openai/whisper-tiny", device).decode(clips, asked)
    accepted = [one for one in found if one.route == "verify"]
    assert len(accepted) >= 3 and all(one.text == one.ctc_text and one.text.isupper() for one in accepted)
