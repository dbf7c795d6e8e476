"""A Parakeet transducer's prediction and joint networks, as the search takes them."""

from typing import Any

import torch
from torch import Tensor


class Network:
    """A `Transducer` on a transformers model's own weights."""

    def __init__(self, model: Any, ends: list[int]) -> None:
        self.decoder = model.decoder
        self.stock_joint = model.joint
        self.labels = model.config.vocab_size
        self.blank = model.config.blank_token_id
        self.start = model.generation_config.decoder_start_token_id
        self.ends = ends
        self.has_durations = hasattr(model.config, "durations")
        self.max_symbols = model.config.max_symbols_per_step

    def zero_state(self, clips: int) -> Tensor:
        """[clips, 2 * layers, width]: each LSTM layer's output, then its cell."""
        lstm = self.decoder.lstm
        return lstm.weight_hh_l0.new_zeros(clips, 2 * lstm.num_layers, lstm.hidden_size)

    def predict(self, labels: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """A cell at a time, since cuDNN's whole LSTM plans anew for each number of clips."""
        x = self.decoder.embedding(labels)
        new_state = []
        for weights, layer_state in zip(self.decoder.lstm.all_weights, state.split(2, 1), strict=True):
            x, cell = torch.lstm_cell(x, layer_state.unbind(1), *weights)
            new_state += [x, cell]
        return self.decoder.decoder_projector(x), torch.stack(new_state, 1)

    def joint(self, frames: Tensor, predictions: Tensor) -> Tensor:
        """The labels' logits, then any durations'."""
        return self.stock_joint(decoder_hidden_states=predictions, encoder_hidden_states=frames)
