"""Canary and Cohere Transcribe on the packed engine. A long clip's later chunks follow its first, all at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from bench.config.choices import Method
from bench.decoding.target import Encoded, Target, plan_for
from bench.engine.ops.protocol import Ops
from bench.engine.packed import Demand
from bench.engine.packing import batches, longest_first
from bench.engine.protocol import Generation, Generator, Request, Verifier
from bench.layers.mel import lengthen
from bench.records import Route, Transcript
from bench.runtime.clock import Clock
from bench.systems.canary.network import PackedCanary
from bench.systems.canary.stock import CanaryCall

BATCH_FRAMES = {"cpu": 512, "cuda": 16_384}
ENCODER_WIDTHS = 64  # the values that an encoder pass holds for a frame, in hidden sizes
FRAMES_PER_DRAFT_TOKEN = 3


class _Chunk(NamedTuple):
    clip: int
    place: int


class PackedTarget(Target):
    """`call` supplies what the processor decides: where a long clip is cut, and the text of tokens."""

    def __init__(
        self, network: PackedCanary, call: CanaryCall, prompt: list[int], ops: Ops, waves: Sequence[np.ndarray]
    ) -> None:
        super().__init__(waves, call.processor.tokenizer, plan_for(call.config, call.end_tokens))
        self._network = network
        self._call = call
        self._ops = ops
        self._prompt = prompt
        self._batch_frames = BATCH_FRAMES[call.model.device.type]
        self._chunks = [call.chunks(lengthen(wave, call.min_samples)) for wave in waves]
        self._frames = [network.encoder.frame_counts(np.array(list(map(len, chunks)))) for chunks in self._chunks]
        self._max_frames = int(np.concatenate(self._frames).max())
        self._answers: dict[int, dict[int, Transcript]] = defaultdict(dict)
        self._to_follow: list[Request] = []  # of first chunks whose clips have more
        self._later: dict[int, _Chunk] = {}  # by the `id` of its request
        self.max_waiting = network.engine.max_sequences(self.plan, self._max_frames)

    def reserve(self) -> int:
        frames = np.concatenate(self._frames)
        limits = [self._call.token_limit(len(wave)) for wave in self.waves]
        drafts = int(self._call.config.decoding.method == Method.speculative)
        batch_frames = max(self._batch_frames, self._max_frames)
        waiting_frames = min(int(frames.sum()), int(self.max_waiting) * self._max_frames + batch_frames)
        demand = Demand(
            prompts=np.full(len(frames), len(self._prompt)),
            max_drafts=np.full(len(frames), drafts * self._call.room),
            likely_drafts=drafts * frames // FRAMES_PER_DRAFT_TOKEN,
            max_new_tokens=np.repeat(limits, list(map(len, self._chunks))),
            encoder_values=batch_frames * ENCODER_WIDTHS * self._network.encoder_width,
            waiting_values=waiting_frames * self._network.encoder_width,
            memory_frames=self._max_frames,
        )
        return min(self._network.engine.reserve(demand, self.plan, self._ops), len(self.waves))

    def warm_up_clips(self) -> list[int]:
        sizes = [frames[0] for frames in self._frames]
        budget = self._batch_frames if self._call.model.device.type == "cuda" else 0
        return next(batches(reversed(longest_first(sizes)), sizes, budget, self.plan.batch_size))

    def encode(self, clips: list[int]) -> Iterator[Encoded]:
        for chunks, states in self._encode([_Chunk(clip, 0) for clip in clips]):
            yield Encoded([chunk.clip for chunk in chunks], states)

    def _encode(self, chunks: list[_Chunk]) -> Iterator[tuple[list[_Chunk], Tensor]]:
        sizes = self._sizes(chunks)
        for batch in batches(longest_first(sizes), sizes, self._batch_frames, self.plan.batch_size):
            members = [chunks[at] for at in batch]
            yield members, self._network.encode([self._chunks[clip][place] for clip, place in members], self._ops)

    def _sizes(self, chunks: list[_Chunk]) -> list[int]:
        return [int(self._frames[clip][place]) for clip, place in chunks]

    def requests(self, encoded: Encoded, members: list[int]) -> list[Request]:
        audio = encoded.states.split(self._sizes([_Chunk(clip, 0) for clip in encoded.clips]))
        return [self._request(encoded.clips[member], audio[member]) for member in members]

    def _request(self, clip: int, audio: Tensor) -> Request:
        # A long clip's draft covers more than one chunk. Any other leaves room for its end token.
        max_draft_tokens = self._call.room - 1 if len(self._chunks[clip]) == 1 else 0
        return Request(clip, audio, self._prompt, self._call.token_limit(len(self.waves[clip])), max_draft_tokens)

    def generator(self, verifier: Verifier, clock: Clock) -> Generator:
        return self._network.engine.scheduler(verifier, clock)

    def finish(self, generation: Generation, tokens: list[int]) -> Transcript | None:
        request = generation.request
        clip, place = self._later.pop(id(request), _Chunk(request.clip, 0))
        answers = self._answers[clip]
        answers[place] = Transcript(
            self._call.text(tokens), Route.ar, truncated=generation.truncated, llm_passes=generation.passes
        )
        if len(answers) == len(self._chunks[clip]):
            return self._call.joined([answer for _, answer in sorted(self._answers.pop(clip).items())])
        if place == 0:
            self._to_follow.append(request)
        return None

    def follow_ups(self, clock: Clock) -> list[Request]:
        if not self._to_follow:
            return []
        clock.enter("encode")
        hints = {first.clip: first.hint for first in self._to_follow}
        self._to_follow = []
        later = [_Chunk(clip, place) for clip in hints for place in range(1, len(self._chunks[clip]))]
        requests = []
        for chunks, states in self._encode(later):
            for chunk, audio in zip(chunks, states.split(self._sizes(chunks)), strict=True):
                request = self._request(chunk.clip, audio)
                request.hint = hints[chunk.clip]
                self._later[id(request)] = chunk
                requests.append(request)
        return requests
