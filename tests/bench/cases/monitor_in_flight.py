"""The monitor's CPU with 100,000 operations in flight under a timeout of 1 s.

Each lives for half a second, so there is always a deadline ahead.
"""

from collections.abc import Iterator

from ..context import Bench, armed
from ..errors import require
from ..service import Service, wait_for
from ..table import Limit, Row

ORDER = 210
IN_FLIGHT = 100_000


def run(bench: Bench) -> Iterator[Row]:
    service = Service(bench, [armed("bench.flowing")])
    host = service.host("flow", env={"SLOWTRAP_MAX_OPERATIONS": 2 * IN_FLIGHT})
    wait_for(lambda: host.ask(0)["in_flight"] == IN_FLIGHT, "the table to fill")
    used = service.cpu_percent(bench.repeats(5))
    detail = f"of one core; {service.resident_mib():.0f} MiB resident"
    probe = service.stop()["probes"]["bench.flowing"]
    require(probe["count"] > IN_FLIGHT and not probe["dropped"], f"the flow was held up: {probe}")
    require("threshold_ns" in probe, "no rule applied")
    yield Row("Monitor, 100,000 in flight: CPU", used, "%", Limit(10), detail)
