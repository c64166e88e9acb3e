"""Programs that lean on the dynamic loader."""

import platform
import subprocess
from pathlib import Path

import pytest

SHARED = ("-shared", "-fPIC")
SLOW_JN = {"name": "jn", "probe": "libm.jn", "threshold": "1us", "cooldown": "0s"}
NAMES = ["first", "second", "first", "second"]


def plugins(host, *flags, **options):
    return [host.build("plugin.c", *SHARED, f"-DNAME={name}", *flags, **options) for name in NAMES]


def run_before_the_monitor_looks(host, *command, rules=()):
    assert host.run_unseen(*command, rules=rules).stdout == "unloaded\n" * len(NAMES) + "status 0\n"


def test_libm_may_come_only_through_a_local_plugin_that_is_closed_again(host, slowtrap):
    program = host.build("opens_plugins.c", link=None)
    run_before_the_monitor_looks(host, program, "local", *plugins(host, link=None), rules=[SLOW_JN])

    incidents = sorted(slowtrap.incidents(rule="jn"), key=lambda i: i["values"]["x"])
    assert [i.functions[:3] for i in incidents] == [[name, "work", "main"] for name in NAMES]


def test_a_closed_plugin_is_named_in_outer_frames_too(host):
    program = host.build("opens_plugins.c", "-DCALLBACK")
    run_before_the_monitor_looks(host, program, "local", *plugins(host, link=None))

    stacks = [incident.functions[:4] for incident in host.planted()]
    assert stacks == [["plant", name, "work", "main"] for name in NAMES]


@pytest.mark.parametrize("mode", ["local", "deepbind"])
def test_a_plugin_may_bring_libslowtrap_late(host, mode):
    program = host.build("opens_plugins.c", link=None)
    host.compare(program, mode, *plugins(host, "-DWITH_PROBES"))

    stacks = [incident.functions[:4] for incident in host.planted()]
    assert stacks == [["plant", name, "work", "main"] for name in NAMES]


@pytest.mark.parametrize("other_thread", ["set-up", "fork"])
def test_a_first_probe_under_the_loaders_lock_does_not_hang(heaviest, other_thread):
    heaviest.compare(heaviest.build("loader_lock.c"), other_thread)
    assert heaviest.tags() == [1]


def test_a_child_never_waits_for_the_loaders_lock(host):
    host.compare(host.build("fork_under_loader_lock.c"))
    assert host.tags() == [1]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names the versions of x86-64")
def test_each_call_reaches_the_version_that_it_asked_for(host):
    old, new = host.compare(host.build("old_versions.c")).stdout.splitlines()
    assert old != new
    assert host.tags() == [1]


def test_constructors_and_destructors_are_tracked(host):
    library = host.build("constructors.c", *SHARED, "-DLIBRARY")
    host.compare(host.build("constructors.c", "-Wl,--no-as-needed", library))
    assert host.tags() == [1, 1, 2, 3, 4, 4]


@pytest.mark.parametrize("order", ["$0 $LD_PRELOAD", "$LD_PRELOAD $0"], ids=["before", "after"])
def test_jemalloc_may_be_preloaded_too(host, order):
    found = subprocess.check_output(["cc", "-print-file-name=libjemalloc.so.2"], text=True).strip()
    if not Path(found).is_absolute():
        pytest.skip("jemalloc is missing: install libjemalloc2")
    host.compare("sh", "-c", f'LD_PRELOAD="{order}" exec "$1"', found, host.build("plain.c"))
    assert (host.tags(), host.count()) == ([1], 8001)
