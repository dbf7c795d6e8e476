"""`draftbench tune KEY=VALUE...`: a whole grid of thresholds from one pass."""

from bench.cli.arguments import configure_libraries, read_arguments, settings_parser

DESCRIPTION = """Find the WER and route shares of every pair of thresholds from one pass, and choose one.

  tune.max_wer_rise=2           the fastest setting within 2% of AR's WER (the default), or
  tune.min_rtfx=3000            the most accurate one above this RTFx
  scenario=single or server     makes speed a p95 of latency: the lowest within tune.max_wer_rise, or
  tune.max_p95_s=1.5            the most accurate setting under this one
  tune.confidence=0.9           how sure it must be that the WER holds on new data; 0 for no margin
  tune.validation_split=NAME    choose on that split; by default on a seeded half of the rows
  tune.ctc_thresholds=[A,B]     the grid; by default drawn from the data
  tune.confidence_thresholds=[A,B]
  tune.confirm=4                how many settings are then really run
  tune.trace=FILE               use this stored trace, even if other code made it

The other keys are those of a run. With suite=, or -m and several data sets, one setting is chosen for all.
With -m decoding.gate=A,B or decoding.verifier=A,B, each rule is tuned from the same pass."""
EXAMPLE = "example:\n  draftbench tune model=granite-4.0-1b dataset.path=my/manifest.jsonl decoding.num_beams=2"


def main(argv: list[str]) -> int:
    """Run the command. The exit status is 1 if a target is missed, a job fails or a run contradicts the grid."""
    parser = settings_parser("tune", DESCRIPTION, EXAMPLE)
    parser.add_argument("settings", nargs="+", metavar="KEY=VALUE", help="tune.* and the keys of a run")
    parser.add_argument("-m", "--multirun", action="store_true", help="tune every combination of the values")
    args = parser.parse_intermixed_args(argv)
    settings = read_arguments(args, args.settings)
    configure_libraries()

    from bench.runner.sweep import Sweep, fail_unavailable
    from bench.tuning.tune import plan_tunings, run_tunings

    plans = []
    for tune in {repr(one.tune): one.tune for one in settings}.values():
        plans += plan_tunings([one.run for one in settings if one.tune == tune], tune)
    failures = fail_unavailable([job for plan in plans for job in plan.unavailable])
    tunings, failed = run_tunings(plans, Sweep())
    failures += failed
    if names := [run.name for tuning in tunings for run in tuning.runs]:
        from bench.report.build import build_report

        build_report(settings[0].results_path, names)
    for tuning in tunings:
        tuning.show()
    return 0 if all(tuning.choice.met for tuning in tunings) and not failures else 1
