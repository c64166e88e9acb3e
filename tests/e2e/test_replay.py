"""The verdict `arguments`, the program that reproduces it, and the condition `cause`."""

import json
import os
import shutil

import pytest

from support import COMMAND

SLOW_ORDER = 2_000_000  # jn() then takes about 10 ms
RULE = {"probe": "libm.*", "threshold": "1ms", "cooldown": "0s"}
FINDINGS = RULE | {"when": {"cause": "arguments"}}


@pytest.fixture
def pretend(build):
    return build("e2e/programs/pretend_libm.c", "-shared", "-fPIC", "-fno-builtin", link=None)


@pytest.fixture
def calls(build, pretend):
    return build("e2e/programs/math_calls.c", pretend, link=None)


def reason(incident):
    [text] = [entry["reason"] for entry in incident["missing"] if entry["what"] == "replay"]
    return text


def test_a_slow_argument_is_the_verdict_and_is_reproduced(slowtrap, build, calls):
    slowtrap("run", "-r", slowtrap.rules(FINDINGS), "--", calls, "jn", 1000, 2, "jn", 1, SLOW_ORDER)

    [incident] = slowtrap.incidents()
    replay = incident["cause"]["replay"]
    assert incident["cause"]["verdict"] == "arguments"
    assert incident.functions[:2] == ["call", "main"]
    assert replay["duration_ns"] > 500_000 > replay["typical_ns"]
    assert "libm.so" in replay["library"] and replay["version"].startswith("GLIBC_")
    assert "arguments: replayed, this call takes" in slowtrap("show").stdout
    program = build((incident.folder / replay["program"]).read_text(), "-Werror", link=None)
    times = [int(line.split()[2]) for line in slowtrap.execute(program).stdout.splitlines()]
    assert len(times) == 5 and min(times) > 500_000


def test_noise_is_dismissed_and_the_finding_keeps_its_stack(slowtrap, calls):
    rules = slowtrap.rules(FINDINGS | {"threshold": "50us"})
    slowtrap("run", "-r", rules, "--", calls, *["cos", 1500, 50, "jn", 1, SLOW_ORDER] * 2)

    assert slowtrap.stats()["libm.cos"]["breaches"] == 3000
    assert [(i["probe"], i.functions[:2]) for i in slowtrap.incidents()] == [
        ("libm.jn", ["call", "main"])
    ] * 2


def test_noise_does_not_use_up_the_cooldown_of_a_finding(slowtrap, calls):
    rules = slowtrap.rules(RULE | {"burst": 1, "cooldown": "1h"})
    slowtrap("run", "-r", rules, "--", calls, "cos", 3, 100_000, "jn", 1, SLOW_ORDER // 4)

    assert [i["cause"]["verdict"] for i in slowtrap.incidents(probe="libm.jn")] == ["arguments"]
    noise = slowtrap.incidents(probe="libm.cos")
    assert noise and all(i["cause"]["verdict"] != "arguments" for i in noise)
    assert all(i["cause"]["replay"]["library"].endswith("pretend_libm.so") for i in noise)
    assert not any((i.folder / "reproduce.c").exists() for i in noise)


def test_a_replay_that_crashes_or_never_ends_settles_nothing(slowtrap, calls):
    steps = ["tan", 1, 1e7, "erf", 1, 5000, "jn", 1, SLOW_ORDER]
    slowtrap("run", "-r", slowtrap.rules(RULE), "--", calls, *steps)

    crashed, endless, finding = (slowtrap.incidents(probe=f"libm.{f}")[0] for f in steps[::3])
    assert "crashed" in reason(crashed)
    assert endless["cause"]["replay"]["timed_out"] and endless["cause"]["verdict"] != "arguments"
    assert finding["cause"]["verdict"] == "arguments"


def test_a_replay_has_no_rights_to_spare(slowtrap, calls):
    script = 'exec "$@" 9>/dev/null'
    command = [COMMAND, "run", "-r", slowtrap.rules(FINDINGS), "--", calls, "cbrt", 1, 5000]
    slowtrap.execute("sh", "-c", script, "sh", *command)

    assert len(slowtrap.incidents(probe="libm.cbrt")) == 1


def test_a_library_that_was_replaced_is_not_replayed(slowtrap, service, build, pretend):
    library = shutil.copy(pretend, slowtrap.folder / "libm.so.99")
    calls = build("e2e/programs/math_calls.c", library, link=None)
    wrappers = os.path.realpath(COMMAND.resolve().parent / "../lib/slowtrap/libslowtrap-libm.so")
    slowtrap.rules(RULE)
    service.stop(service.monitor())
    slowtrap.execute(calls, "cos", 1, 5000, env={"SLOWTRAP": 1, "LD_PRELOAD": wrappers})
    shutil.copy(wrappers, library)
    service.stop(service.monitor())

    [incident] = slowtrap.incidents()
    assert "has been replaced" in reason(incident)


def test_the_condition_is_read_back_or_refused(slowtrap):
    def check(cause, *options, status=0):
        rules = slowtrap.rules(RULE | {"when": {"cause": cause}})
        return slowtrap("check", *options, rules, status=status)

    [rule] = json.loads(check(["Blocked", "arguments"], "--json").stdout)["rules"]
    assert rule["when"] == {"cause": ["arguments", "blocked"]}
    assert '"arguments"' in check("argument", status=2).stderr
    for bad in ([], 3, [None]):
        assert "is not a verdict" in check(bad, status=2).stderr
