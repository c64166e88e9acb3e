"""The peak memory of stats, export and dump, on 2,600,000 events and on ten times as many."""

from collections.abc import Iterator

from ..context import Bench
from ..table import Limit, Row
from ..traces import COMMANDS, EVENTS, peak_mib, record

ORDER = 381


def run(bench: Bench) -> Iterator[Row]:
    count = 2 * bench.repeats(EVENTS // 2)
    traces = [record(bench, count), record(bench, 10 * count)]
    for name, words in COMMANDS.items():
        small, large = (peak_mib(bench.slowtrap, *words, trace) for trace in traces)
        detail = f"{large:.1f} MiB for {10 * count:,} events, {small:.1f} MiB for a tenth"
        yield Row(f"Reading: {name}, memory at ten times", large / small, "×", Limit(1.25), detail)
