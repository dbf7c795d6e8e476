"""Loading weights through transformers, and choosing their precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from bench.errors import UserError


@contextmanager
def loading(what: str) -> Iterator[None]:
    """Turn a library's failure to load `what` into a message."""
    try:
        yield
    except (UserError, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # each file format has its own classes
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(f"cannot load {what}: {reason}") from error


def load_weights(auto_class: Any, folder: Path, dtype: torch.dtype, **options: Any) -> Any:
    """`from_pretrained`, but a weight that the files lack is an error, not a random one."""
    with loading(f"the model in {folder}"):
        model, report = auto_class.from_pretrained(folder, dtype=dtype, output_loading_info=True, **options)
    # wav2vec2 checkpoints lack the vector that masks frames in training.
    if missing := sorted(key for key in report["missing_keys"] if not key.endswith("masked_spec_embed")):
        raise UserError(f"the model in {folder} lacks {len(missing)} weights, such as {missing[0]}")
    return model.eval().requires_grad_(False)


def merge_adapter(model: Any, folder: Path) -> Any:
    """The model with a PEFT adapter added into its weights, so that no way of calling it can miss the adapter."""
    from peft import PeftConfig, PeftModel

    with loading(f"the adapter in {folder}"):
        config = PeftConfig.from_pretrained(str(folder))
        adapted = PeftModel(model, config)
        report = adapted.load_adapter(str(folder), "default", torch_device="cpu")
        if lacking := report.missing_keys + report.unexpected_keys:
            raise UserError(f"the adapter in {folder} does not fit its base model, as at {lacking[0]}")
        return adapted.merge_and_unload().eval().requires_grad_(False)


class NarrowLinear(nn.Module):
    """A linear layer that computes in a narrow dtype, within a model that is otherwise in float32.

    An int8 layer keeps its float32 weights, for the packed engine to quantize.
    """

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.quantized = dtype == torch.int8
        self.layer = layer if self.quantized else layer.to(dtype)

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x.to(self.layer.weight.dtype)).float()

    @property
    def weight(self) -> Tensor:
        """For the models that multiply by it themselves."""
        return self.layer.weight.float()

    @property
    def bias(self) -> Tensor | None:
        """Likewise."""
        return None if self.layer.bias is None else self.layer.bias.float()


def narrow_block_linears(model: nn.Module, dtype: torch.dtype) -> None:
    """Cast only the linear layers of the model's blocks. They hold most of its arithmetic, and mind rounding least."""
    for name, module in list(model.named_modules()):
        if isinstance(module, nn.Linear) and ".layers." in f".{name}" and "adapter" not in name:
            model.set_submodule(name, NarrowLinear(module, dtype))
