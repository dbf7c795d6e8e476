"""Folders whose README says which files make up each name and split."""

import shutil

import pytest

from bench.errors import UserError


@pytest.mark.parametrize(
    "config",
    [
        "data_files: [{split: test, path: a/test-*}]",
        "data_files: [{split: test, path: ['**/test-00000.parquet']}]",
        "data_files: a/test-*",
        "data_dir: a",
    ],
)
@pytest.mark.parametrize("folder", ["set", ".cache/set [1]"])
def test_each_way_to_name_the_files_of_the_default(files, config, folder):
    files.hub(folder, {("a", "test"): files.rows(2), ("a", "train"): files.rows(3)})
    card = f"---\nconfigs:\n- config_name: other\n- config_name: 2024\n  default: true\n  {config}\n---\n"
    files.write(f"{folder}/README.md", "\ufeff" + card.replace("\n", "\r\n"))
    assert files.texts(folder) == files.texts(folder, name="2024") == ["t 0", "t 1"]


def test_a_copy_of_one_split_is_read_and_the_others_are_named(files):
    folder = files.hub("set", {(name, split): files.rows(1) for name in "ab" for split in ("train", "test")})
    shutil.rmtree(folder / "a")
    (folder / "b/train-00000.parquet").unlink()
    assert files.texts("set", name="b") == ["t 0"]
    with pytest.raises(UserError, match=r"no file a/test-\*, which its README lists"):
        files.texts("set", name="a")


@pytest.mark.parametrize("configs", ["[", "3", "[{data_files: a}]", "[{config_name: a, data_files: 3}]"])
def test_a_damaged_card_is_named(files, configs):
    files.write("set/README.md", f"---\nconfigs: {configs}\n---\n")
    with pytest.raises(UserError, match=r"Cannot read .*README\.md"):
        files.texts("set")
