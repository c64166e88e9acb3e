"""What the action `kernel` adds to a context switch, in a watched program and in any other."""

import json
import subprocess
from collections.abc import Iterator
from statistics import median

from ..context import Bench, armed
from ..errors import Unavailable
from ..table import Row, duration
from .context_switch import switch_ns

ORDER = 245
RULES = [armed("bench.*", actions=["stack", "snapshot", "kernel"])]


def need_tracepoints(bench: Bench) -> None:
    report = subprocess.run([bench.slowtrap, "doctor", "--json"], capture_output=True).stdout
    for check in json.loads(report)["checks"]:
        if check["name"] == "kernel" and check["status"] != "ok":
            raise Unavailable(check["found"])


def run(bench: Bench) -> Iterator[Row]:
    need_tracepoints(bench)
    program = bench.program("switches")
    plain_ns, watched_ns, beside_ns = [], [], []
    for _ in range(bench.repeats(3)):
        plain_ns.append(switch_ns(bench, bench.start(program)))
        host = bench.watch(RULES, program)
        beside_ns.append(switch_ns(bench, bench.start(program)) - plain_ns[-1])
        watched_ns.append(switch_ns(bench, host) - plain_ns[-1])
    detail = f"to {duration(median(plain_ns))} with a pipe's write and read, and a wake-up"
    yield Row("Kernel events add to a context switch", median(beside_ns), "ns", None, detail)
    detail = "with two recorded system calls, and the usual evidence for a verdict"
    yield Row("Kernel events add to a watched switch", median(watched_ns), "ns", None, detail)
