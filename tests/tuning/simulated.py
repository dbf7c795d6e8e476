"""Traces of made-up clips, whose drafts are worse the less sure the two checks are of them."""

import numpy as np

from bench.evidence import Tokens
from bench.records import SAMPLE_RATE, Row
from bench.scoring.wer import Scorer
from bench.store.traces import Trace, TracedClip
from tools.held_out import remembering, share_of

SCORER = Scorer("2026-08-folded")


def simulated_trace(seed, rows, speakers=None, harm=1.0, gain=0.1, steepness=4):
    """A draft loses `gain` of AR's errors, and adds `harm` bursts of its own at the greatest doubt."""
    generator = np.random.default_rng(seed)
    speaker = np.arange(rows) % (speakers or rows)
    words = generator.integers(5, 35, rows)
    doubt = generator.random(rows)
    ar_errors = generator.poisson(0.05 * words * generator.lognormal(0, 0.4, rows)[speaker])
    bursts = generator.poisson(harm * doubt**steepness * generator.lognormal(0, 0.4, rows)[speaker])
    draft_errors = generator.binomial(ar_errors, 1 - gain) + bursts + generator.poisson(0.5 * bursts)
    entropies = 2 * doubt * generator.lognormal(0, 0.2, rows)
    lows = np.exp(-3 * doubt * generator.lognormal(0, 0.3, rows))
    trace = Trace([], [], {"draft": 1, "encode": 6, "verify": 1, "search": 6}, 16, lone_verify_s=0, lone_step_s=0)
    for at, (count, errors) in enumerate(zip(words.tolist(), ar_errors.tolist(), strict=True)):
        trace.rows.append(Row(f"clip{at}", 1, 1, "", "", speaker=str(speaker[at]), errors=errors, ref_words=count))
        scores = {"entropy": float(entropies[at]), "tokens": Tokens.of_probabilities(np.full(count + 1, lows[at]))}
        outcomes = {"draft_errors": int(draft_errors[at]), "searches": {0: ("", errors, count)}}
        trace.clips.append(TracedClip(row=at, start=0, stop=SAMPLE_RATE, window=0, draft="draft", **scores, **outcomes))
    return trace


def simulated_share(*args, **keys):
    return remembering(share_of(simulated_trace(*args, **keys), SCORER, drafter=True))
