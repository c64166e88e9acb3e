"""A slow call is caught in programs that know nothing of slowtrap."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

PLANTED = {"x": 1e300, "y": 1e-300}
GAWK = (
    "BEGIN { for (i = 1; i <= 1000; i++) "
    "s += (i == 700 ? 1e300 : i) % (i == 700 ? 1e-300 : 7); print s }"
)
PYTHON = (
    "import math; "
    "print(sum(math.fmod(*((1e300, 1e-300) if i == 700 else (i, 7))) for i in range(1, 1001)))"
)
FASTEST_FMOD = """
    #include <math.h>
    #include <stdio.h>
    #include <time.h>
    int main(void)
    {
        long best_ns = 1000000000;
        for (int round = 0; round < 200; round++) {
            struct timespec a, b;
            clock_gettime(CLOCK_MONOTONIC, &a);
            for (int i = 0; i < 10; i++)
                fmod(1e300, 1e-300);
            clock_gettime(CLOCK_MONOTONIC, &b);
            long ns = ((b.tv_sec - a.tv_sec) * 1000000000 + b.tv_nsec - a.tv_nsec) / 10;
            best_ns = ns < best_ns ? ns : best_ns;
        }
        printf("%ld", best_ns);
    }
"""


@pytest.fixture
def fmod_limit(slowtrap, build) -> str:
    """A limit that the planted call breaches on this glibc: 1 µs, or less where fmod is quick."""
    fastest_ns = int(slowtrap.execute(build(FASTEST_FMOD, "-fno-builtin", link=None)).stdout)
    return f"{min(1000, fastest_ns * 2 // 3)}ns"


@pytest.mark.parametrize(
    "command", [["gawk", GAWK], ["/usr/bin/python3", "-c", PYTHON]], ids=["gawk", "python3"]
)
def test_the_slow_fmod_is_caught(slowtrap, fmod_limit, command):
    watched = slowtrap("run", "-t", f"libm.fmod={fmod_limit}", "--", *command)

    assert watched.stdout == slowtrap.execute(*command).stdout
    assert slowtrap.stats()["libm.fmod"]["count"] >= 1000
    [incident] = slowtrap.incidents(probe="libm.fmod", values=PLANTED)
    assert incident["duration_ns"] >= incident["threshold_ns"]
    assert Path(command[0]).name in incident["stack"][0]["module"]
    assert "__libc_start_main" in " ".join(filter(None, incident.functions))

    shown = slowtrap("show", incident.folder).stdout
    assert "fmod(x = 1e300, y = 1e-300)" in shown
    assert "699" in shown, "the call before it"


@pytest.mark.third_party
def test_linuxcnc_is_watched_through_its_realtime_thread(slowtrap):
    if not shutil.which("halrun"):
        pytest.skip("halrun is missing: install linuxcnc-uspace")
    script = slowtrap.folder / "siggen.hal"
    script.write_text(
        "loadrt threads name1=servo period1=1000000\n"
        "loadrt siggen\n"
        "addf siggen.0.update servo\n"
        "start\n"
        "loadusr -w sleep 2\n"
        "stop\n"
    )
    rules = slowtrap.rules({"probe": "libm.sin", "threshold": "1ns", "burst": 3, "warmup": "1s"})

    with tempfile.TemporaryDirectory() as folder:
        # As root, rtapi_app turns into this user, who must be able to make the socket.
        os.chmod(folder, 0o777)
        env = {"RTAPI_FIFO_PATH": f"{folder}/fifo"}
        if os.geteuid() == 0:
            env["RTAPI_UID"] = 65534
        # The thread has realtime priority: it must end even if this test is killed.
        halrun = ["timeout", "--kill-after=5", "30", "halrun", "-f", script]
        slowtrap("run", "-r", rules, "--", *halrun, env=env)

    # One call a period; a loaded machine can stretch the two seconds, or lose periods.
    assert 1000 <= slowtrap.stats()["libm.sin"]["count"] <= 4000
    incidents = slowtrap.incidents(probe="libm.sin")
    assert incidents
    assert all(i["stack"][0]["module"].endswith("siggen.so") for i in incidents)
