"""What preloading adds to a process that calls libm once, from spawn to exit."""

from collections.abc import Iterator
from statistics import median

from ..contest import Contender, differences_ns, interleave, spread
from ..context import Bench, armed
from ..table import Limit, Row

ORDER = 130


def run(bench: Bench) -> Iterator[Row]:
    host = bench.watch([armed("libm.*")], bench.program("startup", []))
    preloaded, plain = (Contender(host, kernel, calls=1) for kernel in ("preloaded", "plain"))
    interleave(bench, preloaded, plain, rounds=1000, tails=False)
    host.check({"libm.fmod": host.calls["preloaded"]})
    added = differences_ns(preloaded, plain)
    detail = f"{preloaded} against {plain}; {spread(added)}"
    yield Row("Start-up added by preloading", median(added), "ns", Limit(1e6, 3e5), detail)
