"""Mapped memory with defaults and 20 probes, over that of the same program when dormant."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..context import Bench, armed
from ..errors import require
from ..host import Host
from ..table import Limit, Row

ORDER = 140
MORE_THREADS = 8
CALLS = 200_000


def mapped_mib(host: Host) -> float:
    pages = int(Path(f"/proc/{host.pid}/statm").read_text().split()[0])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def measure(bench: Bench, more_threads: int, *arguments: str) -> tuple[float, float]:
    """What recording maps, and by how much that grows as the program runs on."""
    command = [bench.program("memory"), *arguments]
    env = {"BENCH_TEAM": more_threads} if more_threads else {}
    mode = "team" if more_threads else "solo"
    host = bench.watch([armed("bench.*")], *command, env=env)
    dormant = bench.start(*command, env=env)
    for each in (host, dormant):
        each.time(mode, "use", CALLS)
    early_mib = mapped_mib(host)
    for _ in range(bench.repeats(20)):
        host.time(mode, "use", CALLS)
    late_mib = mapped_mib(host)
    counts = [probe["count"] for probe in host.stats()["probes"]]
    require(len(counts) == 20 and sum(counts) == host.calls["use"], f"wrong counts: {counts}")
    return late_mib - mapped_mib(dormant), late_mib - early_mib


def run(bench: Bench) -> Iterator[Row]:
    runs = [measure(bench, 0), measure(bench, MORE_THREADS), measure(bench, 0, "keyed")]
    (one, many, keyed), growths = zip(*runs)
    yield Row("Mapped with one thread", one, "MiB", Limit(2, 1), "with the segment's header")
    yield Row("Mapped for each further thread", (many - one) / MORE_THREADS, "MiB", Limit(2, 1))
    yield Row("Mapped for keyed operations", keyed - one, "MiB", Limit(16, 8))
    yield Row("Mapped, growth over time", max(growths), "MiB", Limit(0))
