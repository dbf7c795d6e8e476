"""Running models inside a caller's process: one at a time, without output, and leaving its state as it was."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

# Held to import, load or run a model. transformers' loading changes torch's defaults for the whole process while it
# lasts, and a CUDA graph's capture fails if another thread synchronizes the device.
MODEL_LOCK = threading.RLock()
QUIET: ContextVar[bool] = ContextVar("quiet", default=False)
LIBRARY_LOGGERS = ("transformers", "huggingface_hub")  # each prints through a handler of its own


@contextmanager
def quietly(quiet: bool = True) -> Iterator[None]:
    """Within it, this thread shows no messages and no progress."""
    token = QUIET.set(quiet)
    try:
        yield
    finally:
        QUIET.reset(token)


@contextmanager
def loading_turn() -> Iterator[None]:
    """Hold `MODEL_LOCK` for work that loads models, and put back the caller's random state and CUDA device."""
    with MODEL_LOCK, ExitStack() as stack:
        import torch

        stack.enter_context(torch.random.fork_rng(devices=[]))  # a new layer draws weights before it gets its own
        if torch.cuda.is_initialized():
            stack.callback(torch.cuda.set_device, torch.cuda.current_device())
        if QUIET.get():
            stack.enter_context(_without_library_output())
        yield


@contextmanager
def _without_library_output() -> Iterator[None]:
    from huggingface_hub import constants, utils
    from transformers.utils.logging import set_tqdm_hook

    for name in LIBRARY_LOGGERS:
        for handler in logging.getLogger(name).handlers:
            handler.addFilter(_is_outside_quiet_work)  # it stays, for the decoding that follows
    with ExitStack() as stack:
        hook = set_tqdm_hook(lambda tqdm, arguments, options: tqdm(*arguments, **options | {"disable": True}))
        stack.callback(set_tqdm_hook, hook)
        if constants.HF_HUB_DISABLE_PROGRESS_BARS is None and not utils.are_progress_bars_disabled():
            utils.disable_progress_bars()
            stack.callback(utils.enable_progress_bars)
        yield


def _is_outside_quiet_work(_: logging.LogRecord) -> bool:
    return not QUIET.get()
