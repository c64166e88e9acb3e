"""Interruptions of a realtime thread that does 100,000 keyed operations a second.

The thread is busy for 85% of each period. Every interrupt of its CPU counts, less those of the same
loop when dormant: so a timer that wakes the reclaimer there counts too, not only a barrier.
"""

from collections.abc import Iterator
from statistics import median

from ..context import Bench
from ..realtime import CALM, need_realtime, run_loop
from ..table import Limit, Row

ORDER = 160
BUSY_US = 850
OPERATIONS = 100


def run(bench: Bench) -> Iterator[Row]:
    need_realtime()
    bench.need_two_cpus()
    cycles = 200 if bench.quick else 1000
    added, control = [], []
    for _ in range(bench.repeats(5)):
        watched, dormant, barriers = (
            run_loop(bench, rules, cycles, BUSY_US, OPERATIONS, *more).interrupts * 1000 / cycles
            for rules, more in ((CALM, []), ([], []), ([], ["barriers"]))
        )
        added.append(watched - dormant)
        control.append(barriers - dormant)
    detail = (
        f"rounds gave {min(added):.0f} to {max(added):.0f}; "
        f"as a control, a membarrier() each millisecond adds {median(control):.0f}"
    )
    yield Row("Interruptions added by grace periods", median(added), "a second", Limit(20), detail)
