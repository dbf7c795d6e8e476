"""`draftbench check KEY=VALUE...`: the packed engine against stock transformers, on the user's weights and clips."""

from dataclasses import replace

from bench.cli.arguments import configure_libraries, read_arguments, settings_parser
from bench.config.choices import Dtype, EngineName
from bench.errors import UserError

DESCRIPTION = """Decode the same clips with the packed engine, batched, and with stock transformers, one at a time.
Both run in float32, where drafts, routes and texts must be equal. Exit status 1 means that they are not.

The keys are those of a run. Unless max_eval_samples is set, it takes 32 rows."""
EXAMPLE = "example:\n  draftbench check model=granite-4.0-1b dataset=librispeech_clean decoding=speculative"
ROWS = 32
TOLERANCE = 1e-3  # on entropies and probabilities


def main(argv: list[str]) -> int:
    parser = settings_parser("check", DESCRIPTION, EXAMPLE)
    parser.add_argument("settings", nargs="+", metavar="KEY=VALUE", help="the keys of a run")
    parser.set_defaults(multirun=False)
    args = parser.parse_intermixed_args(argv)
    config = read_arguments(args, args.settings)[0].run
    config = replace(
        config, engine=EngineName.packed, dtype=Dtype.float32, max_eval_samples=config.max_eval_samples or ROWS
    )
    if config.decoding.draft == "bpe" and config.decoding.method in ("speculative", "ctc"):
        raise UserError("the engines pool for the BPE head differently on purpose: check decoding.draft=char")
    lossless = config.decoding.method == "lossless"
    stock_config = replace(
        config.with_decoding(method="ar") if lossless else config, engine=EngineName.transformers, batch_size=1
    )
    configure_libraries()

    from bench.runner.jobs import plan_jobs
    from bench.runner.sweep import Sweep, describe
    from bench.store.manifests import read_manifest

    sweep, runs = Sweep(), config.results_path / "runs"
    jobs = plan_jobs([config, stock_config])
    packed, stock = (
        read_manifest(runs / run.name / run.manifest) for run in [sweep.run(job, describe(job)) for job in jobs]
    )
    texts = ["pred_text", "tagged_text"] + ["ctc_text", "route"] * (not lossless)
    differing = 0
    for ours, theirs in zip(packed, stock, strict=True):
        keys = [key for key in texts if getattr(ours, key) != getattr(theirs, key)]
        for key in ["entropy", "confidence"] * (not lossless):
            keys += [key] * (abs((getattr(ours, key) or 0) - (getattr(theirs, key) or 0)) > TOLERANCE)
        differing += bool(keys)
        for key in keys:
            print(f"{ours.audio_filepath} {key}\n  packed: {getattr(ours, key)!r}\n  stock:  {getattr(theirs, key)!r}")
    print(f"{len(packed) - differing} of {len(packed)} rows agree.")
    return 1 if differing else 0
