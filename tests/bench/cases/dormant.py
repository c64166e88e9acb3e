"""What probes cost while they are off: in a dormant program, and a wrapper that no rule names."""

from collections.abc import Iterator
from statistics import median

from ..contest import Contender, differences_ns, interleave
from ..context import Bench, armed
from ..table import Limit, Row

ORDER = 70
LIMIT = Limit(1, 0.1)  # the aim is "not measurable", taken as a tenth of a nanosecond


def run(bench: Bench) -> Iterator[Row]:
    spans, keyed = bench.start(bench.program("spans")), bench.start(bench.program("keyed"))
    libm = bench.program("libm", [])
    unnamed = bench.watch([armed("libm.jn")], libm)
    pairs = {
        "Dormant span": (Contender(spans, "span"), Contender(spans, "empty")),
        "Dormant keyed pair": (Contender(keyed, "keyed"), Contender(keyed, "empty")),
        "Switched-off wrapper": (Contender(unnamed, "fmod"), Contender(bench.start(libm), "fmod")),
    }
    interleave(bench, *(contender for pair in pairs.values() for contender in pair))
    unnamed.check({"libm.fmod": 0})
    for name, (probed, plain) in pairs.items():
        added_ns = median(differences_ns(probed, plain))
        yield Row(f"{name}, added", added_ns, "ns", LIMIT, f"{probed} against {plain}")
