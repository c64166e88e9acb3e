"""Programs that give up descriptors, rights and system calls."""

import os
import shutil

import pytest

from support.hosts import needs_root, require_namespaces

NO_PROBES = ("plain.c", "-DSLOWTRAP_DISABLE")


def test_files_hold_only_the_programs_own_bytes(host):
    host.compare(host.build("closes_descriptors.c"))
    assert host.tags() == [1, 1]


def test_without_a_free_descriptor_a_thread_is_tracked_and_a_child_is_reported(host):
    watched = host.compare(host.build("no_descriptor_left.c"))

    assert (host.tags(), host.losses()) == ([1], {"child_unwatched": 1})
    assert "Too many open files" in watched.stderr


@needs_root
def test_another_user_is_still_tracked(host):
    host.compare(host.build("drops_rights.c"))
    assert (host.tags(), host.losses()) == ([1, 2, 3], {})


@needs_root
def test_after_chroot_threads_are_tracked_and_a_child_is_reported(host, slowtrap):
    jail = slowtrap.folder / "jail"
    jail.mkdir()
    watched = host.compare(host.build("drops_rights.c"), jail)

    assert (host.tags(), host.losses()) == ([1, 2], {"child_unwatched": 1})
    assert all(incident.functions[0] == "plant" for incident in host.planted())
    assert "No such file or directory" in watched.stderr
    assert list(jail.iterdir()) == []


def test_a_user_namespace_can_be_entered_first_thing(host):
    require_namespaces()
    host.compare(host.build("user_namespace.c"))
    assert host.tags() == [1]


@pytest.mark.parametrize("flags", [[], ["-DKEYED"]], ids=["spans", "keyed"])
def test_seccomp_may_allow_only_write_and_exit(host, flags):
    host.compare(host.build("seccomp.c", *flags))
    assert host.tags() == [1]


def test_run_explains_a_static_program(preloaded):
    watched = preloaded.compare(preloaded.build(*NO_PROBES, "-static", link=None))

    assert "nothing was watched" in watched.stderr
    assert "link it dynamically" in watched.stderr


@needs_root
def test_run_explains_a_set_user_id_program(preloaded, slowtrap):
    if os.statvfs(slowtrap.folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    program = shutil.copy(preloaded.build(*NO_PROBES, link=None), slowtrap.folder)
    os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755)
    watched = preloaded.compare(program)

    assert "nothing was watched" in watched.stderr
    assert "run it as its owner" in watched.stderr
