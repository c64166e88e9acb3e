"""Filters, groups, histograms and comparisons in `stats` and `dump`, and `run` as a check in CI."""

import json
import re
from collections import Counter
from datetime import datetime, timedelta, timezone

import pytest

STREAM = "slowtrap-out/stream"
VALUES = r"""
#include <math.h>
#include <slowtrap.h>
SLOWTRAP_PROBE(p, "p", "x");
#define CALL(x) { SLOWTRAP_SCOPE(p, x); }
int main(void)
{
    CALL(1e300) CALL(nextafter(1e300, 0)) CALL(999) CALL(1000) CALL(-5) CALL(-0.0) CALL(0.1f)
    CALL(NAN) CALL(-INFINITY) CALL(1e400L) CALL(UINT64_MAX) CALL(INT64_MIN) CALL(5e-324)
}
"""


@pytest.fixture
def recorded(slowtrap, actor):
    steps = ["quick 120", "span 30 1", "thread other", "quick 7", "pair 40 2000", "done", "mark 1"]
    slowtrap("run", "-t", "app.work=20ms", "--stream", "app.*", "--", actor.program, *steps)


def dumped(slowtrap, *options):
    lines = slowtrap("dump", "--json", STREAM, *options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def answer(slowtrap, *options):
    return json.loads(slowtrap("stats", "--json", *options).stdout)


def counts(slowtrap, *options):
    found = answer(slowtrap, *options)
    return {row["name"]: row["count"] for row in found.get("groups", found.get("probes"))}


def test_each_filter_selects_the_same_in_dump_and_stats(slowtrap, recorded):
    events = dumped(slowtrap)
    middle, tid = events[60], events[-2]["tid"]
    cases = {
        ("--probe", "*.w?rk", "--probe", "app.point"): lambda e: e["probe"] != "app.quick",
        ("--thread", "oth*"): lambda e: e["thread"] == "other",
        ("--thread", tid, "--pid", middle["pid"]): lambda e: e["tid"] == tid,
        ("--pid", 1): lambda e: False,
        ("--since", middle["time"]): lambda e: e["time"] >= middle["time"],
        ("--until", middle["time"]): lambda e: e["time"] <= middle["time"],
        ("--until", "0ns"): lambda e: e["time"] == events[0]["time"],
        ("--min", "30ms"): lambda e: e.get("duration_ns", 0) >= 30e6,
        ("--max", "20ms"): lambda e: e.get("duration_ns", 1e99) <= 20e6,
    }
    for options, holds in cases.items():
        expected = list(filter(holds, events))
        assert dumped(slowtrap, *options) == expected, options
        timed = Counter(e["probe"] for e in expected if "duration_ns" in e)
        assert counts(slowtrap, STREAM, *options) == timed, options


def test_a_time_may_have_a_zone(slowtrap, recorded):
    time = dumped(slowtrap)[60]["time"]
    utc = datetime.fromisoformat(time[:19]).replace(tzinfo=timezone.utc)
    local = utc.astimezone(timezone(timedelta(hours=5, minutes=30))).isoformat()
    since = local[:19] + time[19:-1] + local[19:]
    assert dumped(slowtrap, "--since", since) == dumped(slowtrap, "--since", time)


def test_the_figures_of_a_trace_are_those_of_its_events(slowtrap, recorded):
    durations = sorted(e["duration_ns"] for e in dumped(slowtrap, "--probe=app.quick"))
    [row] = answer(slowtrap, STREAM, "--probe=app.quick", "--histogram")["probes"]
    assert (row["count"], row["max_ns"], row["total_ns"]) == (127, durations[-1], sum(durations))
    assert row["p50_ns"] == pytest.approx(durations[63], rel=0.004)
    assert sum(count for _, count in row["histogram"]) == 127


def test_groups_say_what_they_count(slowtrap, recorded):
    groups = counts(slowtrap, STREAM, "--by=probe,thread", "--probe=app.quick")
    assert [re.sub(r"\d+", "N", name) for name in groups] == [
        "app.quick, actor (N)",
        "app.quick, other (N)",
    ]
    assert list(groups.values()) == [120, 7]
    assert counts(slowtrap, "--by=value:n") == {"1..10": 1, "1e3..1e4": 1}
    assert slowtrap("stats", "--by=value:n").stdout.startswith("2 logged breaches in")
    sites = counts(slowtrap, "--by=site")
    assert [name.split(":")[0] for name in sites] == ["step_pair actor.c", "step_span actor.c"]
    verdicts = Counter(incident["cause"]["verdict"] for incident in slowtrap.incidents())
    assert counts(slowtrap, "--by=cause") == verdicts
    assert "no stacks" in slowtrap("stats", "--by=site", STREAM, status=1).stderr
    assert counts(slowtrap, "--probe=app.q*") == {"app.quick": 127}


def test_magnitudes_of_every_type_are_exact_and_in_order(slowtrap, build):
    slowtrap("run", "-t", "p=1ns", "--stream", "p", "--", build(VALUES))
    expected = "-inf -1e19..-1e18 -10..-1 0 1e-324..1e-323 0.1..1 100..1e3 1e3..1e4 1e19..1e20"
    expected += " 1e299..1e300 1e300..1e301 1e400..1e401 nan"
    for path in [STREAM, "slowtrap-out"]:
        assert list(counts(slowtrap, path, "--by=value:x")) == expected.split()
    assert counts(slowtrap, STREAM, "--by=value:y") == {"(none)": 13}


def test_a_damaged_line_of_the_log_is_skipped(slowtrap, recorded):
    log = slowtrap.out / "breaches.log"
    (slowtrap.out / "breaches.log.1").write_text(log.read_text() + '{"time": \n')
    result = slowtrap("stats", "--by=thread")
    assert "4 logged breaches" in result.stdout and "1 damaged line of" in result.stderr


def save_totals(slowtrap, name, **histograms):
    probes = [
        {"name": probe, "count": sum(n for _, n in bins), "max_ns": bins[-1][0], "histogram": bins}
        for probe, bins in histograms.items()
    ]
    (slowtrap.folder / name).mkdir()
    ledger = {"format": 1, "finished": {"probes": probes}}
    (slowtrap.folder / name / "stats.json").write_text(json.dumps(ledger))


def test_a_histogram_shows_one_call_among_millions(slowtrap):
    save_totals(slowtrap, "a", p=[[100, 2_000_000], [499, 1_000_000], [1000, 1]])
    assert slowtrap("stats", "--histogram", "a").stdout.splitlines()[3:] == [
        "p",
        "   100 ns ..  200 ns  2,000,000 " + "█" * 48,
        "   200 ns ..  500 ns  1,000,000 " + "█" * 24,
        "   500 ns ..    1 µs          0",
        "     1 µs ..    2 µs          1 ▏",
    ]


def test_two_runs_side_by_side(slowtrap):
    save_totals(slowtrap, "a", both=[[100, 10]], gone=[[5, 1]])
    save_totals(slowtrap, "b", added=[[7, 1]], both=[[90, 14], [400, 1]])
    text = slowtrap("stats", "--histogram", "a", "b").stdout
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert rows[:3] == ["before: 11 calls in a", "after: 16 calls in b", "probe before after change"]
    assert rows[3:6] == ["added", "count 0 1", "p50 - 7 ns"]
    both = rows.index("both")
    assert rows[both + 1 : both + 4] == [
        "count 10 15 +50.0%",
        "p50 100 ns 90 ns -10.0%",
        "p99 100 ns 400 ns x4",
    ]
    assert rows[rows.index("gone") + 1] == "count 1 0"
    assert max(map(len, text.splitlines())) <= 80
    assert answer(slowtrap, "a", "b") == {
        "before": answer(slowtrap, "a"),
        "after": answer(slowtrap, "b"),
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by=thraed"], 'did you mean "thread"?'),
        (["--by=value:"], "names no value"),
        (["--by=probe,probe,probe,probe"], "3 things at most"),
        (["--min=5"], "has no unit"),
        (["--min=2ms", "--max=1ms"], "--min is above --max"),
        (["--since=2s", "--until=1s"], "--since is after --until"),
        (["--since=2025-02-30T00:00:00Z"], "is no time"),
        (["--until=9999-01-01T00:00:00Z"], "is no time"),
        (["a", "b", "c"], '"c" is a third'),
    ],
)
def test_bad_questions(slowtrap, options, message):
    assert message in slowtrap("stats", *options, status=2).stderr


def test_fail_on_incident(slowtrap, actor):
    gate = ["run", "--fail-on-incident", "-t", "app.work=20ms", "--"]
    assert "a rule fired" in slowtrap(*gate, actor.program, "span 30", status=3).stderr
    slowtrap(*gate, actor.program, "quick 5", status=0)  # the earlier incident does not count
    slowtrap(*gate, actor.program, "span 30", "unknown", status=64)
    assert "nothing was watched" in slowtrap(*gate, "true", status=125).stderr
