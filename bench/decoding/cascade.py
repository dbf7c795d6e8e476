"""Draft, gate, verify, fall back. The other methods are the same path with steps left out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor

from bench.config.choices import Fallback, Method
from bench.config.run import DecodingConfig
from bench.decoding.acceptance import Acceptance
from bench.decoding.rules import may_pass_gate, passes_gate, passes_verifier, verified_tokens
from bench.decoding.target import Encoded, Target
from bench.decoding.verifiers import (
    folded_probability,
    merge_tokens,
    recased,
    spellings,
    token_details,
    token_probability,
)
from bench.engine.protocol import Generation, Generator, Request
from bench.evidence import Draft, Tokens
from bench.records import Route, Transcript
from bench.runtime.clock import Clock

FINAL_ROUTES = (Route.gate, Route.ctc)  # the draft is the transcript, and no decoder sees it
WARM_UP_DRAFT_SHARE = 9  # a usual draft is a ninth of the longest

Finished = Iterator[tuple[int, Transcript]]  # each with its clip's position


class Cascade:
    """Decodes a target's clips once, by any method. It is also the engine's `Verifier`."""

    def __init__(self, target: Target, decoding: DecodingConfig) -> None:
        self._target = target
        self._decoding = decoding
        self._open: dict[int, Transcript] = {}  # of the clips that the decoder has yet to finish
        self._drafts: dict[int, Draft] = {}  # of those among them that may yet be verified
        self._generator: Generator | None = None  # made when a clip first needs the decoder
        self._acceptance = Acceptance(decoding) if decoding.method == Method.speculative else None
        # No token can reach a threshold above 1, so none is scored; an infinite one asks for the scores anyway.
        self._verifies = decoding.method == Method.speculative and not 1 < self._confidence_threshold < math.inf

    @property
    def _confidence_threshold(self) -> float:
        return self._decoding.confidence_threshold or 0.0

    def warm_up(self, clock: Clock) -> None:
        """Run every stage, whichever routes the clips would take, so that nothing compiles inside the clock."""
        requests = []
        for encoded in self._target.encode(self._target.warm_up_clips()):
            if self._decoding.method != Method.ctc:
                requests += self._target.requests(encoded, list(range(len(encoded.clips))))
        if not requests:
            return
        generator = self._target.generator(self, clock)
        for request in requests:
            draft = [0] * (request.max_draft_tokens // WARM_UP_DRAFT_SHARE) if self._verifies else []
            generator.submit([replace(request, max_new_tokens=1, draft=draft)])
        generator.submit([replace(requests[-1], max_new_tokens=1)])  # and a request without a draft
        while generator.busy:
            list(generator.step())

    def decode(self, clock: Clock, drafts: Sequence[Draft] | None = None) -> Finished:
        """Each clip's transcript, as it finishes. `drafts` are a separate drafter's, one for each clip."""
        yield from self.submit(list(range(len(self._target.waves))), clock, drafts)
        while self._generator and self._generator.busy:
            yield from self.step(clock)

    def submit(self, clips: list[int], clock: Clock, drafts: Sequence[Draft] | None = None) -> Finished:
        """Route and encode these clips, and queue them beside any that are being searched. Gives what finishes."""
        if drafts is not None:
            self._route(clips, drafts)
            yield from self._finished_without_decoder(clips)
            clips = [clip for clip in clips if clip in self._open]
        if not clips:
            return
        clock.enter("encode")
        for encoded in self._target.encode(clips):
            requests = self._requests(encoded)
            yield from self._finished_without_decoder(encoded.clips)
            if requests:
                self._generator = self._generator or self._target.generator(self, clock)
                self._generator.submit(requests)
            while self._generator and self._generator.waiting > self._target.max_waiting:
                yield from self.step(clock)
            clock.enter("encode")

    def step(self, clock: Clock) -> Finished:
        """One pass of the decoder, if it has anything to do. Gives what finishes."""
        if not (self._generator and self._generator.busy):
            return
        for generation in self._generator.step():
            if self._close(generation):
                yield generation.request.clip, self._open.pop(generation.request.clip)
        self._generator.submit(self._target.follow_ups(clock))

    def token_scores(self, logits: Tensor, tokens: Tensor) -> Tensor:
        """Each token's evidence: as it stands for a model's own head, which writes as the model does; else folded."""
        detailed = self._decoding.needs_tokens
        if self._decoding.verify_end or detailed:
            merge_tokens(logits, self._target.plan.end_tokens)
        if not self._decoding.drafter:
            return token_details(logits, tokens) if detailed else token_probability(logits, tokens)
        folded = folded_probability(self._target.tokenizer)
        return folded.details(logits, tokens) if detailed else folded(logits, tokens)

    def kept_tokens(self, request: Request, scores: np.ndarray) -> int | None:
        """Note the draft's scores. Returns how many of its tokens the search keeps, or None to accept it."""
        tokens = self._tokens(request.draft, scores)
        if not (self._acceptance and request.clip in self._drafts):
            return 0  # a made-up draft of the warm-up, which no rule should see
        of_tokens, of_draft = self._acceptance.verifier_scores(self._drafts[request.clip], tokens)
        transcript = self._open[request.clip]
        transcript.tokens = tokens if self._decoding.traces else None
        transcript.probabilities = tokens.probability.tolist()
        transcript.confidence = of_draft
        transcript.weakest_token = self._target.tokenizer.decode(request.draft[int(of_tokens.argmin())])
        threshold = self._confidence_threshold
        if passes_verifier(of_draft, threshold):
            return None
        return verified_tokens(of_tokens, threshold) if self._decoding.fallback == Fallback.resume else 0

    def _tokens(self, draft: list[int], scores: np.ndarray) -> Tokens:
        if not self._decoding.needs_tokens:
            return Tokens.of_probabilities(scores)
        spelled = spellings(self._target.tokenizer)
        probability, best, entropy = scores.T.copy()
        text = [spelled[token] or "" for token in draft]
        return Tokens(text=text, probability=probability, best_probability=best, entropy=entropy)

    def _route(self, clips: list[int], drafts: Sequence[Draft]) -> None:
        """Open each clip's transcript with its draft, on the route that it takes unless the verifier accepts it."""
        decoding = self._decoding
        for clip, draft in zip(clips, drafts, strict=True):
            transcript = self._open[clip] = Transcript(draft.text, Route.ar, ctc_text=draft.text, entropy=draft.entropy)
            if decoding.method == Method.ctc or decoding.traces:  # with ctc, it may be drafting for another model
                transcript.frames = draft.frames
            if decoding.method == Method.ctc:
                transcript.route = Route.ctc
            elif self._acceptance and decoding.ctc_threshold is not None:
                transcript.entropy = self._acceptance.gate_score(draft)
                if passes_gate(transcript.entropy, decoding.ctc_threshold) and may_pass_gate(
                    draft.text, decoding.draft
                ):
                    transcript.route = Route.gate
                else:
                    transcript.route = Route.fallback
                    self._drafts[clip] = draft

    def _finished_without_decoder(self, clips: list[int]) -> Finished:
        for clip in clips:
            if self._open[clip].route in FINAL_ROUTES:
                yield clip, self._open.pop(clip)

    def _requests(self, encoded: Encoded) -> list[Request]:
        """Those of the batch's clips that need the decoder, with their drafts."""
        if encoded.drafts:
            self._route(encoded.clips, encoded.drafts)
        transcripts = [self._open.setdefault(clip, Transcript("", Route.ar)) for clip in encoded.clips]
        members = [member for member, transcript in enumerate(transcripts) if transcript.route not in FINAL_ROUTES]
        if not members:
            return []
        requests = self._target.requests(encoded, members)
        if self._verifies or self._target.plan.lossless:
            texts = [transcripts[member].text for member in members]
            if self._decoding.drafter:
                texts = recased(texts, self._target.tokenizer)
            for request, tokens in zip(requests, self._target.draft_tokens(texts), strict=True):
                self._attach(request, tokens)
        return requests

    def _attach(self, request: Request, tokens: list[int]) -> None:
        if not self._verifies:
            request.hint = tokens
        elif 0 < len(tokens) <= request.max_draft_tokens:
            request.draft = [*tokens, self._target.plan.end_token] if self._decoding.verify_end else tokens

    def _close(self, generation: Generation) -> bool:
        """Complete the clip's transcript, unless it needs a follow-up."""
        transcript = self._open[generation.request.clip]
        self._drafts.pop(generation.request.clip, None)
        if generation.tokens is None:
            transcript.route = Route.verify
            transcript.llm_passes = generation.passes
            return True
        searched = self._target.finish(generation, generation.tokens)
        if searched is None:
            return False
        transcript.text = searched.text
        transcript.truncated = searched.truncated
        transcript.llm_passes = searched.llm_passes
        transcript.language = searched.language
        return True
