"""Interruptions of a realtime thread that does 100,000 keyed operations a second.

The thread is busy for 85% of each period. Every interrupt of its CPU counts, less those of the same
loop when dormant: so a timer that wakes the reclaimer there counts too, not only a barrier.
"""

from collections.abc import Iterator
from statistics import median

from ..context import Bench
from ..host import Json
from ..realtime import CALM, need_realtime, run_loop
from ..table import Limit, Row

ORDER = 160
BUSY_US = 850
OPERATIONS = 100


def interrupts_a_second(bench: Bench, rules: list[Json], *more: str) -> float:
    cycles = 200 if bench.quick else 1000
    return run_loop(bench, rules, cycles, BUSY_US, OPERATIONS, *more).interrupts * 1000 / cycles


def run(bench: Bench) -> Iterator[Row]:
    need_realtime()
    bench.need_two_cpus()
    added, control = [], []
    for _ in range(bench.repeats(5)):
        dormant = interrupts_a_second(bench, [])
        added.append(interrupts_a_second(bench, CALM) - dormant)
        control.append(interrupts_a_second(bench, [], "barriers") - dormant)
    detail = (
        f"rounds gave {min(added):.0f} to {max(added):.0f}; "
        f"as a control, a membarrier() each millisecond adds {median(control):.0f}"
    )
    yield Row("Interruptions added by grace periods", median(added), "a second", Limit(20), detail)
