"""Whether replay tells ten slow calls of jn() from the interrupts among ten million quick ones."""

import json
import os
import subprocess
from collections.abc import Iterator

from ..context import Bench
from ..table import Limit, Row

ORDER = 300
RULE = {"probe": "libm.jn", "threshold": "20us", "cooldown": "0s", "when": {"cause": "arguments"}}


def run(bench: Bench) -> Iterator[Row]:
    folder = bench.folder()
    (folder / "rules.json").write_text(json.dumps({"rules": [RULE]}))
    calls = bench.repeats(10_000_000)
    program = ["taskset", "-c", str(bench.cpus[0]), str(bench.program("planted_jn", [])), str(calls)]
    subprocess.run(
        [str(bench.slowtrap), "run", "-r", "rules.json", "-o", "out", "--", *program],
        cwd=folder,
        env=os.environ | {"SLOWTRAP_DIR": str(bench.folder("/dev/shm"))},
        capture_output=True,
        check=True,
    )
    incidents = [json.loads(path.read_text()) for path in folder.glob("out/*/incident.json")]
    planted = [i for i in incidents if i["values"] == {"n": 10000, "x": 2000}]
    whole = sum(not i.get("stack_truncated") for i in planted)
    breaches = len((folder / "out/breaches.log").read_text().splitlines())
    detail = f"among {calls:,} calls; {whole} with a whole stack"
    yield Row("Planted jn calls saved", len(planted), "", Limit(10, at_least=True), detail)
    others = len(incidents) - len(planted)
    yield Row("Other jn calls saved", others, "", Limit(0), f"of {breaches:,} breaches")
