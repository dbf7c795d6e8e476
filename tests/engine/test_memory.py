import pytest
import torch

from bench.runtime import memory


@pytest.mark.parametrize(
    ("listed", "folder", "files"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current")),
        ("5:cpu:/\n4:memory:/job/step", "memory/job", ("memory.limit_in_bytes", "memory.usage_in_bytes")),
    ],
)
def test_a_limit_on_any_enclosing_control_group_counts(tmp_path, monkeypatch, listed, folder, files):
    group = tmp_path / folder
    (group / "step").mkdir(parents=True)
    (group / "step" / "memory.max").write_text("max\n")
    (group / files[0]).write_text("1000\n")
    (group / files[1]).write_text("700\n")
    (group / "memory.stat").write_text("anon 600\ninactive_file 100\n")
    (tmp_path / "own").write_text(listed)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    assert memory.free_bytes(torch.device("cpu")) == 200
