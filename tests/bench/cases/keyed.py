"""Keyed begin and end, flat out with the default pool and the reclaimer's CPU time added."""

from collections.abc import Iterator

from ..contest import Contender, interleave, ratio_row
from ..context import Bench, armed
from ..peers import check_lttng, start_lttng
from ..table import Limit, Row

ORDER = 40


def run(bench: Bench) -> Iterator[Row]:
    host = bench.watch([armed("bench.keyed")], bench.program("keyed"))
    keyed, bare = Contender(host, "keyed", with_other_threads=True), Contender(host, "bare")
    lttng = Contender(start_lttng(bench), "keyed", calls=10_000)
    interleave(bench, keyed, bare, lttng)
    host.check({"bench.keyed": host.calls["keyed"]})
    check_lttng(lttng.host, "begin", "end")
    yield ratio_row("Keyed pair / bare ring", keyed, bare, Limit(3.5, 2.5))
    yield ratio_row("LTTng-UST / keyed pair", lttng, keyed, Limit(4, at_least=True))
