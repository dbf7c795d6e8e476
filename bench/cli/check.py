"""`draftbench check KEY=VALUE...`: the packed engine against stock transformers, on the user's weights and clips."""

from dataclasses import replace

from bench.cli.arguments import configure_libraries, read_arguments, settings_parser
from bench.config.choices import Dtype, EngineName, Sample
from bench.errors import UserError
from bench.text import printable

DESCRIPTION = """Decode the same clips with the packed engine, batched, and with stock transformers, one at a time.
The stock side shares no front end, prompt or cascade with ours. Both run in float32, where drafts, routes and
texts must be equal. Exit status 1 means that they are not.

The keys are those of a run. Unless max_eval_samples is set, it takes 32 rows."""
EXAMPLE = "example:\n  draftbench check model=granite-4.0-1b dataset=librispeech_clean decoding=speculative"
ROWS = 32


def main(argv: list[str]) -> int:
    """Run the command, and return its exit status."""
    parser = settings_parser("check", DESCRIPTION, EXAMPLE)
    parser.add_argument("settings", nargs="+", metavar="KEY=VALUE", help="the keys of a run")
    parser.set_defaults(multirun=False)
    args = parser.parse_intermixed_args(argv)

    from bench.cli.settings import one_job

    config = one_job(read_arguments(args, args.settings))
    if config.model.url:
        raise UserError("check holds local weights to stock transformers, so it cannot take a served model")
    config = replace(
        config, engine=EngineName.packed, dtype=Dtype.float32, max_eval_samples=config.max_eval_samples or ROWS
    )
    configure_libraries()

    import torch

    from bench.runner.conformance import mismatches
    from bench.runner.jobs import plan_jobs
    from bench.runner.windows import in_windows

    (job,) = plan_jobs([config])
    first = config.sample == Sample.first
    selection = job.corpus.select(job.scorer.keeps, config.max_eval_samples, config.seed, first)
    system = job.model.load()
    readable = (clip for clip in selection.clips() if not clip.failure)
    checked, differing = 0, set()
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):  # else stock's convolutions are not float32
        for window in in_windows(readable, system.window_s(job.config), job.config):
            checked += len(window)
            for mismatch in mismatches(system, [clip.audio for clip in window], job.config):
                row = window[mismatch.clip].index
                differing.add(row)
                print(printable(selection.utterances[row].id), mismatch.field)
                print(f"  packed: {mismatch.ours!r}\n  stock:  {mismatch.stock!r}")
    if not checked:
        raise UserError(f"no clip of {job.corpus.label} could be read")
    for note in system.notes:
        print(note)
    print(f"{checked - len(differing)} of {checked} rows agree.")
    return 1 if differing else 0
