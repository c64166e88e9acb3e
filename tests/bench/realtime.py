"""Runs programs/loop.c, the 1 kHz SCHED_FIFO loop."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .context import Bench, armed
from .errors import Unavailable
from .host import Json, Watched

PERIOD_NS = 1_000_000
CALM = [armed("bench.*")]


@dataclass(frozen=True)
class Run:
    cycles_ns: list[int]  # from when each cycle was due to the end of its work
    interrupts: int  # of every kind, on the loop's CPU
    incidents: int


def need_realtime() -> None:
    if subprocess.run(["chrt", "--fifo", "50", "true"], capture_output=True).returncode != 0:
        raise Unavailable("needs the right to use SCHED_FIFO: be root, or raise `ulimit -r` to 50")


def count_interrupts(cpu: int) -> int:
    header, *lines = (line.split() for line in Path("/proc/interrupts").read_text().splitlines())
    column = 1 + header.index(f"CPU{cpu}")
    return sum(int(line[column]) for line in lines if len(line) > len(header))


def run_loop(
    bench: Bench, rules: Sequence[Json], cycles: int, busy_us: int, operations: int, *more: str
) -> Run:
    """Runs the loop in a new process, which is dormant if there are no rules."""
    command = [bench.program("loop"), cycles, busy_us, operations, *more]
    host = bench.watch(rules, *command) if rules else bench.start(*command)
    before = count_interrupts(bench.cpus[0])
    cycles_ns = host.ask("")["cycle_ns"]
    interrupts = count_interrupts(bench.cpus[0]) - before
    host.finish()
    if not isinstance(host, Watched):
        return Run(cycles_ns, interrupts, 0)
    counts = {"bench.cycle": cycles - 1, "bench.step": cycles, "bench.keyed": cycles * operations}
    probes = host.check(counts)
    return Run(cycles_ns, interrupts, sum(probe["incidents"] for probe in probes.values()))
