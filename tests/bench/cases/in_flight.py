"""Keyed pairs with 1,000,000 operations in flight, beside 100; the oldest ends first."""

from collections.abc import Iterator

from ..contest import Contender, interleave, ratio_row
from ..context import Bench, armed
from ..table import Limit, Row

ORDER = 50
LARGE_POOL = 1 << 20


def run(bench: Bench) -> Iterator[Row]:
    # Operations stay open while the other contender runs, so the limits are wide.
    rules = [armed("bench.keyed", threshold="30s", timeout="30s")]
    program = bench.program("keyed")
    hosts = [
        bench.watch(rules, program, 1_000_000, env={"SLOWTRAP_MAX_OPERATIONS": LARGE_POOL}),
        bench.watch(rules, program, 100),
    ]
    many, few = (Contender(host, "keyed", 50_000, with_other_threads=True) for host in hosts)
    interleave(bench, many, few, rounds=200)
    for host in hosts:
        host.check({"bench.keyed": host.calls["keyed"]})
    yield ratio_row(f"1,000,000 in flight (pool of {LARGE_POOL:,}) / 100", many, few, Limit(4, 2))
