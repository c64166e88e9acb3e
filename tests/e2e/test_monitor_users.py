"""Files that are no segments, other users, and containers."""

import os
import shutil
import struct

import pytest

from support import COMMAND
from support.service import as_user

ALICE, BOB = 61001, 61002
DEFAULT_FOLDERS = {"SLOWTRAP_DIR": None}


def ended_segment(slowtrap, service, n, via=()):
    """The segment of an ended host with one breach, which no monitor has seen."""
    service.stop(service.monitor())
    service.host(f"span 20 {n}", via=via).finish()
    [segment] = slowtrap.segments.glob("*.segment")
    return segment


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def replace_by_link(path):
    path.symlink_to(path.rename(path.with_suffix(".elsewhere")))


SPOILERS = {
    "layout version": lambda path: overwrite(path, 8, struct.pack("=I", 9999)),
    "not a slowtrap segment": lambda path: overwrite(path, 0, b"garbage!"),
    "it is empty": lambda path: os.truncate(path, 0),
    "damaged": lambda path: os.truncate(path, 4096),
    "second name": lambda path: os.link(path, path.with_suffix(".also")),
    "other users can write": lambda path: path.chmod(0o666),
    "not a regular file": replace_by_link,
    "a regular file": lambda path: (path.unlink(), os.mkfifo(path)),
}


@pytest.mark.parametrize("message", SPOILERS)
def test_a_bad_segment_gets_one_message_and_stops_nothing(slowtrap, service, message):
    SPOILERS[message](ended_segment(slowtrap, service, 1))
    monitor = service.monitor()
    service.await_message(monitor, message)
    service.host("span 20 2").finish()

    assert service.stop(monitor).count(" watched") == 1
    assert service.spans() == [2]
    assert slowtrap.losses()["segment"] == 1


def test_a_segment_that_is_truncated_under_the_monitor(slowtrap, service):
    monitor = service.monitor()
    service.host("span 20 1", "wait")
    service.await_span(1)
    os.truncate(next(slowtrap.segments.glob("*.segment")), 0)
    service.await_message(monitor, "it was truncated")
    service.host("span 20 2").finish()

    assert service.stop(monitor).count(" watched") == 1
    assert service.spans() == [1, 2]


def test_root_watches_every_user_from_the_first_call(slowtrap, service):
    via, root = service.private_mounts("/dev/shm")
    early = service.host("wait", "span 20 1", via=via + as_user(ALICE), env=DEFAULT_FOLDERS)
    monitor = service.monitor(via=via, env=DEFAULT_FOLDERS)
    early.finish()
    service.host("span 20 2", via=via + as_user(BOB), env=DEFAULT_FOLDERS).finish()
    service.host("span 20 3", via=via, env=DEFAULT_FOLDERS).finish()
    assert "step_span" in service.await_span(2).functions
    (root / f"dev/shm/slowtrap-{BOB}").rename(root / "dev/shm/old")
    service.host("span 20 4", via=via + as_user(BOB), env=DEFAULT_FOLDERS).finish()

    service.stop(monitor)

    assert service.spans() == [1, 2, 3, 4]


def test_containers_that_share_the_folder_are_told_apart(slowtrap, service):
    contained = ("unshare", "--pid", "--fork", "--mount-proc")
    if slowtrap.execute(*contained, "true", status=None).returncode:
        pytest.skip("cannot make a PID namespace")
    slowtrap.segments.chmod(0o1777)
    service.monitor()
    for uid in (ALICE, BOB):
        service.host(f"span 20 {uid}", "wait", via=contained + as_user(uid))

    for uid in (ALICE, BOB):
        assert service.await_span(uid)["pid"] == 1
        assert "step_span" in service.await_span(uid).functions


def test_another_user_can_neither_read_nor_plant(slowtrap, service):
    via, root = service.private_mounts("/dev/shm")
    out = service.public / "out"
    service.monitor("-o", out, via=via, env=DEFAULT_FOLDERS, umask=0)
    service.host("span 20 1", "wait", via=via + as_user(ALICE), env=DEFAULT_FOLDERS)
    incident = service.await_span(1, out).folder
    folder = f"/dev/shm/slowtrap-{ALICE}"
    [segment] = (root / folder[1:]).glob("*.segment")

    for attempt in (
        ["cat", f"{folder}/{segment.name}"],
        ["touch", f"{folder}/1-1.segment"],
        ["cat", incident / "incident.json"],
        ["mkdir", out / "planted"],
        ["tee", "/dev/shm/slowtrap-policy"],
    ):
        assert "denied" in slowtrap.execute(*via, *as_user(BOB), *attempt, status=1).stderr


def test_a_users_monitor_takes_no_other_users_segment(slowtrap, service):
    slowtrap.segments.chmod(0o1777)
    ended_segment(slowtrap, service, 1, via=as_user(BOB))
    home = service.public / "home"
    home.mkdir()
    os.chown(home, ALICE, ALICE)
    command = shutil.copy(COMMAND, service.public)
    monitor = slowtrap.spawn(*as_user(ALICE), command, "monitor", "-t", "app.work=5ms", cwd=home)
    service.await_message(monitor, "it belongs to another user")
    service.host("span 20 2", via=as_user(ALICE)).finish()

    service.stop(monitor)
    assert [i["values"] for i in slowtrap.incidents(home / "slowtrap-out")] == [{"n": 2}]


def test_folders_of_another_user_are_refused(slowtrap):
    as_user(BOB)
    slowtrap.out.mkdir()
    os.chown(slowtrap.out, BOB, BOB)
    assert "belongs to another user" in slowtrap("monitor", status=1).stderr
    os.chown(slowtrap.segments, BOB, BOB)
    assert "another user owns it" in slowtrap("monitor", "-o", "own", status=1).stderr


def test_a_users_folder_cannot_make_root_write_or_delete_elsewhere(slowtrap, service):
    via, root = service.private_mounts("/dev/shm")
    shm, precious = root / "dev/shm", service.public / "precious"
    precious.mkdir()
    (precious / "file").write_text("root's")
    own, run = shm / f"slowtrap-{ALICE}", shm / "slowtrap-run-aaaaaa"
    squatted = shm / f"slowtrap-{BOB}"
    for folder in (own, run, squatted):
        folder.mkdir()
        os.chown(folder, ALICE, ALICE)
    for name in ("policy", "1-1.segment", "old.new"):
        (own / name).symlink_to(precious / "file")
    for link in (shm / "slowtrap-61003", shm / "slowtrap-run-bbbbbb", run / "link"):
        link.symlink_to(precious)
        os.lchown(link, 61003, 61003)
    (own / "2-2.segment").write_text("root's, and renamed by the folder's owner")
    (run / "held").touch()
    shutil.copytree(precious, run / "moved in")

    said = service.stop(service.monitor(via=via, env=DEFAULT_FOLDERS))

    assert "does not belong to the folder's owner" in said
    assert not (own / "policy").is_symlink() and not (run / "held").exists()
    assert os.listdir(squatted) == []
    for folder in (precious, run / "moved in"):
        assert {path.name: path.read_text() for path in folder.iterdir()} == {"file": "root's"}


@pytest.mark.parametrize("mode, is_read", [(0o755, True), (0o700, False)])
def test_root_reads_for_a_segment_only_what_its_owner_may(slowtrap, service, mode, is_read):
    slowtrap.segments.chmod(0o1777)
    ended_segment(slowtrap, service, 1, via=as_user(ALICE))
    os.chmod(service.actor, mode)

    service.stop(service.monitor())

    assert ("step_span" in service.await_span(1).functions) == is_read
