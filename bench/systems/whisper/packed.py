"""Whisper on the packed engine. A long clip goes window by window, each starting at the last one's final timestamp."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bench.config.choices import Method
from bench.config.run import RunConfig
from bench.decoding.target import Encoded, Target, plan_for
from bench.engine.ops.protocol import Ops
from bench.engine.packed import Demand
from bench.engine.packing import longest_first
from bench.engine.protocol import Generation, Generator, Request, Verifier
from bench.layers.window_encoder import ENCODER_WIDTHS, MELS_PER_FRAME, WINDOWS_AT_ONCE
from bench.records import Route, Transcript
from bench.runtime.clock import Clock
from bench.systems.whisper.network import PackedWhisper
from bench.systems.whisper.vocabulary import keyword_prompt

LIKELY_DRAFT_TOKENS = 48


@dataclass
class _Progress:
    """A clip that is being decoded."""

    language: str | None  # None until it is detected
    features: Tensor | None = None  # kept only if the clip is longer than a window
    seek: int = 0  # the mel frame at which its window starts
    tokens: list[int] = field(default_factory=list)
    passes: int = 0
    truncated: bool = False
    hint: list[int] = field(default_factory=list)


def finished_segments(tokens: list[int], first_timestamp: int) -> tuple[list[int], int | None]:
    """The tokens to keep of a window's, and the frame to go on from; None if the whole window is done.

    Two timestamps in a row end one segment and open the next. Unless the window ends with a closed segment,
    what follows the last such pair is cut off, and is decoded again in the next window.
    """
    is_time = [token >= first_timestamp for token in tokens]
    pairs = [at for at in range(len(tokens) - 1) if is_time[at] and is_time[at + 1]]
    if not pairs or is_time[-2:] == [False, True]:
        return tokens, None
    return tokens[: pairs[-1] + 2], tokens[pairs[-1]] - first_timestamp or None  # at 0 it would never get on


class PackedTarget(Target):
    """`language` is the model's code, or None to detect each clip's."""

    def __init__(
        self,
        network: PackedWhisper,
        tokenizer: Any,
        ops: Ops,
        waves: Sequence[np.ndarray],
        config: RunConfig,
        language: str | None,
    ) -> None:
        super().__init__(waves, tokenizer, plan_for(config, network.vocabulary.end))
        self._network = network
        self._vocabulary = network.vocabulary
        self._ops = ops
        self._config = config
        self._language = language
        self._keywords = keyword_prompt(config.task.keywords, tokenizer)
        self._max_new_tokens = config.decoding.max_new_tokens or network.max_positions
        self._batch_windows = min(WINDOWS_AT_ONCE[network.log_mel.device.type], config.batch_limit or len(waves))
        self._progress: dict[int, _Progress] = {}
        self._detected: list[Request] = []
        self._unfinished: list[int] = []
        # An encoded window is large, so the encoder stays only a little ahead of the decoder.
        self.max_waiting = network.engine.max_sequences(self.plan) // 2

    def reserve(self) -> int:
        encoder, each = self._network.encoder, np.ones(len(self.waves), int)
        drafts = each if self._config.decoding.method == Method.speculative else 0 * each
        window_values = encoder.frames * encoder.hidden_size
        demand = Demand(
            prompts=each * (len(self._keywords) + 4),
            max_drafts=drafts * self._network.max_positions,
            likely_drafts=drafts * LIKELY_DRAFT_TOKENS,
            max_new_tokens=each * self._max_new_tokens,
            encoder_values=self._batch_windows * ENCODER_WIDTHS * window_values,
            waiting_values=int(self.max_waiting + self._batch_windows) * window_values,
        )
        return min(self._network.engine.reserve(demand, self.plan, self._ops), len(self.waves))

    def warm_up_clips(self) -> list[int]:
        return longest_first([len(wave) for wave in self.waves])[-self._batch_windows :]

    def encode(self, clips: list[int]) -> Iterator[Encoded]:
        order = [clips[at] for at in longest_first([len(self.waves[clip]) for clip in clips])]
        for start in range(0, len(order), self._batch_windows):
            batch = order[start : start + self._batch_windows]
            yield Encoded(batch, self._network.encoder(self._windows(batch)))

    def _windows(self, clips: list[int]) -> Tensor:
        """Each clip's mel frames from where it stands, filled with zeros past its end."""
        progress = [self._progress.setdefault(clip, _Progress(self._language)) for clip in clips]
        lacking = [self.waves[clip] for clip, one in zip(clips, progress, strict=True) if one.features is None]
        computed = iter(self._network.features(lacking) if lacking else ())
        windows, size = [], self._network.window_mels
        for one in progress:
            features = next(computed) if one.features is None else one.features
            if len(features) > size:
                one.features = features
            window = features[one.seek : one.seek + size]
            windows.append(F.pad(window, (0, 0, 0, size - len(window))))
        return torch.stack(windows)

    def requests(self, encoded: Encoded, members: list[int]) -> list[Request]:
        return [self._request(encoded.clips[member], encoded.states[member]) for member in members]

    def _request(self, clip: int, audio: Tensor) -> Request:
        progress = self._progress[clip]
        if progress.language is None:
            return Request(clip, audio, [self._vocabulary.start], max_new_tokens=1)
        is_long = len(self.waves[clip]) > self._network.window_samples
        prompt = self._keywords + self._vocabulary.prompt(progress.language, timestamps=is_long)
        # A long clip's draft covers more than this window. Any other leaves room for its end token and a search.
        max_draft_tokens = 0 if is_long else self._network.max_positions - len(prompt) - 1
        return Request(clip, audio, prompt, self._max_new_tokens, max_draft_tokens, hint=progress.hint)

    def generator(self, verifier: Verifier, clock: Clock) -> Generator:
        return self._network.engine.scheduler(verifier, clock)

    def draft_tokens(self, texts: list[str]) -> list[list[int]]:
        """Whisper writes a space before every word."""
        return super().draft_tokens([f" {text}" if text else "" for text in texts])

    def finish(self, generation: Generation, tokens: list[int]) -> Transcript | None:
        request = generation.request
        progress = self._progress[request.clip]
        progress.passes += generation.passes
        progress.hint = request.hint
        if progress.language is None:
            progress.language = next(code for code, token in self._vocabulary.languages.items() if token == tokens[0])
            self._detected.append(self._request(request.clip, request.audio))
            return None
        kept, next_frame = finished_segments(tokens, self._vocabulary.first_timestamp)
        progress.tokens += kept
        progress.truncated |= generation.truncated
        progress.seek += MELS_PER_FRAME * next_frame if next_frame else self._network.window_mels
        if progress.seek < (self._network.window_mels if progress.features is None else len(progress.features)):
            self._unfinished.append(request.clip)
            return None
        del self._progress[request.clip]
        text = self.tokenizer.decode(progress.tokens, skip_special_tokens=True).strip()
        detected = None if self._language else progress.language
        return Transcript(text, Route.ar, truncated=progress.truncated, llm_passes=progress.passes, language=detected)

    def follow_ups(self, clock: Clock) -> list[Request]:
        requests, self._detected = self._detected, []
        unfinished, self._unfinished = self._unfinished, []
        if unfinished:
            clock.enter("encode")
            for encoded in self.encode(unfinished):
                requests += self.requests(encoded, list(range(len(encoded.clips))))
        return requests
