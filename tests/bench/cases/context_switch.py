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
    plain_ns = []
    added_ns: dict[str, list[float]] = {"always": [], "auto": []}
    for _ in range(bench.repeats(5)):
        plain_ns.append(switch_ns(bench, bench.start(program)))
        for use, times_ns in added_ns.items():
            host = bench.watch([armed("bench.*")], program, options=["--perf", use])
            times_ns.append(switch_ns(bench, host) - plain_ns[-1])
    detail = f"to {duration(median(plain_ns))} with a pipe's write and read"
    for use, name in (("always", "Evidence"), ("auto", "Evidence, once shed,")):
        yield Row(f"{name} adds to a context switch", median(added_ns[use]), "ns", None, detail)
