"""What recording context switches adds to one, between two watched threads."""

from collections.abc import Iterator
from statistics import median

from ..context import Bench, armed
from ..host import Host
from ..table import Row, duration

ORDER = 240
TRIPS = 10_000


def switch_ns(bench: Bench, host: Host) -> float:
    host.ask(TRIPS)  # the monitor attaches meanwhile
    times_ns: list[float] = [host.ask(TRIPS)["ns"] for _ in range(bench.repeats(5))]
    host.finish()
    return median(times_ns)


def run(bench: Bench) -> Iterator[Row]:
    program = bench.program("switches")
    plain_ns, added_ns = [], []
    for _ in range(bench.repeats(5)):
        plain_ns.append(switch_ns(bench, bench.start(program)))
        added_ns.append(switch_ns(bench, bench.watch([armed("bench.*")], program)) - plain_ns[-1])
    detail = f"to {duration(median(plain_ns))} with a pipe's write and read"
    yield Row("Evidence adds to a context switch", median(added_ns), "ns", None, detail)
