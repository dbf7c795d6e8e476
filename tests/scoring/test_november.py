import gzip
import json
from functools import cache

import pytest

from bench.scoring.wer import Scorer
from bench.store.manifests import read_manifest

scorer_of = cache(Scorer)


@pytest.mark.slow
def test_real_outputs_match_byte_for_byte(shared):
    with gzip.open(shared / "real/normalizer-cases-2026-11.jsonl.gz") as file:
        cases = [case for case in map(json.loads, file) if case["language"] != "hy"]
    assert len(cases) > 3800
    found = [scorer_of("2026-11", case["language"]).normalize(case["text"]) for case in cases]
    assert found == [case["2026-11"] for case in cases]


@pytest.mark.slow
def test_real_manifests_get_the_leaderboards_counts(shared):
    folder = shared / "real/manifests"
    cases = json.loads((folder / "expected-2026-11.json").read_text())
    assert len(cases) == 10
    for name, case in cases.items():
        counts = sum(Scorer("2026-11", case.get("language", "en")).count_rows(read_manifest(folder / name)))
        assert {key: getattr(counts, key) for key in case["2026-11"]} == case["2026-11"], name
