"""How long `slowtrap sweep` takes to find the known slow regions of fmod() and sin(), untold."""

import json
import subprocess
import time
from collections.abc import Iterator

from ..context import Bench
from ..errors import require
from ..table import Limit, Row, duration

ORDER = 310
# The quantity that bounds the region from below, and the least that the bound can sensibly be.
KNOWN = {"fmod": ("log2|x/y|", 0), "sin": ("|x|", 1e6)}


def run(bench: Bench) -> Iterator[Row]:
    for function, (quantity, least) in KNOWN.items():
        options = ["--time", "500ms"] if bench.quick else []
        begin_ns = time.monotonic_ns()
        output = subprocess.check_output([str(bench.slowtrap), "sweep", "--json", function, *options])
        elapsed_ns = time.monotonic_ns() - begin_ns
        result = json.loads(output)
        bounds = [bound for region in result["regions"] for bound in region.get("bounds", [])]
        found = [b["from"] for b in bounds if b["of"] == quantity and float(b.get("from", -1)) >= least]
        require(bool(found), f"sweep {function} missed its slow region: {result['regions']}")
        worst, ordinary = duration(result["worst"]["duration_ns"]), duration(result["ordinary_ns"])
        detail = f"{quantity} ≥ {float(found[0]):.3g}: up to {worst}, ordinarily {ordinary}"
        detail = detail.replace("|", "\\|")
        yield Row(f"sweep finds {function}'s slow region in", elapsed_ns, "ns", Limit(10e9), detail)
