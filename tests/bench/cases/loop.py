"""Cycle times and missed deadlines of a 1 kHz SCHED_FIFO loop with 100 µs of work.

A cycle's time runs from when it was due to the end of its work; over 1 ms, it missed its deadline.
"""

import math
from collections.abc import Iterator

from ..contest import percentile
from ..context import Bench, armed
from ..errors import require
from ..host import Json
from ..realtime import CALM, PERIOD_NS, need_realtime, run_loop
from ..table import Limit, Row, duration

ORDER = 150
BUSY_US = 100
OPERATIONS = 10
WITHOUT = "without slowtrap (dormant)"
SAVING = "saving ten incidents a second"
RULES: dict[str, list[Json]] = {
    WITHOUT: [],
    "with slowtrap": CALM,
    SAVING: [*CALM, armed("bench.rare", threshold="1ns", cooldown="0s")],
}


def missed(cycles_ns: list[int]) -> int:
    return sum(cycle_ns > PERIOD_NS for cycle_ns in cycles_ns)


def within_noise(count: int) -> int:
    """The most that a second count of the same rare events may be: three deviations more."""
    return count + int(3 * math.sqrt(2 * max(count, 1)))


def run(bench: Bench) -> Iterator[Row]:
    need_realtime()
    cycles = 200 if bench.quick else 1000
    times: dict[str, list[int]] = {name: [] for name in RULES}
    for _ in range(bench.repeats(8)):
        for name, rules in RULES.items():
            result = run_loop(bench, rules, cycles, BUSY_US, OPERATIONS)
            expected = cycles // 100 if name == SAVING else 0
            require(result.incidents == expected, f"{name}: {result.incidents} incidents")
            times[name] += result.cycles_ns
    for name, cycles_ns in times.items():
        limit = None if name == WITHOUT else Limit(within_noise(missed(times[WITHOUT])))
        p50, p999 = (duration(percentile(cycles_ns, share)) for share in (0.5, 0.999))
        worst = duration(max(cycles_ns))
        detail = f"{len(cycles_ns):,} cycles: p50 {p50}, p99.9 {p999}, max {worst}"
        yield Row(f"1 kHz loop {name}", missed(cycles_ns), "missed", limit, detail)
