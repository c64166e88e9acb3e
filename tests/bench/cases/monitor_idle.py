"""The monitor's CPU and memory with 10 and with 100 hosts that do not breach."""

from collections.abc import Iterator

from ..context import Bench, armed
from ..errors import require
from ..service import Service
from ..table import Limit, Row

ORDER = 200


def run(bench: Bench) -> Iterator[Row]:
    service = Service(bench, [armed("bench.*")])
    seconds = bench.repeats(5)
    for added, total, percent in ((10, 10, 1), (90, 100, 10)):
        for _ in range(added):
            service.host().ask(0)
        used = service.cpu_percent(seconds)
        yield Row(f"Idle monitor, {total} hosts: CPU", used, "%", Limit(percent), "of one core")
        limit = Limit(32) if total == 10 else None
        yield Row(f"Idle monitor, {total} hosts: resident", service.resident_mib(), "MiB", limit)
    require(service.stop()["probes"]["bench.stall"]["count"] == 100, "a host was not watched")
