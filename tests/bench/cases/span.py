"""A span with an empty body, beside the bare ring and LTTng-UST."""

from collections.abc import Iterator

from ..contest import Contender, interleave, ratio_row
from ..context import Bench, armed
from ..peers import check_lttng, start_lttng
from ..table import Limit, Row

ORDER = 10


def run(bench: Bench) -> Iterator[Row]:
    host = bench.watch([armed("bench.span")], bench.program("spans"))
    span, bare = Contender(host, "span"), Contender(host, "bare")
    lttng = Contender(start_lttng(bench), "span", calls=10_000)
    interleave(bench, span, bare, lttng)
    host.check({"bench.span": host.calls["span"]})
    check_lttng(lttng.host, "enter", "leave")
    yield ratio_row("Span / bare ring", span, bare, Limit(1.5, 1.2))
    yield ratio_row("LTTng-UST / span", lttng, span, Limit(8, at_least=True))
