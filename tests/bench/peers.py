"""Starts LTTng-UST and uftrace, and checks that they really recorded."""

import re
import subprocess

from .context import PROGRAMS, Bench
from .errors import require
from .host import Host


def start_lttng(bench: Bench) -> Host:
    program = bench.program("lttng", ["lttng-ust"])
    return bench.start(PROGRAMS / "lttng-session", "snapshot", program)


def check_lttng(host: Host, *events: str) -> None:
    """Ends the session, and requires these events in its snapshot."""
    host.finish()
    text = subprocess.check_output(["babeltrace2", host.folder / "snapshot"], text=True)
    for event in events:
        require(f" bench:{event}: " in text, f"LTTng's snapshot has no bench:{event}")


def start_uftrace(bench: Bench, *filters: str) -> Host:
    """Records fmod and its arguments in the unmodified programs/libm.c."""
    options = ["--force", "--no-event", "-F", "fmod", "-A", "fmod@fparg1,fparg2", *filters]
    return bench.start("uftrace", "record", *options, bench.program("libm", []))


def check_uftrace(bench: Bench) -> None:
    """A time filter leaves nothing to see, so this runs the same options without one."""
    host = start_uftrace(bench)
    calls = host.time("solo", "fmod", 100)["calls"]
    host.finish()
    text = subprocess.check_output(["uftrace", "replay", "--no-pager"], cwd=host.folder, text=True)
    seen = len(re.findall(r"fmod\(10\.50*, 6\.280*\)", text))
    require(seen == calls, f"uftrace recorded {seen} of {calls} calls with their arguments")
