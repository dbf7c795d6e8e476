"""Attention, on the kernel that suits its device, its dtype and the processor."""

from itertools import product
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from bench.engine.ops.linear import onednn_product
from bench.runtime import processor

ONEDNN_MIN_SCORES = 2**17  # of one head; below this, its two calls cost more than they save


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None, **options: Any) -> Tensor:
    """`F.scaled_dot_product_attention`. q, k, v: [batch, heads, length, dim]."""
    if q.is_cpu and not processor.multiplies(q.dtype):
        wide_mask = mask.float() if mask is not None and mask.is_floating_point() else mask
        return attention(q.float(), k.float(), v.float(), wide_mask, **options).to(q.dtype)
    is_large = q.shape[2] * k.shape[2] >= ONEDNN_MIN_SCORES
    if q.is_cpu and is_large and mask is None and not options and processor.prefers_onednn():
        return _head_by_head(q, k, v)
    return F.scaled_dot_product_attention(q, k, v, mask, **options)


def _head_by_head(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """One head's scores stay in the processor's cache between oneDNN's two products."""
    batch, heads, length, dim = q.shape
    out = q.new_empty(batch, length, heads, dim).transpose(1, 2)  # the callers' order
    for head in product(range(batch), range(heads)):
        scores = onednn_product(q[head] * dim**-0.5, k[head].contiguous())
        out[head] = onednn_product(scores.softmax(-1), v[head].T.contiguous())
    return out
