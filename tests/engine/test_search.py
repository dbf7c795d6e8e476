"""The searches and the scheduler, against `generate`."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.engine import packed
from bench.engine.heads import LANE, collapse, top_tokens
from bench.engine.lossless import LosslessSearch
from bench.engine.passes import Passes
from bench.engine.protocol import Plan, Request
from bench.engine.stock import StockEngine
from bench.runtime.clock import Clock
from tests.models import Loaded, random_granite

END = 1


@pytest.fixture(scope="module")
def engines(tmp_path_factory, device):
    """Nine tokens, so that answers end at all lengths and beams overtake each other."""
    folder = random_granite(
        tmp_path_factory.mktemp("tiny") / "model", text={"vocab_size": 9}, tie_word_embeddings=False
    )
    checkpoint = Loaded(folder, device).system.checkpoint
    return packed.PackedEngine(checkpoint), StockEngine(checkpoint)


@torch.inference_mode()
def answers(engine, requests, plan, judge):
    engine.prepare([np.zeros(16_000, np.float32)] * len(requests), 8, [20] * len(requests), plan)
    found = list(engine.answer(requests, plan, judge, Clock(engine.device)))
    return {answer.request.clip: (answer.tokens, answer.truncated) for answer in found}


@settings(max_examples=30)
@given(
    seed=st.integers(0, 999),
    beams=st.integers(1, 4),
    penalty=st.sampled_from([1.0, 1.0, 2.0]),
    batch_size=st.sampled_from([1, 2, None]),
    before=st.sampled_from([(), (3, 4)]),
    lossless=st.booleans(),
)
def test_search_gives_what_generate_gives(engines, device, seed, beams, penalty, batch_size, before, lossless):
    rng, beams = np.random.default_rng(seed), 1 if lossless else beams
    requests = [
        Request(
            clip,
            torch.from_numpy(rng.normal(0, 0.1, (rng.integers(1, 9), 256))).to(device, torch.float32),
            rng.integers(3, 9, rng.integers(1, 4)).tolist(),
            int(rng.integers(1, 14)),
            rng.integers(3, 9, rng.integers(0, 6)).tolist(),
        )
        for clip in range(5)
    ]

    def judge(request, probabilities):
        return 0 if lossless else None if probabilities[0] > 0.5 else int(probabilities.argmin())

    plan = Plan(before, END, batch_size, "char", True, beams, penalty, lossless)
    alone = Plan(before, END, 1, "char", True, beams, penalty)
    wanted = {request.clip: answers(engines[1], [request], alone, judge)[request.clip] for request in requests}
    assert answers(engines[0], requests, plan, judge) == wanted


@given(
    truth=st.lists(st.integers(2, 6), max_size=60),
    draft=st.lists(st.integers(2, 6), max_size=60),
    limit=st.integers(1, 70),
)
def test_no_draft_changes_the_lossless_answer(truth, draft, limit):
    search, wanted = LosslessSearch(32, END), [*truth, END]
    search.seat(0, 9, 0, limit, draft)
    while search.live:
        tokens, _, _, positions = search.inputs()
        assert positions.max() < limit  # the slots that were reserved
        on_track = np.cumprod(
            [at == 0 or wanted[at - 1 : at] == [token] for token, at in zip(tokens, positions, strict=True)]
        )
        best = [wanted[at] if right and at < len(wanted) else 7 for at, right in zip(positions, on_track, strict=True)]
        search.advance(None, np.array(best)[:, None])
    found = search.found(0)
    assert (found.tokens, found.truncated) == (truth[:limit], len(truth) >= limit)


def test_a_small_cache_changes_only_the_order_of_work(mini, speech, monkeypatch):
    asked = "decoding=speculative decoding.num_beams=2"
    wanted = mini.texts(speech, asked)
    mini.system.release()
    monkeypatch.setattr(packed, "free_bytes", lambda device: 0)
    assert mini.texts(speech, asked) == wanted
    cache = mini.system.engines["packed"].passes.cache
    assert cache.slots < 1500
    assert cache.free == cache.slots - len(mini.system.engines["packed"].passes.plan.before)
    mini.system.release()


def test_a_rejected_clip_is_prefilled_once_and_only_its_draft_is_scored(mini, speech, monkeypatch):
    asked = "decoding=speculative decoding.ctc_threshold=-1 decoding.confidence_threshold=1"
    mini.decode(speech[:1], asked)
    prefill, passes = Passes.prefill, []
    monkeypatch.setattr(Passes, "prefill", lambda *arguments: passes.append(len(arguments[-1])) or prefill(*arguments))
    (found,) = mini.decode(speech[:1], asked)
    assert found.route == "fallback"
    assert passes == [0, len(found.probabilities)]  # the prompt's fixed start, then the clip


@given(seed=st.integers(0, 99), lanes=st.integers(1, 9), count=st.integers(1, 5))
def test_top_tokens_is_topk(seed, lanes, count):
    scores = torch.randn(3, lanes * LANE, generator=torch.Generator().manual_seed(seed))
    assert all(map(torch.equal, top_tokens(scores, count), scores.topk(count)))


def test_repeats_merge_within_a_clip_but_not_across_a_blank_or_clips():
    path = np.array([5, 5, 0, 5, 7, 7, 0, 0])
    assert collapse(path, np.arange(8.0), np.array([5, 1, 2])) == ([[5, 5, 7], [7], []], [4.0, 5.0, 7.0])
