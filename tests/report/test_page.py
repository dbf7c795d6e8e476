import html
import json
import re
import shutil
import subprocess

import pytest

from bench.analysis.results import read_results
from bench.analysis.utterances import LONGEST_WORDS, details, word_diff
from bench.report.build import build_report
from tests.report.stored_runs import SCORER, make_rows, store_failure, store_run

MARKUP = "<img src=x onerror=\"document.title='ran'\"></script>"
BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
PROBE = """<script>
addEventListener("load", () => {
  const table = document.querySelector("#datasets ~ section table");
  const column = at => [...table.tBodies[0].rows].map(row => row.cells[at].textContent);
  const click = at => { table.querySelectorAll("th button")[at].click(); return column(at); };
  const found = {up: click(5), down: click(5), gaps: click(6), title: document.title};
  found.opened = [...document.querySelectorAll("details[open]")].map(run => run.id);
  const filter = document.getElementById("filter");
  filter.value = "CTC clean";
  filter.dispatchEvent(new Event("input"));
  found.filtered = document.querySelectorAll(".run:not([hidden])").length;
  found.images = [...document.images].map(image => image.naturalWidth);
  found.requests = performance.getEntriesByType("resource").length;
  document.body.textContent = JSON.stringify(found);
});
</script>"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("results"), make_rows(7, method="speculative")
    searched = make_rows()
    rows[6].audio_filepath = rows[6].weakest_token = searched[6].audio_filepath = MARKUP
    store_run(folder, rows=searched, rtfx=90, model=MARKUP)
    linked = store_run(folder, "speculative", rows=rows, rtfx=200, model=MARKUP, notes=[MARKUP], command=MARKUP)
    store_run(folder, "ctc", rows=rows, rtfx=1000, model=MARKUP)
    store_failure(folder, MARKUP)
    return build_report(folder) / "index.html", linked.name


@pytest.mark.slow
def test_the_page_has_diffs_reasons_and_failures_as_text(report):
    page = report[0].read_text()
    assert "<img src=x" not in page
    assert re.search(r"<del>\w+</del> <ins>zebra</ins>", page)
    assert f"entropy 0.75 > 0.7; weakest token “{MARKUP}” at 0.5 ≥ 0.2" in html.unescape(page)
    assert "big model" in page
    assert "draftbench decoding=ctc" in page
    assert not re.search(r"https?://", page)


@pytest.mark.skipif(not BROWSER, reason="needs chromium")
@pytest.mark.slow
def test_in_a_browser_without_the_files_beside_it(report, tmp_path):
    page, linked = tmp_path / "alone.html", report[1]
    page.write_text(report[0].read_text().replace("</body>", PROBE + "</body>"))
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={tmp_path / 'profile'}", *offline]
    command = [BROWSER, *options, "--dump-dom", f"{page.as_uri()}#run-{linked}"]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert json.loads(re.search(r"<body>(.*)</body>", dom, re.S)[1]) == {
        "up": ["90.0", "200.0", "1000"],
        "down": ["1000", "200.0", "90.0"],
        "gaps": ["2.22x", "11.11x", "-"],
        "title": "draftbench report",
        "opened": [f"run-{linked}"],
        "filtered": 1,
        "images": [1380] * 5,
        "requests": 0,
    }


def test_worst_rows_confusions_and_the_budget(tmp_path):
    rows = make_rows(30)
    rows[40].pred_text = ""
    store_run(tmp_path, rows=rows)
    (result,) = read_results(tmp_path / "runs").runs
    found = details(result, 10_000)
    assert found.worst[0].row.audio_filepath == "clip-40"
    assert found.confusions[0][0][::2] == ("substitute", "zebra")
    assert (found.wrong_rows, found.aligned_rows, details(result, 100).aligned_rows) == (31, 31, 10)


def test_a_session_is_shown_whole(tmp_path):
    rows = make_rows(0, count=2)
    for index, (row, heard) in enumerate(zip(rows, ("red green", "blue pink"), strict=True)):
        row.parent_id, row.chunk_index, row.text, row.pred_text = "call", index, "red green blue black", heard
    store_run(tmp_path, rows=rows)
    (worst,) = details(read_results(tmp_path / "runs").runs[0], 100).worst
    assert worst.diff.steps == [("equal", "red green blue", "red green blue"), ("substitute", "black", "pink")]


def test_cutting_a_long_text_invents_no_errors():
    words = [row.text for row in make_rows(count=LONGEST_WORDS)]
    diff = word_diff(SCORER, " ".join(words), " ".join(["zebra", *words]))
    assert diff.cut
    assert [step for step in diff.steps if step[0] != "equal"] == [("insert", "", "zebra")]
