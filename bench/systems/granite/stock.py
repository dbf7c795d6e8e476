"""The leaderboard's way, for cross-checks: stock modules, padded batches in stored order, and `generate`.

Its faults are kept on purpose: padded frames reach the encoder, the character draft and its gate, and the BPE head
pools by the middle layer's state after self-conditioning.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig

from bench.config.choices import DraftHead
from bench.config.run import RunConfig
from bench.decoding.audio_prompt import AudioPromptTarget, Prompts
from bench.decoding.batchwise import BatchGenerator, stored_batches
from bench.decoding.ctc import best_path
from bench.decoding.target import Encoded
from bench.engine.packing import Download, ranges, starts_of
from bench.engine.protocol import Generator, Plan, Request, Verifier
from bench.evidence import Draft
from bench.layers.mel import lengthen
from bench.runtime.clock import Clock
from bench.systems.granite.checkpoint import Checkpoint
from bench.systems.granite.encoder import audio_tokens
from bench.systems.granite.features import FrontEnd
from bench.systems.granite.heads import BLANK, POOL, ctc_heads, drafts, pooled


class StockGranite:
    """A checkpoint's stock modules."""

    def __init__(self, checkpoint: Checkpoint, front_end: FrontEnd) -> None:
        self.front_end = front_end
        self.encoder = checkpoint.model.model.encoder
        self.projector = checkpoint.model.model.projector
        self.llm = checkpoint.text_model()
        self.heads = ctc_heads(checkpoint)
        self.audio_token = checkpoint.model.config.audio_token_id


class StockTarget(AudioPromptTarget):
    """Takes each batch through all stages before the next."""

    max_waiting = 0

    def __init__(
        self, network: StockGranite, waves: Sequence[np.ndarray], tokenizer: Any, config: RunConfig, prompts: Prompts
    ) -> None:
        super().__init__(waves, tokenizer, config, prompts)
        self.head = config.decoding.draft
        self._network = network
        self._frames = network.front_end.frame_counts(waves)
        if self.head:  # the speculative script counts one frame more than the processor for half of all lengths
            self._frames = np.array([len(wave) // network.front_end.log_mel.hop // 2 + 1 for wave in waves])

    def reserve(self) -> int:
        return len(stored_batches(range(len(self.waves)), self.plan.batch_size)[0])

    def warm_up_clips(self) -> list[int]:
        return [int(self._frames.argmin())]

    def encode(self, clips: list[int]) -> Iterator[Encoded]:
        return map(self._encode_batch, stored_batches(clips, self.plan.batch_size))

    def _encode_batch(self, clips: list[int]) -> Encoded:
        encoder = self._network.encoder
        longest = max(len(self.waves[clip]) for clip in clips)
        features = self._network.front_end([lengthen(self.waves[clip], longest) for clip in clips])
        middle: list[Tensor] = []
        with encoder.layers[encoder.num_layers // 2 - 1].register_forward_hook(lambda _, __, out: middle.append(out)):
            states = encoder(features.unflatten(0, (len(clips), -1)).to(encoder.dtype)).last_hidden_state
        return Encoded(clips, states, self._drafts(states, middle[0], clips, self.head) if self.head else None)

    def _drafts(self, states: Tensor, middle: Tensor, clips: list[int], head: DraftHead) -> list[Draft]:
        encoder, width = self._network.encoder, states.shape[1]
        last = states[..., -encoder.config.hidden_dim :].flatten(0, 1)
        counts = np.full(len(clips), width)
        if head == DraftHead.bpe:  # its script, unlike the character head's, cuts the padded windows off
            speech = 1 - encoder.out(middle).float().softmax(-1)[..., BLANK]
            last, steps = pooled(last, speech.flatten(), starts_of(counts), counts)
            counts = np.minimum(-(-self._frames[clips] // POOL), steps)
            last = last[ranges(starts_of(steps), counts)]
        layer = self._network.heads[head]
        columns = best_path(layer.in_chunks(last), self.config.decoding.needs_frames)
        return drafts(Download(*columns).wait(), counts, head, layer.labels, self.tokenizer)

    def requests(self, encoded: Encoded, members: list[int]) -> list[Request]:
        clips = [encoded.clips[member] for member in members]
        sizes = audio_tokens(self._network.projector, self._frames[clips])
        audio = self._network.projector(encoded.states[members])
        return [self.request(clip, tokens[:size]) for clip, tokens, size in zip(clips, audio, sizes, strict=True)]

    def generator(self, verifier: Verifier, clock: Clock) -> Generator:
        return StockGenerator(self._network, self.plan, verifier, clock)


class StockGenerator(BatchGenerator):
    """The LLM's own `forward` and `generate`, on padded prompts."""

    def __init__(self, network: StockGranite, plan: Plan, verifier: Verifier, clock: Clock) -> None:
        super().__init__(plan, verifier, clock)
        self._llm = network.llm
        self._audio_token = network.audio_token

    def draft_logits(self, requests: list[Request]) -> Tensor:
        inputs = self._padded(requests, [request.draft for request in requests], "right")
        column = torch.arange(inputs.pop("input_ids").shape[1], device=self._llm.device)
        ends = inputs["attention_mask"].sum(1, keepdim=True)
        sizes = ends.new_tensor([len(request.draft) for request in requests])
        drafted = (column < ends) & (column >= ends - sizes[:, None])
        states = self._llm.model(**inputs, use_cache=False).last_hidden_state[drafted.roll(-1, 1)]
        return (self._llm.lm_head(states) / self._llm.config.logits_scaling).float()

    def search(self, requests: list[Request], kept: list[list[int]]) -> list[list[int]]:
        inputs = self._padded(requests, kept, "left")
        config = GenerationConfig(
            max_new_tokens=max(request.max_new_tokens for request in requests),
            num_beams=self.plan.beams,
            early_stopping=self.plan.beams > 1,
            repetition_penalty=self.plan.repetition_penalty,
            do_sample=False,
            eos_token_id=list(self.plan.end_tokens),
            pad_token_id=self.plan.end_token,
        )
        return self._llm.generate(**inputs, generation_config=config)[:, inputs["input_ids"].shape[1] :].tolist()

    def _padded(self, requests: list[Request], answers: list[list[int]], side: str) -> dict[str, Tensor]:
        """Each request's prompt followed by the start of an answer."""
        ids = [
            torch.tensor(
                [*self.plan.prefix, *[self._audio_token] * len(request.audio), *request.prompt_suffix, *answer]
            )
            for request, answer in zip(requests, answers, strict=True)
        ]
        ones = [torch.ones_like(row) for row in ids]
        mask = pad_sequence(ones, batch_first=True, padding_side=side).to(self._llm.device)
        # Padding with the audio token adds nothing to what a repetition penalty sees.
        padded = pad_sequence(ids, batch_first=True, padding_value=self._audio_token, padding_side=side).to(mask.device)
        is_audio = padded == self._audio_token
        embedded = self._llm.model.embed_tokens(padded.masked_fill(is_audio, 0))
        embedded[is_audio & mask.bool()] = torch.cat([request.audio for request in requests])
        return {"input_ids": padded, "inputs_embeds": embedded, "attention_mask": mask}
