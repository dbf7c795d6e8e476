"""The leaderboard's way, for cross-checks: stock modules, padded batches in stored order, and `generate`.

Its faults are kept on purpose: padded frames reach the encoder, the draft and the gate, and the BPE head
pools by the middle layer's state after self-conditioning.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, GenerationConfig

from bench.engine.checkpoint import Checkpoint
from bench.engine.encoder import ctc_heads
from bench.engine.features import HOP, FrontEnd, frame_count
from bench.engine.heads import POOL, best_path, collapse, pool
from bench.engine.ops import plain
from bench.engine.protocol import Answer, Heard, Judge, Plan, Request
from bench.runtime.clock import Clock

BATCH_SIZE = 16  # the leaderboard script's default


def stored_batches(count: int, batch_size: int | None) -> list[range]:
    size = batch_size or BATCH_SIZE
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


class StockEngine:
    def __init__(self, checkpoint: Checkpoint) -> None:
        model = checkpoint.model
        self.encoder, self.projector, self.device = model.model.encoder, model.model.projector, model.device
        self.audio_token = model.config.audio_token_id
        # The text model's own `generate`: some releases of the speech model's forget `logits_scaling`.
        with torch.device("meta"):
            self.llm = AutoModelForCausalLM.from_config(model.config.text_config).eval()
        self.llm.model, self.llm.lm_head = model.model.language_model, model.lm_head
        self.heads = ctc_heads(checkpoint, plain)
        self.front_end = FrontEnd(self.encoder.config.input_dim // 2, self.device)

    def prepare(self, waves: Sequence[np.ndarray], prompt_tokens: int, limits: Sequence[int], plan: Plan) -> int:
        heard = next(self.listen([min(waves, key=len)], plan))
        request = Request(0, self.project(heard, [0])[0], [0], 1)
        next(self.answer([request], plan, lambda *_: 0, Clock(self.device)))
        return len(self.groups(len(waves), plan)[0])

    def release(self) -> None:
        """Nothing is held between batches."""

    def groups(self, count: int, plan: Plan) -> list[range]:
        return stored_batches(count, plan.batch_size)

    def listen(self, waves: Sequence[np.ndarray], plan: Plan) -> Iterator[Heard]:
        longest = max(map(len, waves))
        features = self.front_end.frames([np.pad(wave, (0, longest - len(wave))) for wave in waves])
        features = features.unflatten(0, (len(waves), -1)).to(self.encoder.dtype)
        middle: list[Tensor] = []
        layer = self.encoder.layers[self.encoder.num_layers // 2 - 1]
        with layer.register_forward_hook(lambda _, __, state: middle.append(state)):
            states = self.encoder(features).last_hidden_state
        # The speculative script counts one frame more than the processor for half of all lengths.
        frames = [len(wave) // HOP // 2 + 1 if plan.head else frame_count(len(wave)) for wave in waves]
        heard = Heard(list(range(len(waves))), states, np.array(frames))
        if plan.head:
            last = states[..., -self.encoder.config.hidden_dim :]
            if plan.head == "bpe":
                spare = -last.shape[1] % POOL
                speech = F.pad(1 - self.encoder.out(middle[0]).float().softmax(-1)[..., 0], (0, spare))
                last = pool(F.pad(last, (0, 0, 0, spare)).unflatten(1, (-1, POOL)), speech.unflatten(1, (-1, POOL)))
            path, entropies = (t.cpu().numpy() for t in best_path(self.heads[plan.head], last.flatten(0, 1)))
            heard.labels, heard.entropies = collapse(path, entropies, np.full(len(waves), last.shape[1]))
        yield heard

    def project(self, heard: Heard, members: list[int]) -> list[Tensor]:
        sizes = -(-heard.frames[members] // self.projector.window_size) * self.projector.num_queries
        return [audio[:size] for audio, size in zip(self.projector(heard.states[members]), sizes, strict=True)]

    def answer(self, requests: list[Request], plan: Plan, judge: Judge, clock: Clock) -> Iterator[Answer]:
        kept: list[int | None] = [0] * len(requests)
        if any(request.draft for request in requests):
            clock.enter("verify")
            scored = zip(requests, self._verify(requests, plan), strict=True)
            kept = [judge(request, of_draft) if request.draft else 0 for request, of_draft in scored]
        yield from (Answer(request, None, 1) for request, count in zip(requests, kept, strict=True) if count is None)
        if rejected := [(r, r.draft[:count]) for r, count in zip(requests, kept, strict=True) if count is not None]:
            clock.enter("search")
            yield from self._generate(rejected, plan)

    def _padded(self, asked: list[tuple[Request, list[int]]], plan: Plan, side: str) -> dict[str, Tensor]:
        """Each request's prompt followed by some tokens."""
        ids = [
            torch.tensor([*plan.before, *[self.audio_token] * len(request.audio), *request.after, *more])
            for request, more in asked
        ]
        mask = pad_sequence([torch.ones_like(row) for row in ids], True, 0, side).to(self.device)
        # Padding with the audio token adds nothing to what a repetition penalty sees.
        padded = pad_sequence(ids, True, self.audio_token, side).to(self.device)
        is_audio = padded == self.audio_token
        embedded = self.llm.model.embed_tokens(padded.masked_fill(is_audio, 0))
        embedded[is_audio & mask.bool()] = torch.cat([request.audio for request, _ in asked])
        return {"input_ids": padded, "inputs_embeds": embedded, "attention_mask": mask}

    def _verify(self, requests: list[Request], plan: Plan) -> list[np.ndarray]:
        inputs = self._padded([(request, request.draft) for request in requests], plan, "right")
        ids, ends = inputs.pop("input_ids"), inputs["attention_mask"].sum(1, keepdim=True)
        sizes = [len(request.draft) for request in requests]
        column = torch.arange(ids.shape[1], device=self.device)
        drafted = (column < ends) & (column >= ends - ends.new_tensor(sizes)[:, None])
        hidden = self.llm.model(**inputs, use_cache=False).last_hidden_state[drafted.roll(-1, 1)]
        logits = self.llm.lm_head(hidden) / self.llm.config.logits_scaling
        probabilities = logits.float().softmax(-1).gather(1, ids[drafted][:, None])[:, 0]
        return np.split(probabilities.cpu().numpy(), np.cumsum(sizes)[:-1])

    def _generate(self, rejected: list[tuple[Request, list[int]]], plan: Plan) -> Iterator[Answer]:
        inputs = self._padded(rejected, plan, "left")
        config = GenerationConfig(
            max_new_tokens=max(request.limit for request, _ in rejected),
            num_beams=plan.beams,
            early_stopping=plan.beams > 1,
            repetition_penalty=plan.repetition_penalty,
            do_sample=False,
            eos_token_id=plan.end,
            pad_token_id=plan.end,
        )
        output = self.llm.generate(**inputs, generation_config=config)[:, inputs["input_ids"].shape[1] :]
        for (request, kept), row in zip(rejected, output.tolist(), strict=True):
            row = row[: request.limit]
            tokens = row[: row.index(plan.end)] if plan.end in row else row
            passes = bool(request.draft) + min(len(tokens) + 1, request.limit)
            yield Answer(request, kept + tokens, passes, truncated=plan.end not in row)
