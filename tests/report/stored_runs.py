"""Stored runs made without a model."""

import itertools
import json
import random
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from unittest import mock

from bench.config.checks import for_method
from bench.config.run import DecodingConfig, RunConfig
from bench.digest import digest
from bench.records import Row, Run, Signature, column_names
from bench.scoring.statistics import wer_interval
from bench.scoring.suites import Member, load_suite
from bench.scoring.wer import Scorer
from bench.store.manifests import manifest_name, write_manifest
from bench.store.runs import ASKED, write_run

WORDS = "river stone market window garden winter paper candle forest letter bridge summer".split()  # noqa: SIM905
GRANITE = "ibm-granite/granite-4.0-1b-speech"
SCORER = Scorer("2026-08")
_count = cache(SCORER.count)
_clock = itertools.count()
DRAFTER = "facebook/wav2vec2-base-960h"


def small_sets_as_whole():
    """A context in which the 60 rows of `store_suite` pass for each published set."""
    return mock.patch.object(Member, "is_whole", new=lambda *_: True)


def drafted(drafter=DRAFTER, revision="w1", **decoding):
    """The options of `store_run` for a run with a separate drafter."""
    signature = {"drafter": drafter, "drafter_revision": revision, "drafter_code": "c1"}
    return {"decoding": {"drafter": drafter.rpartition("/")[2]} | decoding, "signature": signature}


def ask(folder):
    """As a command does that finds the run stored."""
    (folder / ASKED).write_text(_next_time())


def _next_time():
    return (datetime(2026, 11, 1, tzinfo=UTC) + timedelta(hours=next(_clock))).isoformat()


def make_rows(wrong=5, count=60, method="ar", seed=0):
    """Rows of ten words from ten speakers, the first `wrong` of which have one substitution."""
    rows, generator = [], random.Random(seed)
    for at in range(count):
        said = generator.choices(WORDS, k=10)
        heard = ["zebra", *said[1:]] if at < wrong else said
        row = Row(f"clip-{at}", 6.0, None, " ".join(said), " ".join(heard), speaker=f"s{at % 10}", route=method)
        if method == "speculative":
            row.route = ("gate", "verify", "verify", "fallback")[at % 4]
            row.entropy, row.confidence, row.weakest_token = 0.25 * (1 + at % 4), 0.5, "zeb"
        rows.append(row)
    return rows


def store_run(
    results_dir, method="ar", *, wrong=5, rtfx=100.0, rows=None, dataset="clean", path="corpus", split="test",
    model="acme/asr", decoding=None, config=None, signature=None, spread=(1.0,), scorer=None, **record,
):  # fmt: skip
    rows = rows or make_rows(wrong, method=method)
    if scorer:
        record = {"dropped_rows": sum(not scorer.keeps(row.text) for row in rows)} | record
        record |= {"unit": scorer.unit, "metric": scorer.metric}
        rows = [row for row in rows if scorer.keeps(row.text)]
        signature = {"scoring": scorer.version, "language": scorer.language, "unit": scorer.unit} | (signature or {})
        config = {"unit": "auto" if scorer.unit == scorer.default_unit else scorer.unit} | (config or {})
    counts = scorer.count_rows(rows) if scorer else SCORER.count_rows(rows, _count)
    audio_s = sum(row.duration for row in rows)
    time_s = audio_s / rtfx
    rows = [
        replace(row, time=time_s / len(rows), errors=one.errors, ref_words=one.words)
        for row, one in zip(rows, counts, strict=True)
    ]
    settings = asdict(RunConfig(decoding=for_method(DecodingConfig(**decoding or {}), method))) | (config or {})
    settings["model"]["id"] = model
    if settings["decoding"]["drafter"]:
        settings["decoding"]["draft"] = None
    settings["dataset"] |= {"path": path, "name": dataset, "split": split}
    label = f"{path}_{dataset}_{split}".replace("/", "-")
    rows_digest = digest([(row.audio_filepath, row.text) for row in rows])
    signed = Signature(model, "r1", label, rows_digest, "d1", "2026-08", "en", "Test CPU", "float32", "0.1+a", {})
    signed = replace(signed, **signature or {})
    total = sum(counts)
    run = Run(
        format=1,
        name=f"{method}-{digest((settings, signed), 12)}",
        created=_next_time(),
        command=f"draftbench decoding={method}",
        commit=None,
        config=settings,
        signature=signed,
        manifest=manifest_name("model", label),
        rows=len(rows),
        subset=False,
        wer=total.wer,
        wer_interval=list(wer_interval([one.errors for one in counts], [one.words for one in counts])),
        errors=total.errors,
        **asdict(total),
        rtfx=round(rtfx, 2),
        audio_s=audio_s,
        time_s=time_s,
        repeat_time_s=[time_s * factor for factor in spread],
        routes={route: sum(row.route == route for row in rows) for route in {row.route for row in rows}},
        stage_s={"encode": 0.3 * time_s, "search": 0.6 * time_s, "other": 0.1 * time_s},
        untimed_s={},
        peak_memory_bytes=1 << 20,
        batch_size=16 if settings["batch_size"] == "auto" else settings["batch_size"],
        columns=column_names(rows),
    )
    run = replace(run, **record)
    folder = results_dir / "runs" / run.name
    write_manifest(folder / run.manifest, rows)
    write_run(folder, run)
    return folder


def store_grid(results_dir, name="t1", model="acme/asr", **more):
    """A tuning grid with both limits of each threshold, in which one point was also measured."""
    folder = results_dir / "tune" / name
    folder.mkdir(parents=True)
    facts = {"format": 1, "label": name, "model": model, "datasets": ["clean"], "scoring": "2026-08"}
    (folder / "tune.json").write_text(json.dumps(facts | {"hardware": "Test CPU", "notes": ["Grid note."]} | more))
    lines = ["ctc_threshold,confidence_threshold,wer,wer_tuning,rtfx_estimated,rtfx_measured,gate,verify,fallback"]
    for threshold, gate in ((-1, 0), (0.7, 20), (1.0, 50), (3.0, 100)):
        for least, passing in ((0.01, 0.9), (0.2, 0.5), (2, 0)):
            verify = (100 - gate) * passing
            fallback = 100 - gate - verify
            wer, rtfx = 5 + gate**2 / 5000 + verify / 200, 9000 / (10 + verify / 5 + fallback)
            measured = 1.1 * rtfx if (threshold, least) == (0.7, 0.2) else ""
            lines.append(f"{threshold},{least},{wer:.2f},,{rtfx:.2f},{measured},{gate},{verify},{fallback}")
    (folder / "grid.csv").write_text("\n".join(lines))
    return folder


def store_suite(results_dir, method="ar", members=slice(None), suite="shortform_2026_08", **options):
    for at, member in enumerate(load_suite(suite).members[members]):
        label = member.labels[0].replace("*", "").replace("?", "-")
        own = {"model": GRANITE, "wrong": 10 + at} | options
        own["signature"] = {"dataset": label} | options.get("signature", {})
        store_run(results_dir, method, dataset=member.preset, **own)


def store_failure(results_dir, error="out of memory"):
    folder = results_dir / "runs" / "broken-0123456789ab"
    folder.mkdir(parents=True)
    facts = {"label": "big model", "error": error, "created": "2026-11-02T10:00:00+00:00", "command": "draftbench x=1"}
    (folder / "failure.json").write_text(json.dumps(facts))
