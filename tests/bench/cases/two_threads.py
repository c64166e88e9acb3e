"""Two threads on two CPUs and one probe: each one's cost, beside that of one thread."""

from collections.abc import Iterator

from ..contest import Contender, interleave, ratio
from ..context import Bench, armed
from ..table import Limit, Row

ORDER = 100
KINDS = [("Spans", "spans", "span", 1.1), ("Keyed pairs", "keyed", "keyed", 1.5)]


def run(bench: Bench) -> Iterator[Row]:
    bench.need_two_cpus()
    for title, program, kernel, target in KINDS:
        host = bench.watch([armed("bench.*")], bench.program(program), env={"BENCH_TEAM": 2})
        two, one, bare_two, bare_one = (
            Contender(host, name, 200_000, mode)
            for name in (kernel, "bare")
            for mode in ("team", "solo")
        )
        interleave(bench, two, one, bare_two, bare_one, rounds=100, tails=False)
        host.check({f"bench.{kernel}": host.calls[kernel]})
        # The bare ring shares nothing, so its ratio is the machine's: CPUs may share a core.
        detail = f"{two} against {one}; the bare ring scales {ratio(bare_two, bare_one):.2f} ×"
        yield Row(f"{title}, two threads / one", ratio(two, one), "×", Limit(target, 1.0), detail)
