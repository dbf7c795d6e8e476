"""CUDA graphs, for passes so small that launching their kernels one by one takes longer than running them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from bench.engine.ops.checked import reporting_failure, require_close

Tensors = tuple[Tensor, ...]
# Records a function on static inputs, and gives the call that runs it again and its static outputs.
Capture = Callable[[Callable[..., Tensors], Tensors], tuple[Callable[[], None], Tensors]]


@dataclass
class _Graph:
    padding: Tensors
    inputs: Tensors
    outputs: Tensors
    replay: Callable[[], None]


class Graphs:
    """One function, captured at several sizes. Inputs are padded to the least size that holds them."""

    def __init__(self, function: Callable[..., Tensors], paddings: Iterable[Tensors], sample: Tensors) -> None:
        """`paddings` are harmless inputs, for each size in ascending order.

        `sample` is a real input that fits the least. On it, each graph must give the first output of a plain call.
        """
        self._graphs: list[_Graph] = []
        rows = len(sample[0])
        with reporting_failure("a CUDA graph"), capturing() as capture:
            for padding in reversed(list(paddings)):  # the largest first, so that the others fit in its memory
                inputs = tuple(tensor.clone(memory_format=torch.contiguous_format) for tensor in padding)
                _load(inputs, sample, padding)
                expected = function(*inputs)[0][:rows].clone()  # also compiles kernels, which a capture may not
                _load(inputs, padding, padding)
                replay, outputs = capture(function, inputs)
                _load(inputs, sample, padding)
                replay()  # the first replay also uploads the graph
                require_close("a CUDA graph", outputs[0][:rows], expected)
                self._graphs.insert(0, _Graph(padding, inputs, outputs, replay))

    def replay(self, *given: Tensor) -> Tensors | None:
        """The outputs, as long as the first input and valid until the next replay; None if no size fits."""
        for graph in self._graphs:
            if all(len(tensor) <= len(buffer) for tensor, buffer in zip(given, graph.inputs, strict=True)):
                _load(graph.inputs, given, graph.padding)
                graph.replay()
                return tuple(output[: len(given[0])] for output in graph.outputs)
        return None


def _load(buffers: Tensors, given: Tensors, padding: Tensors) -> None:
    for buffer, tensor, filler in zip(buffers, given, padding, strict=True):
        if len(tensor) < len(buffer):
            buffer.copy_(filler)
        buffer[: len(tensor)].copy_(tensor, non_blocking=True)


@contextmanager
def capturing() -> Iterator[Capture]:
    """Work on the capture stream. The graphs that are captured meanwhile share their memory."""
    pool = torch.cuda.graph_pool_handle()

    def capture(function: Callable[..., Tensors], inputs: Tensors) -> tuple[Callable[[], None], Tensors]:
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(pool, capture_error_mode="thread_local")
        try:
            outputs = function(*inputs)
        finally:
            graph.capture_end()
        return graph.replay, outputs

    stream = _capture_stream(torch.cuda.current_device())
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        yield capture
    stream.synchronize()


@cache
def _capture_stream(device: int) -> torch.cuda.Stream:
    """One for all captures, since cuBLAS keeps a workspace for each stream that it has seen."""
    return torch.cuda.Stream(device)
