"""Which tokens Whisper may write next. All is read from each row's history on the device, so a graph can hold it."""

import torch
from torch import Tensor

from bench.systems.whisper.vocabulary import Vocabulary


class WhisperLogits:
    """A `LogitsProcessor` that does what transformers' suppression, timestamp rules and language detection do.

    A prompt that ends with the start token asks for the language, and one without `<|notimestamps|>` for timestamps.
    """

    def __init__(self, vocabulary: Vocabulary, labels: int, device: torch.device) -> None:
        self.vocabulary = vocabulary
        self.task_tokens = 1 if vocabulary.transcribe is None else 3  # the start token, the language and the task
        self.labels = torch.arange(labels, device=device)

        def among(tokens: list[int]) -> Tensor:
            return torch.isin(self.labels, torch.tensor(tokens, dtype=torch.long, device=device))

        # For a row that is to name the language, to write its first token, and to write a later one.
        self.barred = torch.stack(
            [
                ~among(list(vocabulary.languages.values())),
                among(vocabulary.suppressed + vocabulary.suppressed_first),
                among(vocabulary.suppressed),
            ]
        )

    def __call__(self, scores: Tensor, history: Tensor, positions: Tensor) -> None:
        positions = positions[:, None]
        start = (history == self.vocabulary.start).int().argmax(1, keepdim=True)
        after_task = (start + self.task_tokens).clamp_(max=history.shape[1] - 1)
        untimed = history.gather(1, after_task) == self.vocabulary.no_timestamps
        written = positions + 1 - after_task - untimed.long()  # negative while the language is to be named
        scores.masked_fill_(self.barred[written[:, 0].sign() + 1], -torch.inf)
        self._apply_timestamp_rules(scores, history, positions, written, timed=~untimed & (written >= 0))

    def _apply_timestamp_rules(
        self, scores: Tensor, history: Tensor, positions: Tensor, written: Tensor, timed: Tensor
    ) -> None:
        """Times open and close each segment, never go back, and win once they are likelier together than any text."""
        vocabulary, first = self.vocabulary, self.vocabulary.first_timestamp
        last_is_time = history.gather(1, positions) >= first  # no prompt holds a time
        previous_is_time = (written < 2) | (history.gather(1, (positions - 1).clamp_(min=0)) >= first)
        closed = last_is_time & ~previous_is_time  # a segment has just ended
        opened = last_is_time & previous_is_time

        latest = history.amax(1, keepdim=True)
        earliest = torch.where(closed, latest, latest + 1)
        barred_times = opened | (self.labels[first:] < earliest)
        if vocabulary.max_initial_timestamp is not None:
            barred_times |= (written == 0) & (self.labels[first:] > first + vocabulary.max_initial_timestamp)
        barred_text = (written == 0) | (closed & (self.labels[:first] < vocabulary.end))
        barred_text |= self.labels[:first] == vocabulary.no_timestamps

        text, times = scores[:, :first], scores[:, first:]
        text.masked_fill_(timed & barred_text, -torch.inf)
        times.masked_fill_(timed & barred_times, -torch.inf)
        text.masked_fill_(timed & (times.logsumexp(1, keepdim=True) > text.amax(1, keepdim=True)), -torch.inf)
