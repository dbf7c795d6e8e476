"""Draft, gate, verify, fall back. The other methods are the same path with steps left out."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.config.run import DecodingConfig
from bench.engine.protocol import MOST_DRAFT_TOKENS_PER_AUDIO_TOKEN, Engine, Heard, Plan, Request
from bench.records import Transcript
from bench.runtime.clock import Clock

FIRST_KATAKANA = 0x30A1  # label 256; the labels below it are code points
KATAKANA = re.compile("[\u30a1-\u30fc]")


def may_pass_gate(draft: str, head: str | None) -> bool:
    """The character head spells Japanese by sound, which is not how it is written."""
    return bool(draft) and not (head == "char" and KATAKANA.search(draft))


def verified_tokens(probabilities: Sequence[float] | np.ndarray, threshold: float) -> int:
    """How many tokens come before the first that is too unlikely."""
    passed = np.asarray(probabilities, np.float64) >= threshold
    return len(passed) if passed.all() else int(passed.argmin())


def plan_for(decoding: DecodingConfig, before: list[int], end: int, batch_size: int | None) -> Plan:
    return Plan(
        tuple(before),
        end,
        batch_size,
        head=decoding.draft,
        uses_llm=decoding.method != "ctc",
        beams=decoding.num_beams or 1,
        repetition_penalty=decoding.repetition_penalty or 1.0,
        lossless=decoding.method == "lossless",
    )


@dataclass
class Cascade:
    engine: Engine
    tokenizer: Any
    decoding: DecodingConfig
    plan: Plan

    def decode(
        self, waves: Sequence[np.ndarray], afters: Sequence[list[int]], limits: Sequence[int], clock: Clock
    ) -> Iterator[tuple[int, Transcript]]:
        """Each clip's position and transcript, as they finish. `afters` are the prompts after the audio."""
        for group in self.engine.groups(len(waves), self.plan):
            clock.enter("encode")
            requests, self.open = list[Request](), dict[int, Transcript]()
            for heard in self.engine.listen(waves[group.start : group.stop], self.plan):
                clips = [group[at] for at in heard.clips]
                drafts = self._drafts(heard)
                unsure = [at for at, draft in enumerate(drafts) if draft.route not in ("gate", "ctc")]
                if unsure:
                    audio = self.engine.project(heard, unsure)
                    tokens = self._draft_tokens([drafts[at].text for at in unsure])
                    for at, heard_tokens, draft in zip(unsure, audio, tokens, strict=True):
                        clip = clips[at]
                        fits = len(draft) <= MOST_DRAFT_TOKENS_PER_AUDIO_TOKEN * len(heard_tokens)
                        requests.append(Request(clip, heard_tokens, afters[clip], limits[clip], draft if fits else []))
                        self.open[clip] = drafts[at]
                yield from ((clip, draft) for clip, draft in zip(clips, drafts, strict=True) if clip not in self.open)
            for answer in self.engine.answer(requests, self.plan, self._judge, clock):
                transcript = self.open.pop(answer.request.clip)
                transcript.truncated, transcript.llm_passes = answer.truncated, answer.passes
                if answer.tokens is None:
                    transcript.route = "verify"
                else:
                    transcript.text = self.tokenizer.decode(answer.tokens, skip_special_tokens=True)
                yield answer.request.clip, transcript

    def _drafts(self, heard: Heard) -> list[Transcript]:
        """A transcript for each clip, on the route that it takes unless the verifier accepts it."""
        if self.plan.head is None:
            return [Transcript("", "ar") for _ in heard.clips]
        texts = [self._spell(labels).strip() for labels in heard.labels]
        return [
            Transcript(text, self._route(text, entropy), text, entropy)
            for text, entropy in zip(texts, heard.entropies, strict=True)
        ]

    def _spell(self, labels: list[int]) -> str:
        if self.plan.head == "bpe":
            return self.tokenizer.decode([label - 1 for label in labels], skip_special_tokens=True)
        return "".join([chr(label if label < 256 else FIRST_KATAKANA + label - 256) for label in labels])

    def _route(self, draft: str, entropy: float) -> str:
        if self.decoding.ctc_threshold is None:
            return "ar" if self.plan.uses_llm else "ctc"
        return "gate" if entropy <= self.decoding.ctc_threshold and may_pass_gate(draft, self.plan.head) else "fallback"

    def _draft_tokens(self, drafts: list[str]) -> list[list[int]]:
        # No token can reach a threshold above 1, so none is scored; an infinite one asks for the scores anyway.
        if self.plan.head is None or 1 < (self.decoding.confidence_threshold or 0) < math.inf:
            return [[] for _ in drafts]
        tokens = self.tokenizer(drafts, add_special_tokens=False, return_attention_mask=False)["input_ids"]
        return [[*draft, self.plan.end] if draft and self.decoding.verify_end else draft for draft in tokens]

    def _judge(self, request: Request, probabilities: np.ndarray) -> int | None:
        transcript, weakest = self.open[request.clip], int(probabilities.argmin())
        transcript.probabilities = probabilities.tolist()
        transcript.confidence = transcript.probabilities[weakest]
        transcript.weakest_token = self.tokenizer.decode(request.draft[weakest])
        verified = verified_tokens(probabilities, self.decoding.confidence_threshold or 0.0)
        if verified == len(probabilities):
            return None
        return verified if self.decoding.fallback == "resume" else 0
