import pytest

from bench.report.analysis_tables import history_tables
from bench.report.contents import read_contents
from bench.report.tables import run_tables
from tests.report.stored_runs import store_run


def store_checkpoint(folder, path, revision, **options):
    name = path.rpartition("/")[2]
    return store_run(folder, model=name, model_path=path, signature={"model_revision": revision}, **options)


def test_nightly_weights_are_one_history_in_order_of_date(tmp_path):
    for revision, wrong in (("f00", 5), ("a11", 5), ("c22", 35)):
        store_checkpoint(tmp_path, "/models/nightly", revision, wrong=wrong, commit=revision * 4)
    contents = read_contents(tmp_path)
    (table,) = history_tables(contents.histories)
    assert [[cell.text for cell in row[1:6]] for row in table.rows] == [
        ["f00", "f00f00f", "-", "0.83", "-"],
        ["a11", "a11a11a", "weights", "0.83", "+0.00"],
        ["c22", "c22c22c", "weights", "5.83", "+5.00*"],
    ]
    (runs,) = run_tables(contents.results.current)
    assert [row[0].text[-3:] for row in runs.rows] == ["f00", "a11", "c22"]


@pytest.mark.parametrize(
    ("paths", "models"),
    [
        (["/a/checkpoint-500", "/a/checkpoint-1000"], ["checkpoint-*"]),
        (["/a/2027-01-30/model", "/a/2027-01-31/model"], ["*/model"]),
        (["/a/checkpoint-500", "/b/checkpoint-500", "/a/checkpoint-900"], ["checkpoint-*"]),
        (["/a/model-300m", "/a/model-600m"], []),
        (["/lr1/checkpoint-500", "/lr2/checkpoint-900"], []),
    ],
)
def test_only_steps_and_dates_join_folders_into_a_history(tmp_path, paths, models):
    for at, path in enumerate(paths):
        store_checkpoint(tmp_path, path, f"r{at}")
    histories = read_contents(tmp_path).histories
    assert [history.model for history in histories] == models
    assert all(len(history.results) == 2 for history in histories)
