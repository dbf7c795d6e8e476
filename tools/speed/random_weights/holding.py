"""Ending the answers of a model with random weights where a real model's would end."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.config.run import RunConfig
from bench.decoding.target import Encoded, Target
from bench.engine.ops.protocol import Ops
from bench.engine.protocol import Request
from bench.records import SAMPLE_RATE


def token_count(samples: int, tokens_per_s: float) -> int:
    """The decoder's steps for a clip. The last stands for the end token."""
    return math.ceil(tokens_per_s * samples / SAMPLE_RATE) + 1


def hold(system: Any, tokens_per_s: float) -> None:
    """Make each clip's `token_count` its limit on the packed engine, which has no setting for a limit by length."""
    make_target = system.target

    def held_target(waves: Sequence[np.ndarray], config: RunConfig, ops: Ops) -> Target:
        target = make_target(waves, config, ops)
        make_requests = target.requests

        def held_requests(encoded: Encoded, members: list[int]) -> list[Request]:
            requests = make_requests(encoded, members)
            for request in requests:
                request.max_new_tokens = token_count(len(target.waves[request.clip]), tokens_per_s)
            return requests

        target.requests = held_requests
        return target

    system.target = held_target
