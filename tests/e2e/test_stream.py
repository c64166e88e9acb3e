"""Probes that are streamed to disk for the whole run."""

import json
import signal
import subprocess
from collections import Counter

import pytest

from support import wait_until

SMALL_RING = {"SLOWTRAP_STREAM_KIB": 16}
RECORD = {"SLOWTRAP": 1}


@pytest.fixture
def program(build):
    return build("e2e/programs/streamed.c")


def streamed(slowtrap, folder="slowtrap-out"):
    """All events, once babeltrace2 has found as many and said nothing."""
    lines = slowtrap("dump", "--json", f"{folder}/stream").stdout.splitlines()
    events = json.loads("[" + ",".join(lines) + "]")
    peer = slowtrap.execute("babeltrace2", f"{folder}/stream")
    assert peer.stderr == "" and peer.stdout.count("\n") == len(events)
    times = [event["time"] for event in events]
    assert times == sorted(times)
    return events


def numbers(events, probe="app.rare"):
    return [event["values"]["n"] for event in events if event.get("probe") == probe]


def lost(events):
    return sum(event["count"] for event in events if event["kind"] == "lost")


def chunks(slowtrap):
    return sorted(slowtrap.out.glob("stream/*"))


def ask(host, command):
    done = host.out.count("done")
    print(command, file=host.stdin, flush=True)
    wait_until(lambda: host.out.count("done") > done, 20, command)


def halt(process):
    process.send_signal(signal.SIGSTOP)
    state = lambda: open(f"/proc/{process.pid}/stat").read().rsplit(")")[-1].split()[0]
    wait_until(lambda: state() == "T", 20, "the monitor to stop")


@pytest.mark.parametrize("clock", ["counter", "monotonic"])
def test_a_full_trace_has_every_kind_of_event(slowtrap, program, clock):
    steps = ["rare", 50, "busy", 20_000, "keyed", 10, "threads", 1, "fork", 5]
    run = slowtrap("run", "--stream", "app.*", "--", program, *steps, env={"SLOWTRAP_CLOCK": clock})
    events = streamed(slowtrap)
    assert Counter((event["probe"], event["kind"]) for event in events) == {
        ("app.rare", "span"): 55, ("app.busy", "span"): 20_000, ("app.job", "begin"): 10,
        ("app.job", "end"): 10, ("app.tick", "lap"): 9, ("app.who", "mark"): 3,
    }  # fmt: skip
    assert numbers(events, "app.busy") == list(range(20_000))
    assert len({event["pid"] for event in events}) == 2
    assert "20,087 events streamed" in run.stderr and "dump slowtrap-out/stream" in run.stderr
    assert slowtrap("dump").stdout.count("\n") == len(events)
    assert slowtrap.losses() == {}


def test_a_busy_probe_does_not_push_out_the_rare_ones(slowtrap, program):
    (slowtrap.folder / "r.json").write_text('{"record": {"stream": ["app.rare"]}}')
    slowtrap("run", "-r", "r.json", "--poll", "1min", "--", program, "mixed", 300, env=SMALL_RING)
    events = streamed(slowtrap)
    assert numbers(events) == list(range(300)) and len(events) == 300
    assert slowtrap.stats()["app.busy"]["count"] == 1_500_000


def test_snapshots_still_hold_streamed_events(slowtrap, program):
    rules = slowtrap.rules({"probe": "app.rare", "threshold": "25ms", "before": "1min"})
    steps = ["rare", 3, "busy", 2, "slow", 1, "rare", 2]
    slowtrap("run", "-r", rules, "--stream", "app.rare", "--", program, *steps)
    history = slowtrap.events(slowtrap.incidents(values={"n": 3})[0])
    assert numbers(history) == [0, 1, 2, 3] and numbers(history, "app.busy") == [0, 1]
    assert numbers(streamed(slowtrap)) == list(range(6))


def test_a_streamed_glob_preloads_its_family(slowtrap):
    slowtrap("run", "--stream", "libm.sin", "--", "gawk", "BEGIN { x = 2; print sin(x), cos(x) }")
    assert [(e["probe"], e["values"]) for e in streamed(slowtrap)] == [("libm.sin", {"x": 2})]


def test_threads_that_share_an_area_keep_their_own_events(slowtrap, program):
    slowtrap("run", "--stream", "app.who", "--poll", "100us", "--", program, "threads", 300)
    events = streamed(slowtrap)
    assert len(events) == 900 and all(event["tid"] == event["values"]["tid"] for event in events)


def test_lost_events_are_counted_exactly(slowtrap, service, program):
    monitor = service.monitor("--stream", "app.*")
    host = slowtrap.spawn(program, env=RECORD | SMALL_RING)
    ask(host, "rare 300000")  # races with the monitor
    halt(monitor)
    ask(host, "rare 5000")
    ask(host, "threads 400")  # their ends are overwritten too, and are no events
    host.finish()
    monitor.send_signal(signal.SIGCONT)
    service.stop(monitor)
    events = streamed(slowtrap)
    expected = 0
    for event in (event for event in events if event["tid"] == host.pid):
        assert event["kind"] == "lost" or event["values"]["n"] == expected
        expected += event.get("count", 1)
    assert expected == 305_000
    assert sum(event.get("count", 1) for event in events) == 305_000 + 1200
    assert slowtrap.losses()["stream_event"] == lost(events) > 5000


def test_the_oldest_chunks_make_way(slowtrap, program):
    options = ["--stream", "app.busy", "--budget", "1MiB"]
    slowtrap("run", *options, "--", program, "busy", 100_000)
    kept = numbers(streamed(slowtrap), "app.busy")
    assert len(kept) > 10_000 and kept == list(range(100_000 - len(kept), 100_000))
    assert int(subprocess.check_output(["du", "-sk", slowtrap.out / "stream"]).split()[0]) <= 512
    assert list(slowtrap.losses()) == ["stream_evicted"]


def test_chunks_that_overlap_are_merged(slowtrap, program):
    script = f"{program} mixed 4 & {program} mixed 4; wait"
    slowtrap("run", "--stream", "app.*", "--budget", "4MiB", "--", "sh", "-c", script)
    events = streamed(slowtrap)
    assert len(chunks(slowtrap)) > 3
    for pid in {event["pid"] for event in events}:
        assert numbers([e for e in events if e["pid"] == pid], "app.busy") == list(range(20_000))


def test_a_damaged_chunk_spoils_no_other(slowtrap, program):
    for _ in range(2):
        slowtrap("run", "--stream", "app.rare", "--", program, "rare", 5)
    (chunks(slowtrap)[0] / "metadata").write_text("")
    dump = slowtrap("dump", "slowtrap-out/stream", status=1)
    assert dump.stdout.count("app.rare") == 5 and chunks(slowtrap)[0].name in dump.stderr


def test_the_next_monitor_goes_on_where_a_killed_one_was(slowtrap, service, program):
    monitor = service.monitor("--stream", "app.rare")
    host = slowtrap.spawn(program, env=RECORD)
    ask(host, "rare 100")
    wait_until(lambda: chunks(slowtrap), 20, "a chunk")
    ask(host, "rare 100")
    wait_until(lambda: list(slowtrap.out.glob(".drafts/*")) or chunks(slowtrap)[1:], 20, "a draft")
    monitor.kill()
    monitor.wait()
    assert numbers(streamed(slowtrap))[:100] == list(range(100))
    ask(host, "rare 100")
    service.stop(service.monitor("--stream", "app.rare"))
    assert numbers(streamed(slowtrap)) == list(range(300))


def test_a_reload_streams_threads_that_were_set_up_before(slowtrap, service, program):
    rule = {"probe": "app.rare", "threshold": "25ms", "cooldown": "0s"}
    rules = slowtrap.rules(rule)
    monitor = service.monitor()
    host = slowtrap.spawn(program, env=RECORD)
    ask(host, "slow 1")
    wait_until(slowtrap.incidents, 20, "the monitor to have the host")
    rules.write_text(json.dumps({"rules": [rule], "record": {"stream": ["app.rare", "app.who"]}}))
    service.await_message(monitor, "reloaded")
    for command in ("rare 2", "busy 100", "slow 1", "rare 2", "threads 1"):
        ask(host, command)
    service.stop(monitor)
    events = streamed(slowtrap)
    assert numbers(events) == [1, 2, 3, 4, 5] and len(events) == 8


def test_events_that_cannot_be_written_are_counted(slowtrap, service, program):
    slowtrap.out.mkdir()
    (slowtrap.out / "stream").touch()
    monitor = service.monitor("--stream", "app.rare")
    host = slowtrap.spawn(program, env=RECORD)
    ask(host, "rare 7")
    service.await_message(monitor, "cannot stream")
    (slowtrap.out / "stream").unlink()
    ask(host, "rare 2")
    service.stop(monitor)
    events = streamed(slowtrap)
    assert numbers(events) == [7, 8] and lost(events) == slowtrap.losses()["stream_write"] == 7


def test_bad_globs_are_refused_and_idle_ones_noticed(slowtrap, program):
    assert "--stream" in slowtrap("run", "--stream", "", "--", "true", status=2).stderr
    (slowtrap.folder / "r.json").write_text('{"record": {"stream": 5}}')
    assert "record.stream" in slowtrap("check", "r.json", status=2).stderr
    run = slowtrap("run", "--stream", "app.rar", "--", program, "rare", 1)
    assert "no event was streamed" in run.stderr
