"""64 threads flat out on all CPUs, with 65 events and 30 µs of work in each operation."""

from collections.abc import Iterator

from ..contest import Contender, interleave, ratio
from ..context import Bench, armed
from ..table import Limit, Row

ORDER = 110
THREADS = 64
MARKS = 63


def run(bench: Bench) -> Iterator[Row]:
    host = bench.watch([armed("bench.*")], bench.program("crowd"), env={"BENCH_TEAM": THREADS})
    probed, plain = (Contender(host, name, 50, "team") for name in ("operation", "plain_operation"))
    interleave(bench, probed, plain, rounds=60, tails=False)
    operations = host.calls["operation"]
    host.check({"bench.operation": operations, "bench.stage": MARKS * operations})
    rates = [f"{THREADS * 1e9 / each.median_ns:,.0f}" for each in (probed, plain)]
    detail = f"{rates[0]} operations a second against {rates[1]}; no count lost"
    lost = 100 * (1 - ratio(plain, probed))
    yield Row("64 threads, throughput lost", lost, "%", Limit(5, 2), detail)
