"""A span around 300 cycles of dependent work, as in a packet path."""

from collections.abc import Iterator

from ..contest import Contender, interleave, quiet_ratio, ratio
from ..context import Bench, armed
from ..table import Limit, Row

ORDER = 20


def run(bench: Bench) -> Iterator[Row]:
    host = bench.watch([armed("bench.packet")], bench.program("spans"))
    probed, plain = (Contender(host, kernel, 30_000) for kernel in ("packet", "plain_packet"))
    interleave(bench, probed, plain)
    host.check({"bench.packet": host.calls["packet"]})
    added = 100 * (ratio(probed, plain) - 1)
    detail = f"{probed} against {plain}; quiet rounds {quiet_ratio(probed, plain) - 1:.0%}"
    yield Row("Span, added to 300 cycles", added, "%", Limit(6, 3), detail)
