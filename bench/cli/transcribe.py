"""`draftbench transcribe FILE... KEY=VALUE...`: audio files to text."""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from bench.cli.arguments import ConfigFiles, configure_libraries, settings_parser
from bench.data.audio import Source
from bench.data.drafts import Drafts, note_draft
from bench.data.listing import audio_among
from bench.errors import UserError
from bench.records import Transcription
from bench.runner.hosting import MODEL_LOCK
from bench.store.files import write_atomically
from bench.store.transcripts import FORMATS
from bench.text import without_secrets

if TYPE_CHECKING:
    from bench.runner.transcriber import Transcriber

EXAMPLES = """examples:
  draftbench transcribe talk.mp3 model=whisper-small
  draftbench transcribe call.wav --start 5:00 --end 6:00 model=granite-4.1-2b-plus task=speakers
  draftbench transcribe *.flac --format srt --output subtitles model=granite-4.1-2b-plus task=timestamps"""


def seconds(text: str) -> float:
    """A time on the command line, in seconds."""
    if not re.fullmatch(r"(\d+:){0,2}\d+(\.\d+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not seconds, M:SS or H:MM:SS")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))


def main(argv: list[str]) -> int:
    """Runs the command. The status is 1 if a file could not be read, got no answer, or its transcript is truncated."""
    parser = settings_parser("transcribe", "Transcribe audio files with any model and task.", EXAMPLES)
    parser.add_argument("inputs", nargs="+", metavar="FILE|KEY=VALUE", help="files or folders, and the keys of a run")
    parser.add_argument("--format", choices=FORMATS, default="text", help="rttm needs Granite Speech Plus")
    parser.add_argument("--output", type=Path, metavar="DIR", help="write a file for each input, not standard output")
    parser.add_argument("--force", action="store_true", help="replace files in DIR")
    parser.add_argument("--start", type=seconds, default=0.0, help="where to begin in each file")
    parser.add_argument("--end", type=seconds, help="where to stop")
    args = parser.parse_intermixed_args(argv)
    is_setting = re.compile(r"[+~]*[\w.]+=|.*\.ya?ml$").match
    settings = [one for one in args.inputs if is_setting(one) and ("=" not in one or not Path(one).is_file())]

    names = [one for one in args.inputs if one not in settings]
    if address := next((name for name in names if "://" in name), None):
        raise UserError(f"{without_secrets(address)} is an address, and is not fetched; give a file's path")
    paths = [Path(name).expanduser() for name in names]
    files = audio_among(paths)
    targets = _targets(files, list(filter(Path.is_dir, paths)), args)
    if args.format == "rttm" and not any(one.startswith("task=") for one in settings):
        settings.append("task=speakers")

    configure_libraries()
    status = 0
    timed = args.format in ("srt", "rttm")
    results = transcriptions(files, settings, ConfigFiles.of(args), args.start, args.end, timed)
    for file, target, result in zip(files, targets, results, strict=True):
        if result.failure or result.truncated:
            problem = result.failure or "the transcript hit its token limit"
            print(f"draftbench: {result.path}: {problem}", file=sys.stderr)
            status = 1
        if result.failure:
            continue
        text = FORMATS[args.format].write(result)
        if target:
            if _is_beside_audio(target, file):
                note_draft(target, text)
            write_atomically(target, text)
        elif args.format == "text" and len(files) > 1:
            print(f"{result.path}\t{text}", end="", flush=True)
        else:
            print(text, end="", flush=True)
    return status


def transcriptions(
    recordings: Sequence[Source],
    settings: Sequence[str],
    config_files: ConfigFiles,
    start_s: float,
    end_s: float | None,
    timed: bool,
) -> Iterator[Transcription]:
    """Each recording's transcription, in order, as it is done. With `timed`, the words have times."""
    check_range(start_s, end_s)
    transcriber = load_transcriber(settings, config_files, timed=timed)

    from bench.runner.progress import say

    try:
        for note in transcriber.source.notes:
            say(note)
        yield from transcriber.transcribe(recordings, start_s, end_s, timed)
        for note in transcriber.notes:
            say(note)
    finally:
        transcriber.close()


def check_range(start_s: float, end_s: float | None) -> None:
    """Refuse times that are no range."""
    if not (start_s >= 0 and (end_s is None or end_s > start_s)):
        raise UserError("the time range must start at or after 0 and end after its start")


def load_transcriber(
    settings: Sequence[str], config_files: ConfigFiles, timed: bool = False, lasting: bool = False
) -> "Transcriber":
    """The model that these settings name. `timed` and `lasting` are as in `Transcriber`."""
    from bench.cli.settings import one_job, read_request, read_settings

    request = read_request(settings, multirun=False, files=config_files)
    request.refuse_plugins()
    config = one_job(request.jobs)
    timing = None
    if config.task.name == "speakers":
        timing = replace(config, task=read_settings(["task=timestamps"])[0].task)
    with MODEL_LOCK:  # transformers' lazy imports can fail when two threads start them
        from bench.runner.transcriber import Transcriber

    return Transcriber(config, timing, timed=timed, lasting=lasting)


def _is_beside_audio(target: Path, file: Path) -> bool:
    """There, a transcript could be taken for a reference."""
    return target.with_name(file.name).exists()


def _targets(files: list[Path], folders: list[Path], args: argparse.Namespace) -> list[Path | None]:
    if not files:
        raise UserError("name at least one audio file")
    if not args.output:
        if args.format == "srt" and len(files) > 1:
            raise UserError("subtitles for several files need --output DIR")
        return [None] * len(files)
    targets: dict[Path, Path] = {}
    drafts = Drafts()
    for file in files:
        name = file.relative_to(next(filter(file.is_relative_to, folders), file.parent))  # a folder keeps its layout
        target = args.output / name.with_name(f"{file.stem}.{FORMATS[args.format].suffix}")
        if target in targets:
            raise UserError(f"{targets[target]} and {file} would both be written to {target}")
        if target.exists() and _is_beside_audio(target, file) and target not in drafts:
            raise UserError(
                f"{target} lies beside its audio and may be a reference: remove it, or set another --output"
            )
        if target.exists() and not args.force:
            raise UserError(f"{target} exists: add --force to replace it")
        targets[target] = file
    return list(targets)
