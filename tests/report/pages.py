"""A results folder with something for each part of the page, and a way to read what a page has packed."""

import base64
import gzip
import html
import json
import re
from unittest import mock

import numpy as np
import soundfile

from bench.analysis.selection import ReportOptions
from bench.config.dataset import DatasetConfig
from bench.data.corpus import Corpus
from bench.records import Row
from bench.report.build import build_report
from tests.report.stored_runs import make_rows, store_failure, store_grid, store_run

MARKUP = "<img src=x onerror=\"document.title='ran'\"></script><a href='#x'>&amp;{{7*7}}%{x}"
OUTCOME = {
    "target": "the fastest setting within 2% of AR's WER",
    "target_met": True,
    "tuned_on": "half of the rows (seed 0)",
    "chosen": {"ctc_threshold": 0.7, "confidence_threshold": 0.2, "rtfx_estimated": 155.0},
    "ar": {"ctc_threshold": -1, "confidence_threshold": 2, "rtfx_estimated": 81.8},
    "held_out": [
        {
            "dataset": "corpus_clean_test",
            "rows": 30,
            "wer": 6.62,
            "interval": [5.0, 8.0],
            "ar_wer": 6.0,
            "difference": {"difference": 0.62, "interval": [0.1, 1.1], "p_value": 0.02},
        }
    ],
    "holds": False,
}


def store_folder(folder):
    """Ten runs: a sweep and a rival on one set, two of them on another, and an earlier run. Returns some by role."""
    runs = {"earlier": store_run(folder, wrong=9, signature={"code": "0.0+a"}), "ar": store_run(folder, rtfx=90)}
    for gate, verifier in ((1.0, 0.1), (1.0, 0.2), (0.7, 0.1)):
        store_run(folder, "speculative", wrong=9, rtfx=300 * gate, decoding=thresholds(gate, verifier))
    rows = make_rows(7, method="speculative")
    rows[6].weakest_token = MARKUP
    rows[6].pred_text += f" {MARKUP}"
    runs["speculative"] = store_run(folder, "speculative", rows=rows, rtfx=200, notes=[MARKUP], command=MARKUP)
    runs["batch_4"] = store_run(folder, rtfx=40, config={"batch_size": 4})
    runs["rival"] = store_run(folder, "ctc", wrong=40, rtfx=1000, model=f"acme/{MARKUP.replace('/', '')}")
    store_run(folder, dataset="noisy", wrong=20, rtfx=80)
    store_run(folder, "speculative", dataset="noisy", wrong=22, rtfx=120)
    store_grid(folder, datasets=["corpus_clean_test"], runs=[runs["speculative"].name], **OUTCOME)
    store_failure(folder, MARKUP)
    return {role: run.name for role, run in runs.items()}


def store_tones(folder):
    """A run on three clips, each a tone of its own, with two errors in the last and one in the first."""
    data = folder / "data"
    data.mkdir()
    lines = [{"audio": f"{hertz}.wav", "text": "red green"} for hertz in (200, 400, 800)]
    for line in lines:
        tone = 0.3 * np.sin(2 * np.pi * int(line["audio"][:3]) * np.arange(16_000) / 16_000)
        soundfile.write(data / line["audio"], tone, 16_000)
    (data / "tones.jsonl").write_text("\n".join(map(json.dumps, lines)))
    corpus = Corpus(DatasetConfig(path=str(data / "tones.jsonl")))
    heard = zip(corpus.select(bool, None, 0).utterances, ("red", "red green", "no"), strict=True)
    rows = [Row(said.id, 1.0, None, said.text, text, route="ar") for said, text in heard]
    source = {"path": str(data / "tones.jsonl"), "dataset": None, "split": None}
    store_run(folder, rows=rows, signature={"data_revision": corpus.revision, "dataset": "tones"}, **source)
    return data


def thresholds(gate, verifier):
    return {"ctc_threshold": gate, "confidence_threshold": verifier}


def build_page(folder, **options):
    """The page's path. Its figures for papers are not drawn, which takes most of a report's time."""
    with mock.patch("bench.report.figures.files.images", return_value={}):
        return build_report(folder, options=ReportOptions(**options)) / "index.html"


def shown_text(page):
    return " ".join(re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", page.read_text(), flags=re.S).split())


def packed_texts(page):
    """The text of each packed element, by its id."""
    found = re.findall(r'<script type="text/plain" id="([^"]+)">([^<]*)</script>', page.read_text())
    return {html.unescape(name): text for name, text in found}


def unpacked_json(page, name):
    return json.loads(gzip.decompress(base64.b64decode(packed_texts(page)[name])))
