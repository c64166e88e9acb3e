"""The monitor's memory, descriptors and disk in a storm; STORM_SECONDS=600 is the full one.

Every span of one host breaches, without a cooldown, while other hosts come and go. The first third
of the time fills the budget. Growth is the median of the last third against that of the second.
"""

import contextlib
import fcntl
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from ..context import Bench
from ..errors import require
from ..service import MIB, Service
from ..table import Limit, Row

ORDER = 230
SAMPLES = 30
LONG_SECONDS = 300


def disk_mib(folder: Path) -> float:
    """Under the writers' lock, or a slow walk would count evicted incidents and their heirs."""
    with contextlib.ExitStack() as stack:
        lock = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, lock)
        fcntl.flock(lock, fcntl.LOCK_EX)
        listing = subprocess.run(["du", "-sB1", folder], capture_output=True, text=True).stdout
    return int(listing.split()[0]) / MIB


def run(bench: Bench) -> Iterator[Row]:
    seconds = float(os.environ.get("STORM_SECONDS", 3 if bench.quick else 12))
    budget_mib = 256 if seconds >= LONG_SECONDS else 16
    rules = [{"probe": "bench.*", "threshold": "1us", "cooldown": "0s"}]
    service = Service(bench, rules, "--budget", f"{budget_mib}MiB")
    host = service.host("storm")
    began = time.monotonic()
    samples = []
    for sample in range(1, SAMPLES + 1):
        passing = service.host()
        passing.ask(10)
        passing.finish()
        time.sleep(max(0, began + seconds * sample / SAMPLES - time.monotonic()))
        samples.append((service.resident_mib(), service.descriptors(), disk_mib(service.out)))
    host.finish()
    stats = service.stop()
    probe = stats["probes"]["bench.stormy"]
    require(stats["losses"].get("incident_evicted", 0) > 0, f"the budget never filled: {probe}")

    resident, descriptors, disk = zip(*samples)
    name, third = f"Storm of {seconds:.0f} s", SAMPLES // 3
    for what, values, unit, most in (
        ("memory", resident, "MiB", 2),
        ("descriptors", descriptors, "", 4),  # an incident that is being written holds some
    ):
        growth = median(values[-third:]) - median(values[third:-third])
        yield Row(f"{name}: growth of {what}", growth, unit, Limit(most), f"peak {max(values):.0f}")
    detail = f"{probe['breaches']:,} breaches, {probe['incidents']:,} incidents"
    yield Row(f"{name}: most on disk", max(disk), "MiB", Limit(budget_mib), detail)
