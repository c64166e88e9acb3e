"""`slowtrap snapshot`, slowtrap_snapshot() and `slowtrap mark`."""

import signal
from pathlib import Path

import pytest

from support import wait_until
from support.paths import COMMAND

RULE = ["-t", "app.*=1min"]


@pytest.fixture
def endings(build):
    return build("e2e/programs/endings.c")


def pid_of(process):
    return int(wait_until(lambda: process.out))


@pytest.fixture
def start_host(slowtrap, endings):
    return lambda: pid_of(slowtrap.spawn(endings, "wait", env={"SLOWTRAP": 1}))


def start_run(slowtrap, endings):
    """Returns once the monitor has claimed its host, which it shows by taking a snapshot."""
    run = slowtrap.start("run", *RULE, "-o", "theirs", "--", endings, "wait")
    pid = pid_of(run)
    wait_until(lambda: "/theirs/" in slowtrap("snapshot", pid).stdout)
    return run, pid


def test_snapshot_without_a_monitor(slowtrap, start_host):
    pids = {start_host(), start_host()}
    paths = slowtrap("snapshot", "-o", "all").stdout.split()
    incidents = slowtrap.incidents("all", kind="manual")
    assert {i["pid"] for i in incidents} == pids
    assert {slowtrap.folder / path for path in paths} == {i.folder for i in incidents}
    slowtrap("snapshot", min(pids))
    [incident] = slowtrap.incidents(pid=min(pids))
    assert [item["probe"] for item in incident["in_flight"]] == ["app.work", "app.request"]
    assert len(slowtrap.events(incident, probe="app.step")) == 3
    assert "snapshot on request" in slowtrap("show").stdout


def test_snapshot_goes_to_the_monitor_unless_told_otherwise(slowtrap, endings):
    run, pid = start_run(slowtrap, endings)
    path = Path(slowtrap("snapshot").stdout.strip())
    assert path == slowtrap.incidents("theirs", kind="manual", pid=pid)[1].folder
    slowtrap("snapshot", "-o", "mine", pid)
    run.finish()
    assert (len(slowtrap.incidents("mine")), len(slowtrap.incidents("theirs"))) == (1, 2)


def test_snapshot_beside_a_stopped_monitor(slowtrap, endings):
    run, pid = start_run(slowtrap, endings)
    run.send_signal(signal.SIGSTOP)
    result = slowtrap("snapshot", pid)
    assert "saved no snapshot" in result.stderr and result.stdout.startswith("slowtrap-out/")
    run.send_signal(signal.SIGCONT)
    run.finish()
    assert len(slowtrap.incidents("theirs")) == 1


@pytest.mark.parametrize(
    "words, status, message",
    [
        (["snapshot"], 1, "no process of yours is recording"),
        (["snapshot", "2147483647"], 1, "there is no process"),
        (["snapshot", "12x"], 2, "not a process ID"),
        (["snapshot", "4294967297"], 2, "not a process ID"),
        (["mark", "text"], 0, "no process of yours is recording"),
        (["mark"], 2, "one argument"),
        (["mark", "x" * 248], 2, "the limit is 247"),
    ],
)
def test_refusals(slowtrap, words, status, message):
    assert message in slowtrap(*words, status=status).stderr
    assert not slowtrap.out.exists()


def test_snapshot_from_the_program(slowtrap, endings):
    slowtrap("run", *RULE, "--", endings, "snapshot")
    [incident] = slowtrap.incidents()
    assert (incident["kind"], incident["tid"]) == ("manual", incident["pid"])
    assert incident.functions[:3] == ["ask_for_snapshots", "act", "main"]
    assert [e["values"]["i"] for e in slowtrap.events(incident, probe="app.step")] == [0, 1, 2]
    assert not any(probe["breaches"] for probe in slowtrap.stats().values())


def test_snapshots_in_a_loop_are_limited(slowtrap, endings):
    slowtrap("run", *RULE, "--", endings, "snapshot", env={"SNAPSHOTS": 500})
    saved = len(slowtrap.incidents())
    assert 32 <= saved < 60 and slowtrap.losses()["snapshot_rate"] == 500 - saved


def test_snapshot_without_probes_dormant_and_disabled(slowtrap, build):
    source = "#include <slowtrap.h>\nint main(void) { slowtrap_snapshot(); }\n"
    slowtrap.execute(build(source))
    slowtrap.execute(build(source, "-DSLOWTRAP_DISABLE", link=None), env={"SLOWTRAP": 1})
    assert not list(slowtrap.segments.iterdir())
    slowtrap("run", *RULE, "--", build(source))
    assert [i.functions[0] for i in slowtrap.incidents()] == ["main"]


def test_the_last_notes_are_in_the_history(slowtrap, start_host):
    pid, other = start_host(), start_host()
    texts = [f"note {i}" for i in range(33)] + ["x" * 247, 'a "b" \x1b[2J']
    for text in texts:
        slowtrap("mark", "-p", pid, text)
    slowtrap("mark", "to all")
    slowtrap("snapshot")
    for host, expected in (pid, texts[-31:]), (other, []):
        [incident] = slowtrap.incidents(pid=host)
        notes = [event["text"] for event in slowtrap.events(incident) if "text" in event]
        assert notes == [*expected, "to all"]
        shown = slowtrap("show", incident.folder).stdout
        assert 'note "to all"' in shown and "\x1b" not in shown


def test_a_breach_shows_the_note_before_it(slowtrap, actor):
    run = actor.start({"probe": "app.work", "threshold": "5ms", "before": "1min"}, "wait", "span 30")
    actor.await_wait(run)
    slowtrap("mark", "backup starts")
    run.finish()
    assert 'note "backup starts"' in slowtrap("show").stdout


def test_a_script_under_run_reaches_its_own_hosts(slowtrap):
    slowtrap("run", "--", "sh", "-c", '"$0" mark hello && "$0" snapshot $$', COMMAND)
    [incident] = slowtrap.incidents(kind="manual", process="sh")
    assert [event["text"] for event in slowtrap.events(incident)] == ["hello"]
