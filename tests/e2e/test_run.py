"""`slowtrap run` as a wrapper around a program, and what it tells the user."""

import fcntl
import os
import re
import select
import shlex
import signal
import termios

import pytest

from support import wait_until

WORK = {"probe": "app.work", "threshold": "1ms"}
RUN = ["run", "-t", "libm.sin=1s", "--"]
SINES = "BEGIN { for (i = 0; i < 100; i++) s += sin(i) }"


@pytest.mark.parametrize("status", [0, 1, 42])
def test_streams_arguments_and_exit_status_are_the_programs(slowtrap, status):
    script = f'cat; printf "[%s]" "$@"; echo complaint >&2; exit {status}'
    result = slowtrap(*RUN, "sh", "-c", script, "sh", "-t", "a b", "", input="in", status=status)

    assert result.stdout == "in[-t][a b][]"
    assert "complaint\n" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGINT])
def test_it_dies_of_the_programs_signal_after_saving(slowtrap, actor, number):
    actor(WORK, "span 2", f"raise {number:d}", status=-number)
    assert slowtrap.incidents(kind="threshold")
    assert not os.listdir(slowtrap.segments)


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "USR1", "USR2"])
def test_signals_are_passed_on(slowtrap, name):
    script = f"trap 'exit 7' {name}; echo ready; while :; do sleep 0.01; done"
    run = slowtrap.start(*RUN, "sh", "-c", script)
    wait_until(lambda: "ready" in run.out)
    run.send_signal(getattr(signal, f"SIG{name}"))
    run.finish(status=7, timeout=20)


def test_the_program_inherits_no_signal_state_or_descriptor(slowtrap):
    for command in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        assert slowtrap(*RUN, *command).stdout == slowtrap.execute(*command).stdout


def test_the_program_has_the_terminal(slowtrap):
    script = """n=0; trap 'n=$((n + 1))' INT; read word </dev/tty; test -t 1 && echo "got $word"
        while [ $n = 0 ]; do sleep 0.01; done; echo interrupted; read word; exit $n"""
    master, terminal = os.openpty()
    run = slowtrap.start(
        *RUN, "sh", "-c", script, stdin=terminal, stdout=terminal, stderr=terminal,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )  # fmt: skip
    screen = bytearray()

    def shows(text):
        if select.select([master], [], [], 0)[0]:
            screen.extend(os.read(master, 4096))
        return text in screen

    for keys, answer in [(b"hello\n", b"got hello"), (b"\x03", b"interrupted")]:
        os.write(master, keys)
        wait_until(lambda: shows(answer), 20, answer)
    os.write(master, b"\n")
    run.finish(status=1)
    os.close(master)
    os.close(terminal)


def test_a_line_per_incident_as_it_happens(slowtrap, actor):
    run = actor.start(WORK, "span 2", "span 2", "wait")
    wait_until(lambda: len(re.findall(r"app\.work took [\d.]+ ms", run.err)) == 2, 20)
    assert "slowtrap" not in run.finish().stdout


@pytest.mark.parametrize("folder", ["slowtrap-out", "my results"])
def test_it_ends_with_a_table_and_a_command_that_works(slowtrap, actor, folder):
    steps = ["quick 123", "span 2"]
    result = slowtrap("run", "-t", "app.work=1ms", "-o", folder, "--", actor.program, *steps)

    assert re.search(r"app\.quick +123 ", result.stderr)
    command = re.search(r"slowtrap (show.*)", result.stderr.splitlines()[-1])[1]
    assert "app.work took" in slowtrap(*shlex.split(command)).stdout


def test_it_follows_a_child_that_outlives_the_program(slowtrap, actor):
    script = f"{actor.program} 'sleep 100' 'span 2 1' & exit 3"
    slowtrap("run", "-t", "app.work=1ms", "--", "sh", "-c", script, status=3)
    assert slowtrap.incidents(values={"n": 1})


def test_it_names_a_rule_that_matched_no_probe(actor):
    rules = [WORK | {"name": "fine"}, {"name": "typo", "probe": "app.wrok", "threshold": "1ms"}]
    [line] = [line for line in actor(rules, "span").stderr.splitlines() if "no probe" in line]
    assert "typo" in line


def test_it_says_when_nothing_was_watched(slowtrap, build):
    program = build("int main(void)\n{ return 5; }", "-static", link=None)
    result = slowtrap(*RUN, program, status=5)
    assert "nothing was watched" in result.stderr.lower() and "static" in result.stderr


def test_it_says_why_the_program_could_not_record(actor):
    result = actor(WORK, "span 2", env={"SLOWTRAP_RING_KIB": "lots"})
    assert "SLOWTRAP_" in result.stderr


def test_without_a_rule_it_times_libm(slowtrap):
    result = slowtrap("run", "--", "gawk", SINES)

    assert re.search(r"libm\.sin +100 ", result.stderr)
    assert result.stdout == "" and not slowtrap.incidents()


def test_a_rule_with_only_a_timeout_turns_a_ready_made_probe_on(slowtrap):
    rules = slowtrap.rules({"probe": "libm.sin", "timeout": "1h"})
    slowtrap("run", "-r", rules, "--", "gawk", SINES)
    assert slowtrap.stats()["libm.sin"]["count"] == 100


@pytest.mark.parametrize("program, status", [("no-such-program", 127), ("./rules.json", 126)])
def test_a_program_that_cannot_start(slowtrap, program, status):
    slowtrap.rules(WORK)
    [line] = slowtrap(*RUN, program, status=status).stderr.splitlines()

    assert program in line
    assert not os.listdir(slowtrap.segments)


@pytest.mark.parametrize(
    "options, cause",
    [
        (["-t", "app.work=5"], "no unit"),
        (["-t", "app.work"], "app.work"),
        (["-r", "rules.json"], 'did you mean "threshold"'),
        (["-r", "absent.json"], "absent.json"),
        (["--frobnicate"], "frobnicate"),
    ],
)
def test_bad_usage_exits_2_before_anything_starts(slowtrap, options, cause):
    slowtrap.rules({"probe": "app.work", "treshold": "1ms"})
    result = slowtrap("run", *options, "--", "touch", "started", status=2)

    assert cause in result.stderr
    assert os.listdir(slowtrap.folder) == ["rules.json"]


def test_without_a_program_it_exits_2(slowtrap):
    assert "program" in slowtrap("run", "-t", "app.work=1ms", status=2).stderr.lower()
