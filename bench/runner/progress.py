"""What a waiting user sees. It goes to standard error, which keeps results apart for a pipe."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column

from bench.runner.hosting import QUIET
from bench.runner.timing import Advance
from bench.text import without_secrets

LOG_EVERY_S = 30  # where there is no terminal to draw in


def say(message: str) -> None:
    """Print a line as it is, but for credentials."""
    if QUIET.get():
        return
    Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True).print(without_secrets(message))


@contextmanager
def waiting_lock(path: Path) -> Iterator[None]:
    """Hold a lock on `path`, so that another command that is making the same thing finishes it first."""
    lock = FileLock(path)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say(f"Waiting for another process that is making {path.name.removesuffix('.lock')}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def progress_bar(
    title: str, durations_s: Sequence[float | None], shown: bool = True, with_rtfx: bool = True
) -> Iterator[Advance]:
    """A bar over seconds of audio if all are known, else over rows. Its RTFx is by the wall clock, with reading."""
    if QUIET.get():
        yield lambda *_: None
        return
    known = all(durations_s)
    total = sum(filter(None, durations_s)) if known else len(durations_s)
    console = Console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=2)),
        BarColumn(None, table_column=Column(ratio=1)),
        TaskProgressColumn(),
        TextColumn("RTFx {task.fields[rtfx]:.0f}" if with_rtfx else ""),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        expand=True,
        refresh_per_second=2,
        speed_estimate_period=600,
        disable=not (shown and console.is_terminal),
    )
    task = bar.add_task(title, total=total, rtfx=0)
    began = logged = drawn = time.perf_counter()
    audio_s = done = 0.0

    def advance(more_audio_s: float, rows: float) -> None:
        nonlocal audio_s, done, logged, drawn
        audio_s += more_audio_s
        done += more_audio_s if known else rows
        now = time.perf_counter()
        if now - drawn > 0.25:  # this runs inside the clock, once for each clip
            bar.update(task, completed=done, rtfx=audio_s / (now - began))
            drawn = now
        if shown and bar.disable and done and now - logged > LOG_EVERY_S:
            left_s = max(0, total - done) * (now - began) / done
            speed = f" RTFx {audio_s / (now - began):.0f}," if with_rtfx else ""
            say(f"  {min(1, done / total):.0%},{speed} {left_s:.0f} s left")
            logged = now

    with bar:
        yield advance
