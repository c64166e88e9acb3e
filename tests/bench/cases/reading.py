"""stats, export and dump on a trace of 2,600,000 events, and babeltrace2 on the same."""

import shutil
from collections.abc import Iterator
from statistics import median

from ..context import Bench
from ..table import Limit, Row, duration
from ..traces import COMMANDS, EVENTS, elapsed_ns, record

ORDER = 380
LIMITS = {"stats": Limit(1e9), "export": Limit(3e9)}


def run(bench: Bench) -> Iterator[Row]:
    count = 2 * bench.repeats(EVENTS // 2)
    trace = record(bench, count)
    times = {}
    for name, words in COMMANDS.items():
        command = [bench.slowtrap, *words, trace]
        times[name] = median(elapsed_ns(*command) for _ in range(bench.repeats(3)))
        detail = f"{count:,} events; output to /dev/null"
        yield Row(f"Reading: {name}", times[name], "ns", LIMITS.get(words[0]), detail)
    name = "Reading: dump, times faster than babeltrace2"
    if not shutil.which("babeltrace2"):
        yield Row(name, None, detail="needs babeltrace2")
        return
    peer_ns = elapsed_ns("babeltrace2", trace)
    detail = f"babeltrace2 takes {duration(peer_ns)}"
    yield Row(name, peer_ns / times["dump"], "×", Limit(5, at_least=True), detail)
