"""The history in incidents, as `slowtrap dump` and babeltrace2 read it."""

import re

from support import wait_until

WORK = {"probe": "app.work", "threshold": "1ms", "before": "1min"}


def babeltrace(slowtrap, incident):
    result = slowtrap.execute("babeltrace2", incident.folder / "trace")
    assert result.stderr == ""
    return result.stdout.splitlines()


def numbers(slowtrap, incident):
    return [event["values"]["i"] for event in slowtrap.events(incident, probe="app.quick")]


def test_all_threads_with_their_names_and_values(slowtrap, actor):
    steps = ["lap", "thread alive", "mark 1", "begin 8 2", "park", "done"]
    steps += ["thread ended", "mark 3", "end 8", "done", "thread heir", "mark 4", "park", "done"]
    actor(WORK, *steps, "lap 5", "span 2 6")
    [incident] = slowtrap.incidents()
    expected = [
        ("alive", "mark", 1), ("alive", "begin", 2), ("ended", "mark", 3), ("ended", "end", 2),
        ("heir", "mark", 4), ("actor", "lap", 5), ("actor", "span", 6),
    ]  # fmt: skip

    events = slowtrap.events(incident)
    assert [(e["thread"], e["kind"], e["values"]["n"]) for e in events] == expected
    assert events[-1]["time"] == incident["time"]
    assert events[-1]["duration_ns"] == incident["duration_ns"]
    assert (incident["history"]["threads"], incident["history"]["events"]) == (4, 7)
    assert incident["history"]["lost_events"] == 0
    lines = babeltrace(slowtrap, incident)
    assert len(lines) == len(expected)
    for line, (thread, _, n) in zip(lines, expected):
        assert f'thread = "{thread}"' in line and f"n = {n} " in line


def test_overwritten_events_are_counted(slowtrap, actor):
    actor(WORK, "quick 5000", "span 2", env={"SLOWTRAP_RING_KIB": 16})
    [incident] = slowtrap.incidents()
    kept = numbers(slowtrap, incident)
    [lost] = slowtrap.events(incident, kind="lost")

    assert 128 <= len(kept) < 1000 and kept == list(range(5000 - len(kept), 5000))
    assert lost["count"] == incident["history"]["lost_events"] == 5000 - len(kept)
    assert f"count = {lost['count']} " in babeltrace(slowtrap, incident)[0]


def test_a_larger_ring_holds_more(slowtrap, actor):
    actor(WORK, f"init {2 << 20}", "quick 30000", "span 2")
    assert numbers(slowtrap, slowtrap.incidents()[0]) == list(range(30_000))


def test_the_history_survives_a_thread_that_runs_on(slowtrap, actor):
    actor(WORK, "quick 1000", "span 2", "quick 1000000 1000")
    assert numbers(slowtrap, slowtrap.incidents()[0]) == list(range(1000))


def test_the_hundredth_incident_is_as_complete_as_the_first(slowtrap, actor):
    steps = [s for n in range(100) for s in (f"quick 400 {400 * n + 100}", f"span 1 {n}", "wait")]
    rule = WORK | {"threshold": "500us", "cooldown": "0s", "before": "1min"}
    rule["when"] = {"values": {"n": {"lt": 100}}}  # a quick call may be preempted
    run = actor.start(rule, *steps, env={"SLOWTRAP_RING_KIB": 32})
    for n in range(100):
        wait_until(lambda: len(list(slowtrap.out.glob("[!.]*/incident.json"))) > n)
        print(file=run.stdin, flush=True)
    run.finish()
    incidents = slowtrap.incidents()

    assert len(incidents) == 100 and incidents[0].functions[0] == "step_span"
    assert all(i["stack"] == incidents[0]["stack"] and not i.lacks for i in incidents)
    assert all(i["history"]["events"] > 400 for i in incidents)
    assert numbers(slowtrap, incidents[-1])[-400:] == list(range(39_700, 40_100))
    assert "n = 99 " in babeltrace(slowtrap, incidents[-1])[-1]


def test_dump_has_a_line_per_event_for_grep(slowtrap, actor):
    actor(WORK, "mark 1", "begin 8 2", "cancel 8", "span 2 3")
    [incident] = slowtrap.incidents()
    lines = slowtrap("dump", incident.folder).stdout.splitlines()
    start = rf"\d{{4}}-\S+Z actor\[{incident['tid']}\] "

    assert [re.sub(start, "", line) for line in lines] == [
        "app.point mark n=1",
        "app.request begin id=8 n=2",
        "app.request cancel id=8 n=2",
        f"app.work span duration_ns={incident['duration_ns']} n=3",
    ]
