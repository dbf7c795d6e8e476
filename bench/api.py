"""Python calls that take settings as the command line does."""

import gc
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from bench.cli.arguments import ConfigFiles
from bench.cli.transcribe import check_range, load_transcriber, transcriptions
from bench.data.recordings import Audio, recordings_of
from bench.errors import UserError
from bench.records import Transcription
from bench.runner.hosting import loading_turn, quietly

if TYPE_CHECKING:
    import pandas as pd

    from bench.runner.transcriber import Transcriber

Setting = str | os.PathLike  # KEY=VALUE, or a YAML file of settings


class LoadedModel:
    """What `load` gives. Threads may share it, and their calls are batched. It prints nothing."""

    def __init__(self, transcriber: "Transcriber") -> None:
        self._transcriber = transcriber

    def transcribe(
        self, audio: Audio | Iterable[Audio], *, start_s: float = 0, end_s: float | None = None, timed: bool = False
    ) -> list[Transcription]:
        """A `Transcription` for each recording, as from `bench.api.transcribe`: a list, also for one."""
        check_range(start_s, end_s)
        with quietly():
            return list(self._transcriber.transcribe(recordings_of(audio), start_s, end_s, timed))

    @property
    def notes(self) -> list[str]:
        """What the command line would have printed about the checkpoint and how it ran."""
        return [*self._transcriber.source.notes, *self._transcriber.notes]

    def close(self) -> None:
        """Free the model. Later calls raise `UserError`."""
        self._transcriber.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load(*settings: Setting, config_dir: str | os.PathLike | None = None) -> LoadedModel:
    """Load a model once, for many calls: `load("best.yaml").transcribe((samples, 16_000))[0].text`.

    `config_dir` is a folder of your own presets.
    """
    with quietly():
        return LoadedModel(load_transcriber(_arguments(settings), _files(config_dir), lasting=True))


def transcribe(
    files: Audio | Iterable[Audio],
    *settings: Setting,
    start_s: float = 0,
    end_s: float | None = None,
    timed: bool = False,
) -> list[Transcription]:
    """Transcribe audio files, or folders of them: `transcribe(["a.wav"], "model=whisper-small")[0].text`.

    A file's bytes or `(array, rate)` may stand for a file. Each call loads the model; `load` keeps it.
    With `timed`, every word gets a start and an end. An unreadable file has a `failure` and no text.
    """
    return list(transcriptions(recordings_of(files), _arguments(settings), ConfigFiles(), start_s, end_s, timed))


def sweep(
    *settings: Setting, config_dir: str | os.PathLike | None = None, quiet: bool = False
) -> "tuple[pd.DataFrame, pd.DataFrame]":
    """Run and store what `draftbench -m` would. Returns the frames of `load_results`, for these runs alone.

    A job that fails gives a warning, or `UserError` if all do. Unless `quiet`, progress goes to standard error.
    """
    from bench.cli.application import check_request
    from bench.cli.settings import read_request

    arguments = _arguments(settings)
    if not arguments:
        raise UserError('a sweep needs settings, such as "experiment=demo"')
    request = read_request(arguments, multirun=True, files=_files(config_dir))
    check_request(request)
    if request.launches:
        raise UserError("only the command goes through a launcher: add hydra/launcher=basic to run the jobs here")
    with quietly(quiet), loading_turn():
        import pandas as pd

        from bench.cli.running import run_request
        from bench.report.frames import load_results
        from bench.runner.workers import Workers

        was_frozen = gc.get_freeze_count() > 0
        try:
            # A caller's own Hydra application is set aside for as long as Hydra runs ours.
            outcome, _ = run_request(request, arguments, Workers(), under_hydra=request.needs_hydra)
        finally:
            if not was_frozen:  # a sweep freezes all that exists, the caller's objects too
                gc.unfreeze()
    if not outcome.runs:
        raise UserError(f"no job finished: {outcome.failures[0]}")
    for failure in outcome.failures:
        warnings.warn(f"a job failed, and is not in the frames: {failure}", stacklevel=2)
    names = [run.name for run in outcome.runs]
    runs, utterances = (
        pd.concat([frame[frame["run"].isin(names)] for frame in frames], ignore_index=True)
        for frames in zip(*map(load_results, outcome.results_dirs), strict=True)
    )
    return runs, utterances


def _arguments(settings: Iterable[Setting]) -> list[str]:
    for setting in settings:
        if not isinstance(setting, str | os.PathLike):
            raise UserError(f'each setting is "KEY=VALUE" or the path of a YAML file, not {type(setting).__name__}')
    return [os.fspath(setting) for setting in settings]


def _files(config_dir: str | os.PathLike | None) -> ConfigFiles:
    return ConfigFiles(None if config_dir is None else Path(config_dir).expanduser())
