"""From hidden states to scores for labels."""

from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.engine.ops.linear import make_linear

LANE = 128  # an odd vocabulary would put the product on a slow kernel
MAX_LOGITS = {"cpu": 2**21, "cuda": 2**28}  # at once


class Head:
    """A linear layer with float32 logits, padded to whole lanes with labels that cannot occur."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.labels = len(weight)
        padding = -self.labels % LANE
        self.weight = F.pad(weight, (0, 0, 0, padding)) if padding else weight
        self._product = make_linear(self.weight)
        self.bias = None if bias is None else F.pad(bias.float(), (0, padding))

    def __call__(self, states: Tensor) -> Tensor:
        """[rows, hidden] to [rows, padded labels]."""
        logits = self._product.unrounded(states)
        if self.bias is not None:
            logits += self.bias
        logits[:, self.labels :] = -torch.inf
        return logits

    @property
    def max_rows(self) -> int:
        """How many rows' logits are held at once."""
        return max(1, MAX_LOGITS[self.weight.device.type] // len(self.weight))

    def in_chunks(self, states: Tensor) -> Iterator[Tensor]:
        """The logits, `max_rows` at a time."""
        return map(self, states.split(self.max_rows))

    def score(self, states: Tensor, tokens: Tensor, rule: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """What `rule` makes of each row's logits and its token."""
        return torch.cat(list(map(rule, self.in_chunks(states), tokens.split(self.max_rows))))


def top_tokens(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk` of a head's scores. The best labels lie in the lanes with the best maxima, which is far less to sort."""
    lanes = scores.unflatten(1, (-1, LANE))
    best_lanes = lanes.amax(-1).topk(min(count, lanes.shape[1])).indices
    values, at = lanes.gather(1, best_lanes[..., None].expand(-1, -1, LANE)).flatten(1).topk(count)
    return values, best_lanes.gather(1, at // LANE) * LANE + at % LANE
