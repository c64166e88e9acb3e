"""Runs cases and prints their table. Exits with 1 if a case did not measure what it claims to."""

import argparse
import importlib
import os
import pkgutil
import platform
import re
import subprocess
import sys
import time
from pathlib import Path
from types import ModuleType

from . import cases
from .context import Bench
from .errors import Invalid, Unavailable
from .table import Row, render

FAILED = "FAILED; the reason is above"


def find_cases() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(cases.__path__)]
    found = {name: importlib.import_module(f"{cases.__name__}.{name}") for name in names}
    return dict(sorted(found.items(), key=lambda item: int(item[1].ORDER)))


def parse_arguments(known: dict[str, ModuleType]) -> argparse.Namespace:
    listing = "".join(f"\n  {n:14}{str(case.__doc__).splitlines()[0]}" for n, case in known.items())
    parser = argparse.ArgumentParser(
        "bench", epilog=f"cases:{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--prefix", type=Path, required=True, help="where slowtrap is installed")
    parser.add_argument("--quick", action="store_true", help="few rounds, so rough figures")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="all of them by default")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name not in known]:
        parser.error(f"there is no case {unknown[0]!r}; the cases are:{listing}")
    return arguments


def describe_machine(cpus: list[int]) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (
        f"{model[1] if model else platform.machine()}, {len(cpus)} CPUs, "
        f"Linux {platform.release()}, {' '.join(platform.libc_ver())}; "
        f"load average {os.getloadavg()[0]:.1f} at the start"
    )


def run_case(name: str, case: ModuleType, bench: Bench) -> list[Row]:
    try:
        with bench:
            rows = list(case.run(bench))
    except Unavailable as reason:
        return [Row(name, None, detail=str(reason))]
    except (Invalid, OSError, subprocess.SubprocessError) as reason:
        print(f"{name}: {reason}", file=sys.stderr)
        return [Row(name, None, detail=FAILED)]
    return rows


def main() -> int:
    known = find_cases()
    arguments = parse_arguments(known)
    cpus = sorted(os.sched_getaffinity(0), reverse=True)  # CPU 0 gets most of the interrupts
    machine = describe_machine(cpus)
    rows: list[Row] = []
    for name in arguments.cases or known:
        began = time.monotonic()
        bench = Bench(arguments.prefix.resolve(), cpus, arguments.quick)
        rows += run_case(name, known[name], bench)
        print(f"  BENCH {name} ({time.monotonic() - began:.1f} s)", file=sys.stderr)
    print(f"\n{render(rows)}\n\n{machine}")
    met = sum(row.verdict.startswith("met") for row in rows)
    print(f"{met} of {sum(row.limit is not None for row in rows)} targets met.")
    if arguments.quick:
        print("This was a quick run: do not quote its figures.")
    return int(any(row.detail == FAILED for row in rows))


if __name__ == "__main__":
    sys.exit(main())
