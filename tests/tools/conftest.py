import pytest

from tools.speed.__main__ import main


@pytest.fixture
def speed(capsys, tmp_path):
    """Runs the benchmark on a CPU, and gives each line's cells by column."""

    def call(*arguments):
        main([*map(str, arguments), "--device=cpu", f"--cache={tmp_path / 'cache'}"])
        lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
        columns, *rows = ([cell.strip() for cell in line[1:-1].split("|")] for line in lines)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    return call
