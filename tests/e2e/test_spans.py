"""Spans, laps and marks, their statistics, and the clock that times them."""

from datetime import datetime, timezone

import pytest

from support import told

MS = 1_000_000
WORK = {"probe": "app.work", "threshold": "1ms"}


def test_the_first_call_is_judged(slowtrap, actor):
    result = actor(WORK, "span 2 7")
    [incident] = slowtrap.incidents()
    [tid] = told(result, "span", "tid")

    expected = {
        "format": 1, "kind": "threshold", "rule": "app.work", "probe": "app.work",
        "pid": tid, "tid": tid, "process": "actor", "thread": "actor",
        "threshold_ns": MS, "values": {"n": 7},
    }  # fmt: skip
    assert {key: incident.get(key) for key in expected} == expected
    assert not {"id", "began", "call", "timeout_ns"} & incident.keys() and not incident.lacks


def test_a_pair_says_whether_it_breached_and_ends_once(slowtrap, actor):
    result = actor(WORK | {"threshold": "200ms"}, "pair 0 1", "pair 210 2")
    stats = slowtrap.stats()["app.work"]

    assert (told(result, "pair"), told(result, "again")) == ([0, 1], [0, 0])
    assert [i["values"] for i in slowtrap.incidents()] == [{"n": 2}]
    assert (stats["count"], stats["breaches"], stats["incidents"]) == (2, 1, 1)


def test_spans_nest(slowtrap, actor):
    actor(WORK | {"probe": "app.*"}, "nest 3 2")
    incidents = sorted(slowtrap.incidents(), key=lambda i: i["duration_ns"])
    assert [i["values"] for i in incidents] == [{"n": 0}, {"depth": 1}, {"depth": 2}, {"depth": 3}]


def test_spans_past_the_watched_depth_are_still_timed(slowtrap, actor):
    actor(WORK, "nest 40 2")

    assert len(slowtrap.incidents()) == 1
    assert slowtrap.stats()["app.outer"]["count"] == 40
    assert slowtrap.losses() == {"span_depth": 41 - 32}


def test_a_lap_is_the_time_since_the_same_threads_last(slowtrap, actor):
    steps = ["lap 1", "lap 2", "sleep 210", "thread other", "lap 3", "done", "lap 4"]
    result = actor({"probe": "app.cycle", "threshold": "200ms"}, *steps)
    [incident] = slowtrap.incidents()

    assert told(result, "lap") == [0, 0, 0, 1]
    assert incident["values"] == {"n": 4} and incident["duration_ns"] >= 209 * MS
    assert slowtrap.stats()["app.cycle"]["count"] == 2


def test_a_mark_is_counted_and_never_breaches(slowtrap, actor):
    actor({"probe": "app.*", "threshold": "1ns", "before": "1min"}, "mark 1", "mark 2", "span 1")
    [incident] = slowtrap.incidents()

    assert [e["values"]["n"] for e in slowtrap.events(incident, kind="mark")] == [1, 2]
    assert slowtrap.stats()["app.point"]["count"] == 2


def test_counts_are_exact_over_threads_that_have_ended(slowtrap, actor):
    actor(WORK, *["thread short", "quick 10000", "done"] * 20, "quick 1")
    stats = slowtrap.stats()["app.quick"]

    assert stats["count"] == 200_001
    assert 0 < stats["p50_ns"] <= stats["p99_ns"] <= stats["p999_ns"] <= stats["max_ns"]


@pytest.mark.parametrize("clock", [None, "counter", "monotonic"])
def test_times_agree_with_clock_monotonic(slowtrap, actor, clock):
    started = datetime.now(timezone.utc)
    result = actor(WORK, "quick 1", "span 200", env={"SLOWTRAP_CLOCK": clock})
    [(before, inside, leaving, after)] = told(result, "span")
    [incident] = slowtrap.incidents()
    slack = (after - before) // 1000

    assert leaving - inside - slack <= incident["duration_ns"] <= after - before + slack
    assert leaving - slack <= incident["monotonic_ns"] <= after + slack
    time = datetime.fromisoformat(incident["time"][:26] + "+00:00")
    assert started < time < datetime.now(timezone.utc)
    stats = slowtrap.stats()["app.work"]
    assert stats["max_ns"] == pytest.approx(incident["duration_ns"], rel=0.001)
    assert stats["p50_ns"] == pytest.approx(incident["duration_ns"], rel=0.02)
