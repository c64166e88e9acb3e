"""What holds for the output of every command: it fits 80 columns, and survives a closed pipe."""

import json
import os
import re
import select
import subprocess
import unicodedata

import pytest

from support import COMMAND
from support.terminal import Terminal

LONG = "a.probe_with_a_name_that_goes_on_and_on_" + "界" * 7
PROGRAM = f"""
#include <slowtrap.h>
#include <unistd.h>
SLOWTRAP_PROBE(p, "{LONG}", "first_value", "second_value", "third_value", "fourth_value");
__attribute__((noinline)) static void {"long_function_" * 7}(double x)
{{
    SLOWTRAP_SCOPE(p, x, x, x, x);
    usleep(30000);
}}
int main(void)
{{
    {"long_function_" * 7}(-1.2345678901234568e-300);
    SLOWTRAP_END(p, 1);
}}
"""
OUT = "a/folder/that/lies/deep/in/the/tree/of/folders"


def widest(text):
    def width(line):
        return sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line)

    return max(text.splitlines(), key=width), max(map(width, text.splitlines()))


@pytest.fixture
def long_names(slowtrap, build):
    (slowtrap.folder / OUT).mkdir(parents=True)
    slowtrap.rules({"name": "rule" * 10, "probe": LONG, "threshold": "20ms", "timeout": "1h"})
    slowtrap("run", "-r", "rules.json", "-o", OUT, "--", build(PROGRAM))


def test_help_fits(slowtrap):
    overview = slowtrap("--help").stdout
    names = re.findall(r"^  (\w+)  ", overview, re.MULTILINE)
    line, width = widest(overview + "".join(slowtrap("help", name).stdout for name in names))
    assert width <= 80, line


def test_views_fit_and_lose_nothing(slowtrap, long_names):
    commands = [["show", OUT], ["stats", OUT], ["stats", "--by=probe,site", "--histogram", OUT]]
    commands += [["stats", OUT, OUT], ["check", "rules.json"]]
    for command in commands:
        text = slowtrap(*command).stdout
        assert widest(text)[1] <= 80 and LONG in text and "\x1b" not in text, text
    joined = "".join(slowtrap("show", OUT).stdout.split())
    assert "long_function_" * 7 in joined and slowtrap.incidents(OUT)[0].folder.name in joined
    assert "  1 end found no begin with its ID\n" in slowtrap("stats", OUT).stdout


def test_what_is_one_line_in_a_pipe_is_broken_between_words_on_a_terminal(slowtrap, long_names):
    script = '"$0" list "$1"; "$0" dump "$1"; "$0" stats "$1/$1"'
    terminal = Terminal(slowtrap, "sh", "-c", script, COMMAND, OUT)
    terminal.await_screen("exit 1")
    screen = terminal.screen("-J", "-S", "-")  # joins the lines that the terminal had to fold
    assert widest("\n".join(line.rstrip() for line in screen.splitlines()))[1] <= 80, screen
    assert "fourth_value=-1.2345678901234568e-300" in screen and "no statistics" in screen
    assert slowtrap("list", OUT).stdout.count("\n") == 1


@pytest.mark.parametrize("restore_signals", [True, False])
def test_a_closed_pipe_ends_each_command_quietly(slowtrap, long_names, restore_signals):
    commands = ["list", "show", "stats --histogram", "dump", "dump --tree", "top"]
    commands += [f"export --format={name}" for name in ["chrome", "csv", "folded"]]
    reader, writer = os.pipe()
    os.close(reader)
    options = {"stdout": writer, "stderr": subprocess.PIPE, "restore_signals": restore_signals}
    for command in commands:
        words = [COMMAND, *command.split(), slowtrap.folder / OUT]
        result = subprocess.run(words, env=slowtrap.env, check=False, **options)
        assert (result.stderr, result.returncode) == (b"", -13 if restore_signals else 0), command
    os.close(writer)


def test_a_damaged_incident_is_named_and_the_rest_are_used(slowtrap, long_names):
    (damaged := slowtrap.folder / OUT / "damaged").mkdir()
    (damaged / "incident.json").write_text(json.dumps([]))
    for command in ["show", "dump", "stats --by=site", "export --format=folded"]:
        result = slowtrap(*command.split(), OUT)
        assert f"{OUT}/damaged" in result.stderr and result.stdout, command


def test_long_work_shows_progress_on_a_terminal_and_wipes_it(slowtrap, actor):
    slowtrap("run", "--stream", "app.*", "--", actor.program, "quick 100000")
    screen, terminal = os.openpty()
    options = {"stdout": subprocess.PIPE, "stderr": terminal}
    dump = slowtrap.start("dump", "slowtrap-out/stream", **options)
    while not select.select([screen], [], [], 0.02)[0]:  # a slow reader makes the work long
        assert dump.stdout.read(65536), "it ended without a word"
    dump.finish()
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert re.fullmatch(r"(\rslowtrap: [\d,]+ events so far)+\r +\r", shown)
