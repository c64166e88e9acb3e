"""From a breach to its incident on disk, with the symbols cached.

Timed from outside: from the host's clock at the breach to the inotify event of the rename. That
adds the wait for the monitor's poll and the driver's own wake-up, so it is an upper bound.
"""

import os
from collections.abc import Iterator
from statistics import median

from ..arrivals import Arrivals
from ..contest import spread
from ..context import Bench, armed
from ..errors import require
from ..table import Limit, Row

ORDER = 120
HISTORIES = {"1,000 events": 1000, "a full ring": 50_000}


def delays_ns(bench: Bench, history: int) -> list[float]:
    rules = [armed("bench.quick"), armed("bench.slow", threshold="100us", cooldown="0s")]
    host = bench.watch(rules, bench.program("breach"), options=["--poll", "100us"])
    arrivals = Arrivals(bench, host)
    monitor_cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, bench.cpus[:1])  # out of the monitor's way; the host is idle by then
    delays = []
    for _ in range(1 + bench.repeats(100)):
        breach_ns = host.ask(history)["at_ns"]
        delays.append(arrivals.next_ns() - breach_ns)
    os.sched_setaffinity(0, monitor_cpus)
    probe = host.check({"bench.slow": len(delays)})["bench.slow"]
    require(probe["incidents"] == len(delays), f"not every breach was saved: {probe}")
    require(len(list(host.out.glob("*/trace/metadata"))) == len(delays), "a history is missing")
    return delays[1:]  # the first one loaded the symbols


def run(bench: Bench) -> Iterator[Row]:
    for name, history in HISTORIES.items():
        delays = delays_ns(bench, history)
        detail = f"an upper bound, timed from outside; {spread(delays)}"
        yield Row(f"Breach to disk, with {name}", median(delays), "ns", Limit(10e6, 3e6), detail)
