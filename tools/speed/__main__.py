"""The benchmark's entry point: python -m tools.speed --help."""

from collections.abc import Sequence

from bench.cli.arguments import configure_libraries
from bench.errors import UserError
from tools.speed.allocator import use_one_arena
from tools.speed.options import read_options


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the rows that these arguments choose, or else the process's."""
    options = read_options(arguments)
    use_one_arena()
    configure_libraries()
    from tools.speed.run import run  # torch must load after the two lines above

    try:
        run(options)
    except UserError as error:
        raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    main()
