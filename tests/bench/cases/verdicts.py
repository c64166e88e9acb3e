"""Of 200 planted stalls of 20 ms, those with the right verdict and with the guilty function."""

import json
import os
import subprocess
from collections import Counter
from collections.abc import Iterator

from ..context import Bench
from ..errors import require
from ..host import DEADLINE_S, Json
from ..table import Limit, Row

ORDER = 230
STALL_MS = 20
RULE = {"probe": "stall", "threshold": "3ms", "cooldown": "0s"}
VERDICTS = {
    "spin": "compute", "sleep": "blocked", "lock": "blocked",
    "preempt": "preempted", "touch": "faults",
}  # fmt: skip
SAMPLED = ("spin", "sleep", "lock")


def plant(bench: Bench, kinds: list[str]) -> dict[int, Json]:
    """The incidents by their stall's place. Neither program nor monitor is pinned."""
    folder = bench.folder()
    (folder / "rules.json").write_text(json.dumps({"rules": [RULE]}))
    program = bench.program("../../e2e/programs/stalls")
    os.sched_setaffinity(0, bench.cpus)
    result = subprocess.run(
        [str(bench.slowtrap), "run", "-r", "rules.json", "--", str(program), str(STALL_MS), *kinds],
        cwd=folder, capture_output=True, text=True, timeout=DEADLINE_S,
    )  # fmt: skip
    require(result.returncode == 0, f"the program failed: {result.stderr[-2000:]}")
    incidents = (json.loads(path.read_text()) for path in folder.glob("*/*/incident.json"))
    return {incident["values"]["place"]: incident for incident in incidents}


def has_sampled(incident: Json, function: str) -> bool:
    own = (sample for sample in incident.get("samples", []) if "holder" not in sample)
    return any(frame.get("function") == function for sample in own for frame in sample["stack"])


def rate(name: str, total: int, misses: list[str]) -> Row:
    detail = "".join(f"; {count} × {miss}" for miss, count in Counter(misses).items())
    right = total - len(misses)
    return Row(name, 100 * right / total, "%", Limit(95, at_least=True), f"{right} of {total}{detail}")


def run(bench: Bench) -> Iterator[Row]:
    bench.need_two_cpus()
    kinds = list(VERDICTS) * bench.repeats(40)
    incidents = plant(bench, kinds)
    wrong, unsampled = [], []
    for place, kind in enumerate(kinds):
        incident = incidents.get(place, {})
        verdict = incident.get("cause", {}).get("verdict", "no incident")
        if verdict != VERDICTS[kind]:
            wrong.append(f"{kind} as {verdict}")
        if kind in SAMPLED and not has_sampled(incident, f"guilty_{kind}"):
            unsampled.append(kind)
    yield rate("Stalls of 20 ms with the right verdict", len(kinds), wrong)
    yield rate("Spinning or blocked ones with the guilty function", sum(map(kinds.count, SAMPLED)), unsampled)
