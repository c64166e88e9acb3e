"""Bash completion, which reads the command's help."""

import os
import re

import pytest

from support import COMMAND, ROOT

SCRIPT = """
    source "$1"; shift
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    _slowtrap "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture
def complete(slowtrap):
    """What Tab offers for the last of these words."""
    (slowtrap.folder / "my folder").mkdir()
    (slowtrap.folder / "my rules.json").touch()

    def offers(*words):
        result = slowtrap.execute("bash", "-c", SCRIPT, "bash", ROOT / "cli/completion.bash", COMMAND, *words)
        assert result.stderr == ""
        return sorted(filter(None, result.stdout.splitlines()))

    return offers


@pytest.mark.parametrize(
    "words, offered",
    [
        (["mo"], ["monitor"]),
        (["help", "doc"], ["doctor"]),
        (["run", "--met"], ["--metrics", "--metrics-file"]),
        (["run", "-r", "my"], ["my folder", "my rules.json"]),
        (["run", "--output", "my"], ["my folder"]),
        (["run", "--output", "=", "my"], ["my folder"]),
        (["run", "--poll", ""], []),
        (["run", "--", "babeltrace"], ["babeltrace2"]),
        (["run", "--", "true", "-r"], []),
        (["dump", "--since", ""], []),
        (["dump", "--json", "my f"], ["my folder"]),
        (["export", "--format", "c"], ["chrome", "csv"]),
        (["top", "--sort", "l"], ["limit", "lost"]),
        (["stats", "--by", "v"], ["value:"]),
        (["nonsense", ""], []),
    ],
)
def test_offers(complete, words, offered):
    assert sorted(set(complete(*words)) - {"babeltrace"}) == offered


def test_offers_processes(complete):
    assert str(os.getpid()) in complete("thaw", "")
    assert str(os.getpid()) in complete("mark", "-p", "")


def test_offers_every_command_and_just_the_options_that_it_takes(slowtrap, complete):
    commands = sorted(set(complete("")) - {"help", "--help", "--version"})
    assert commands == sorted(re.findall(r"^ +ROW\((\w+)\)", (ROOT / "cli/main.c").read_text(), re.M))

    for command in commands:
        offered = complete(command, "--")
        source = (ROOT / f"cli/commands/{command}.c").read_text()
        assert set(re.findall(r'\{"([a-z-]+)", \w+_argument', source)) <= {o[2:] for o in offered}
        for option in offered:
            answer = slowtrap(command, option, "--help", "--help", status=None)
            assert "unknown option" not in answer.stderr
