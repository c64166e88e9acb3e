"""Thresholds and callbacks set from code, outcomes, keys of bytes, and stages."""

import json

import pytest

from support.processes import wait_until

MS = 1_000_000
SLOW = {"name": "slow", "probe": ["app.work", "app.request"], "threshold": "10ms", "cooldown": "0s"}


@pytest.fixture
def program(build):
    return build("e2e/programs/in_program.c")


def told(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def play(slowtrap, program, scene, *rules, **options):
    arguments = ["-r", slowtrap.rules(*rules)] if rules else []
    return told(slowtrap("run", *arguments, "--", program, scene, **options))


def by_n(slowtrap, **fields):
    return {incident["values"]["n"]: incident for incident in slowtrap.incidents(**fields)}


@pytest.mark.parametrize("clock", [None, "monotonic"])
def test_callbacks_need_no_rule_and_no_monitor(slowtrap, program, clock):
    result = slowtrap.execute(program, "callbacks", env={"SLOWTRAP_CLOCK": clock})
    span, kept_errno, lap, by_id, by_key, without_callback = told(result)

    assert kept_errno is True and without_callback is True
    for call in (span, lap, by_id, by_key):
        assert 29 * MS < call.pop("duration_ns") < 10_000 * MS
    plain = {"id": 0, "key": "", "outcome": [0, 0], "n": 0, "context": "mine", "on_main": 1}
    keyed = plain | {"probe": "app.request", "on_main": 0}
    assert span == plain | {"probe": "app.work", "n": 3}
    assert lap == plain | {"probe": "app.cycle"}
    assert by_id == keyed | {"id": 7, "n": 1}
    assert by_key == keyed | {"key": "abc", "outcome": [1, -5], "n": 2}


def test_a_program_that_may_not_record_never_breaches(slowtrap, program):
    assert told(slowtrap.execute(program, "callbacks", env={"SLOWTRAP": 0})) == [False, False]


@pytest.mark.parametrize(
    "rule", [{}, {"threshold": "1h"}, {"threshold": "1ms", "when": {"thread": "nobody"}}]
)
def test_a_threshold_from_code_saves_incidents(slowtrap, program, rule):
    rules = [SLOW | rule] if rule else []
    assert play(slowtrap, program, "thresholds", *rules) == [False, True, False]

    incidents = by_n(slowtrap)
    assert sorted(incidents) == [2, 3] and incidents[2]["pid"] != incidents[3]["pid"]
    limit_ns = slowtrap.stats()[incidents[2]["probe"]]["threshold_ns"]
    assert rule or limit_ns == pytest.approx(10 * MS, 0.001)
    for incident in incidents.values():
        assert (incident["rule"], incident["threshold_ns"]) == ("set-in-code", 10 * MS)
        assert "span_of" in incident.functions[0] and incident["history"]["events"] >= 1


def test_rules_apply_beside_a_threshold_from_code(slowtrap, program):
    assert play(slowtrap, program, "thresholds", SLOW) == [True, True, True]
    assert sorted(by_n(slowtrap, rule="slow")) == [1, 2, 3, 4]
    assert sorted(by_n(slowtrap, rule="set-in-code")) == [2, 3]


def test_outcomes_reach_the_incident_and_the_trace(slowtrap, program):
    assert play(slowtrap, program, "outcomes", SLOW) == [True, False, True, True, True]

    incidents = by_n(slowtrap)
    expected = {1: -(2**31), 2: 0, 3: 503, 4: None}
    assert {n: incident.get("outcome") for n, incident in incidents.items()} == expected
    ends = [event for event in slowtrap.events(incidents[4]) if event["kind"] in ("span", "end")]
    assert {event["values"]["n"]: event.get("outcome") for event in ends} == expected
    assert "outcome 503" in " ".join(slowtrap("show", incidents[3].folder).stdout.split())


def test_keys_are_compared_by_every_byte_and_their_size(slowtrap, program):
    collide, twin_is_open, id_is_open, *found = play(slowtrap, program, "keys", SLOW)

    assert (collide, twin_is_open, id_is_open, found) == (True, False, False, [True, True])
    ids = {n: incident["id"] for n, incident in by_n(slowtrap, kind="threshold").items()}
    assert ids.pop(100) == "0x" + "01".ljust(16, "0") + "02".ljust(16, "0")
    assert ids == {size: "0x" + "00" * size for size in range(1, 33)}
    [replaced] = slowtrap.incidents(kind="replaced")
    assert replaced["values"] == {"n": 101} and replaced["id"].startswith("0x0300")
    assert slowtrap.losses() == {"bad_key": 2, "replaced": 1} | {
        kind: count for kind, count in slowtrap.losses().items() if kind == "capture"
    }
    begins = slowtrap.events(replaced, kind="begin")
    assert [event["id"] for event in begins[:32]] == [ids[size] for size in range(1, 33)]


def test_stages_split_an_operation_after_the_rings_have_forgotten_them(slowtrap, program):
    assert play(slowtrap, program, "stages", SLOW, env={"SLOWTRAP_RING_KIB": 16}) == [True, False]

    split, crowded, plain = (by_n(slowtrap)[n] for n in (1, 2, 3))
    assert [event["stage"] for event in slowtrap.events(split, kind="stage")] == ["reply"]
    queue, work, reply = stages = split["stages"]
    assert [stage["name"] for stage in stages] == ["queue", "work", "reply"]
    assert [stage["thread"] for stage in stages] == ["in_program", "server", "server"]
    for stage, planted_ms in zip(stages, (30, 60, 10)):
        assert stage["duration_ns"] > 0.99 * planted_ms * MS
    assert queue["offset_ns"] + queue["duration_ns"] == work["offset_ns"]
    assert reply["offset_ns"] + reply["duration_ns"] == split["duration_ns"]
    shown = slowtrap("show", split.folder).stdout
    assert shown.index("queue") < shown.index("work") < shown.index("reply")

    names = [stage.get("name") for stage in crowded["stages"]]
    assert names == ["\033[2J and far too long to be kep", None] + ["retry"] * 6
    assert crowded["stages_truncated"] and "stages_truncated" not in split
    assert "\033" not in slowtrap("show", crowded.folder).stdout
    assert "stages" not in plain and plain["id"] == "3"


def test_an_operation_that_never_ends_keeps_its_key_and_stage(slowtrap, program):
    rules = slowtrap.rules({"probe": "app.request", "timeout": "100ms"})
    env = {"SLOWTRAP_ABANDON_AFTER_MS": 700}
    run = slowtrap.start("run", "-r", rules, "--", program, "stuck", env=env)
    wait_until(lambda: slowtrap.incidents(kind="abandoned"), 20, "the collection")
    run.finish()

    for kind in ("timeout", "abandoned"):
        [incident] = slowtrap.incidents(kind=kind, id="0x" + b"stuck".hex())
        assert [stage["name"] for stage in incident["stages"]] == ["disk"]
        assert "unfinished" in slowtrap("show", incident.folder).stdout


def test_threads_that_share_keys_mix_nothing_up_in_a_storm(slowtrap, program):
    rule = {"probe": "app.request", "threshold": "1ns", "burst": 200, "actions": []}
    play(slowtrap, program, "crowd", rule)

    losses, incidents = slowtrap.losses(), slowtrap.incidents()
    ended = slowtrap.stats()["app.request"]["count"]
    assert ended + losses.get("replaced", 0) + losses.get("pool_full", 0) == 4 * 50_000
    assert len(incidents) >= 200 and any("stages" in incident for incident in incidents)
    for record in incidents + slowtrap.log():
        n = record["values"]["n"]
        assert record["id"].startswith(f"0x0{n}") and record["id"].endswith("ff" * 7)
        assert record.get("outcome", n) == n
        assert {stage["name"] for stage in record.get("stages", [])} <= {str(n)}
