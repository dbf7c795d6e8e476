"""The searches and the scheduler, against `generate`."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.decoding.ctc import collapse, peaks
from bench.decoding.verifiers import merge_tokens, token_probability
from bench.engine import packed
from bench.engine.heads import LANE, top_tokens
from bench.engine.lossless import LosslessSearch
from bench.engine.ops import plain
from bench.engine.passes import Passes
from bench.engine.protocol import Plan, Request
from bench.runtime.clock import Clock
from bench.systems.granite.stock import StockGenerator
from tests.models import Loaded, random_granite

END = 1


@pytest.fixture(scope="module")
def system(tmp_path_factory, device):
    """Nine tokens, so that answers end at all lengths and beams overtake each other."""
    folder = tmp_path_factory.mktemp("tiny") / "model"
    return Loaded(random_granite(folder, text={"vocab_size": 9}, tie_word_embeddings=False), device).system


class FirstTokenDecides:
    token_scores = staticmethod(token_probability)

    def kept_tokens(self, request, scores):
        return None if scores[0] > 0.5 else int(scores.argmin())


def answers(generator, requests):
    """Requests join while earlier ones are still searching."""
    found = []
    for request in requests:
        generator.submit([request])
        if request.clip % 2:
            found += generator.step()
    while generator.busy:
        found += generator.step()
    return {generation.request.clip: (generation.tokens, generation.truncated) for generation in found}


@pytest.mark.slow
@settings(max_examples=45)
@given(
    seed=st.integers(0, 999),
    beams=st.integers(1, 4),
    penalty=st.sampled_from([1.0, 1.0, 2.0]),
    batch_size=st.sampled_from([1, 2, None]),
    prefix=st.sampled_from([(), (3, 4)]),
    lossless=st.booleans(),
    ends=st.sampled_from([(END,), (END, 2), (END, 0, 2)]),
)
@torch.inference_mode()
def test_search_gives_what_generate_gives(system, device, seed, beams, penalty, batch_size, prefix, lossless, ends):
    rng = np.random.default_rng(seed)
    requests = [
        Request(
            clip,
            torch.from_numpy(rng.normal(0, 0.1, (rng.integers(1, 9), 256))).to(device, torch.float32),
            prompt_suffix=rng.integers(3, 9, rng.integers(1, 4)).tolist(),
            max_new_tokens=int(rng.integers(1, 14)),
            **{"hint" if lossless else "draft": rng.integers(3, 9, rng.integers(0, 6)).tolist()},
        )
        for clip in range(5)
    ]
    plan = Plan(ends, prefix, batch_size, 1 if lossless else beams, penalty, lossless)
    wanted = {}
    for request in requests:
        wanted |= answers(StockGenerator(system.stock, plan, FirstTokenDecides(), Clock(device)), [request])
    room, engine = np.full(len(requests), 16), system.packed.engine
    engine.reserve(packed.Demand(room, room, room, room, encoder_values=0, waiting_values=0), plan, plain)
    assert answers(engine.scheduler(FirstTokenDecides(), Clock(device)), requests) == wanted


@given(
    truth=st.lists(st.integers(2, 6), max_size=60),
    draft=st.lists(st.integers(2, 6), max_size=60),
    limit=st.integers(1, 70),
)
def test_no_draft_changes_the_lossless_answer(truth, draft, limit):
    search, wanted = LosslessSearch(32, (END,)), [*truth, END]
    search.add(0, 9, 0, limit, draft)
    while search.live:
        tokens, _, _, positions = search.inputs()
        assert positions.max() < limit  # the slots that were reserved
        on_track = np.cumprod(
            [at == 0 or wanted[at - 1 : at] == [token] for token, at in zip(tokens, positions, strict=True)]
        )
        best = [wanted[at] if right and at < len(wanted) else 7 for at, right in zip(positions, on_track, strict=True)]
        search.advance(None, np.array(best)[:, None])
    found = search.result(0)
    assert (found.tokens, found.truncated) == (truth[:limit], len(truth) >= limit)


@pytest.mark.slow
def test_a_small_cache_changes_only_the_order_of_work(mini, speech, monkeypatch):
    asked = "decoding=speculative decoding.num_beams=2"
    wanted = mini.texts(speech, asked)
    mini.system.release()
    monkeypatch.setattr(packed, "free_bytes", lambda device: 0)
    assert mini.texts(speech, asked) == wanted
    cache = mini.system.packed.engine.passes.cache
    assert cache.slots < 1500
    assert cache.free == cache.slots - len(mini.system.packed.engine.passes.plan.prefix)
    mini.system.release()


def test_little_memory_holds_fewer_cross_attention_memories(whisper, speech, monkeypatch):
    waves = [wave[:12_000] for wave in speech[:4]]
    wanted = whisper.texts(waves)
    whisper.system.release()
    monkeypatch.setattr(packed, "free_bytes", lambda device: 0)
    timed = whisper.timed(waves)
    assert timed.batch_size == 1
    assert [piece.transcript.text for (piece,) in timed.pieces] == wanted
    whisper.system.release()


def test_a_rejected_clip_is_prefilled_once_and_only_its_draft_is_scored(mini, speech, monkeypatch):
    asked = "decoding=speculative decoding.ctc_threshold=-1 decoding.confidence_threshold=1"
    mini.decode(speech[:1], asked)
    prefill, passes = Passes.prefill, []
    monkeypatch.setattr(Passes, "prefill", lambda *arguments: passes.append(len(arguments[-1])) or prefill(*arguments))
    (found,) = mini.decode(speech[:1], asked)
    assert found.route == "fallback"
    assert passes == [0, len(found.probabilities)]  # the prompt's fixed start, then the clip


def test_a_draft_may_end_with_any_end_token():
    logits = torch.tensor([[0.1, 0.2, 0.3, 0.4]] * 2).log()
    merge_tokens(logits, (1, 3))
    assert token_probability(logits, torch.tensor([1, 2])).tolist() == pytest.approx([0.6, 0.3])


@given(seed=st.integers(0, 99), lanes=st.integers(1, 9), count=st.integers(1, 5))
def test_top_tokens_is_topk(seed, lanes, count):
    scores = torch.randn(3, lanes * LANE, generator=torch.Generator().manual_seed(seed))
    assert all(map(torch.equal, top_tokens(scores, count), scores.topk(count)))


def test_repeats_merge_within_a_clip_but_not_across_a_blank_or_clips():
    path = np.array([5, 5, 0, 5, 7, 7, 0, 0])
    counts = np.array([5, 1, 2])
    assert collapse(path, counts, blank=0) == [[5, 5, 7], [7], []]
    assert peaks(np.arange(8.0), counts) == [4.0, 5.0, 7.0]
