"""Whole programs under each recording mode, with all of the `io` family switched on.

A mode's figure is the median of its time over that of the bare program in the same round. A
shell times the program from inside `slowtrap run`, so the monitor's own start and end are left
out. The monitor shares the CPUs with the program.
"""

import json
import os
import random
import shutil
import subprocess
import tarfile
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from statistics import median

from ..context import Bench
from ..errors import Unavailable, require
from ..table import Limit, Row, duration

ORDER = 140
MODES = {
    "flight recorder": [],
    "hybrid": ["--stream", "io.open*", "--stream", "io.close"],
    "full trace": ["--stream", "io.*"],
}
TIMED = 'from=$EPOCHREALTIME; "$@" >/dev/null && echo "${from/,/.} ${EPOCHREALTIME/,/.}"'
HACKBENCH = ["hackbench", "--groups", "1", "--loops"]


def make_archive(path: Path, files: int) -> None:
    """Files of text that compresses as source code does, of 16 KiB on average."""
    chance = random.Random(1)
    words = [chance.randbytes(chance.randint(1, 5)).hex() for _ in range(1000)]
    text = " ".join(chance.choices(words, k=500_000)).encode()
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for number in range(files):
            entry = tarfile.TarInfo(f"tree/{number // 50}/{number}.c")
            entry.size = chance.randrange(32 << 10)
            start = chance.randrange(len(text) - entry.size)
            archive.addfile(entry, BytesIO(text[start : start + entry.size]))


def time_once(bench: Bench, command: Sequence[str], mode: str | None) -> tuple[float, int]:
    """The time in nanoseconds, and the number of streamed events that were lost."""
    folder = bench.folder("/dev/shm")
    watch = [str(bench.slowtrap), "run", "-t", "io.*=10s", "--budget", "1GiB"]
    words = [*([*watch, *MODES[mode], "--"] if mode else []), "bash", "-c", TIMED, "bash", *command]
    result = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=60)
    require(result.returncode == 0, f"{' '.join(words)} failed:\n{result.stderr}")
    losses = {}
    if mode:
        query = [str(bench.slowtrap), "stats", "--json"]
        stats = json.loads(subprocess.check_output(query, cwd=folder))
        require(sum(probe["count"] for probe in stats["probes"]) > 100, "too few calls were timed")
        require(any(folder.glob("*/stream/*")) == bool(MODES[mode]), f"{mode}: wrong streaming")
        losses = stats.get("losses", {})
    shutil.rmtree(folder)
    start_s, end_s = map(float, result.stdout.split())
    return (end_s - start_s) * 1e9, losses.get("stream_event", 0)


def compare(bench: Bench, name: str, command: Sequence[str], limit: Limit) -> Iterator[Row]:
    rounds = [
        {mode: time_once(bench, command, mode) for mode in (None, *MODES)}
        for _ in range(bench.repeats(21))
    ]
    bare_ns = median(times[None][0] for times in rounds)
    for mode, options in MODES.items():
        mode_ns = median(times[mode][0] for times in rounds)
        detail = f"{duration(mode_ns)} against {duration(bare_ns)}"
        if options:
            detail += f"; {sum(times[mode][1] for times in rounds):,} events lost"
        added = 100 * (median(times[mode][0] / times[None][0] for times in rounds) - 1)
        yield Row(f"{name}, added by {mode}", added, "%", None if options else limit, detail)


def run(bench: Bench) -> Iterator[Row]:
    if not shutil.which("hackbench"):
        raise Unavailable("needs hackbench, from rt-tests")
    os.sched_setaffinity(0, bench.cpus)
    archive = bench.folder() / "tree.tar.gz"
    make_archive(archive, 100 * bench.repeats(20))
    yield from compare(bench, "tar -xz", ["tar", "-xzf", str(archive)], Limit(3))
    loops = str(25 * bench.repeats(20))
    yield from compare(bench, "hackbench", [*HACKBENCH, loops], Limit(10))
