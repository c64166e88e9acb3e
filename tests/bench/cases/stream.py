"""One thread's events streamed to disk at an even pace, with the default ring and poll."""

import subprocess
from collections.abc import Iterator

from ..contest import Contender, interleave, ratio
from ..context import Bench, armed
from ..errors import require
from ..table import Limit, Row

ORDER = 130
TARGET_PER_S = 2_000_000
PACE_PER_S = 2_050_000  # so that the pace reached is not below the target by a hair


def paced(bench: Bench) -> Iterator[Row]:
    count = 100_000 * bench.repeats(40)
    options = ["--stream", "bench.paced", "--budget", "1GiB"]
    host = bench.watch([armed("bench.paced")], bench.program("paced"), options=options)
    per_s = count / host.ask(f"{count} {PACE_PER_S}")["ns"] * 1e9
    host.check({"bench.paced": count})
    lost = host.stats().get("losses", {}).get("stream_event", 0)
    script = '"$0" dump "$1" | grep -c bench.paced'
    read = int(subprocess.check_output(["sh", "-c", script, bench.slowtrap, host.out / "stream"]))
    require(read + lost == count, f"of {count} events, {read} were read back and {lost} lost")
    detail = f"{count:,} spans with one value"
    yield Row("Streaming, events a second", per_s, "", Limit(TARGET_PER_S, at_least=True), detail)
    yield Row("Streaming, events lost", lost, "", Limit(0), "the rest were read back from disk")


def beside(bench: Bench) -> Iterator[Row]:
    rules, program = [armed("bench.span")], bench.program("spans")
    hosts = [bench.watch(rules, program, options=o) for o in (["--stream", "bench.rare"], [])]
    hybrid, plain = (Contender(host, "span", 100_000) for host in hosts)
    interleave(bench, hybrid, plain)
    name = "Span, while another probe is streamed"
    yield Row(name, ratio(hybrid, plain), "×", None, f"{hybrid} against {plain}")


def run(bench: Bench) -> Iterator[Row]:
    bench.need_two_cpus()
    yield from paced(bench)
    yield from beside(bench)
