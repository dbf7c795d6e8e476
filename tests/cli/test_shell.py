import shlex
import subprocess

from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st

from bench.config.overrides import literal
from bench.config.shell import requoted, shell_line


def test_a_shell_gets_the_words_back():
    words = ["a='b c'", r"a='it\'s'", "a='$HOME `id` !x'", "a='\\\\'", "a='\"'", "'\\", "plain", "two words", ""]
    printed = subprocess.run(["sh", "-c", shell_line(["printf", r"%s\n", *words])], capture_output=True, text=True)
    assert printed.stdout.splitlines() == words


def test_a_stored_command_loses_its_nested_quotes():
    stored = shlex.join(["draftbench", "task.instruction='say it'"])
    assert requoted(stored) == "draftbench \"task.instruction='say it'\""
    assert requoted("draftbench 'open") == "draftbench 'open"


@given(st.text("019aef", min_size=1, max_size=8))
def test_a_revision_is_quoted_only_if_it_could_be_a_number(revision):
    assert OverridesParser.create().parse_override(f"key={literal(revision)}").value() == revision
    assert literal("973afd") == "973afd"
