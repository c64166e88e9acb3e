"""How late a timeout of 10 ms is noticed: the operation's age in its incident, less 10 ms."""

import json
import random
import time
from collections.abc import Iterator
from statistics import median

from ..contest import spread
from ..context import Bench
from ..errors import require
from ..service import Service
from ..table import Limit, Row

ORDER = 220
TIMEOUT_NS = 10_000_000
STALL_US = 30_000


def run(bench: Bench) -> Iterator[Row]:
    rule = {"probe": "bench.stall", "timeout": "10ms", "threshold": "10s", "cooldown": "0s"}
    service = Service(bench, [rule])
    host = service.host()
    chance = random.Random(1)
    stalls = 2 + bench.repeats(100)
    for _ in range(stalls):
        time.sleep(chance.uniform(0, 0.01))  # out of step with the monitor's looks
        host.ask(STALL_US)
    service.stop()
    incidents = [json.loads(path.read_text()) for path in service.out.glob("*/incident.json")]
    delays = [i["duration_ns"] - TIMEOUT_NS for i in incidents if i["kind"] == "timeout"]
    require(len(delays) > stalls / 2, f"only {len(delays)} of {stalls} timeouts were noticed")
    detail = f"{len(delays)} of {stalls} noticed; {spread(delays)}"
    delays += [1000 * STALL_US - TIMEOUT_NS] * (stalls - len(delays))
    yield Row("Timeout of 10 ms noticed after", median(delays), "ns", Limit(2e6), detail)
