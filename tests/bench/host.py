"""A running benchmark program, which answers each request with a line of JSON."""

import contextlib
import json
import os
import select
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .errors import Invalid, require

DEADLINE_S = 60.0

Json = dict[str, Any]


class Host:
    """Runs `command` in `folder`, and waits until it is ready. See programs/common.h."""

    def __init__(self, command: Sequence[object], folder: Path, env: Mapping[str, str]) -> None:
        self.folder = folder
        self.calls: dict[str, int] = {}  # by kernel
        self._words = [str(word) for word in command]
        with open(folder / "stderr", "w") as errors:
            self._process = subprocess.Popen(
                self._words, cwd=folder, env=env, text=True, start_new_session=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors,
            )  # fmt: skip
        try:
            self.pid: int = self._read()["pid"]
        except BaseException:
            self.kill()
            raise

    def ask(self, request: object) -> Json:
        with contextlib.suppress(BrokenPipeError):  # the missing reply says more
            print(request, file=self._process.stdin, flush=True)
        return self._read()

    def time(self, mode: str, kernel: str, count: int) -> Json:
        """See programs/kernels.h."""
        reply = self.ask(f"{mode} {kernel} {count}")
        self.calls[kernel] = reply["calls"]
        return reply

    def finish(self) -> None:
        """Lets the program end, and requires that it succeeds."""
        if self._process.returncode is None:
            self._process.communicate(timeout=DEADLINE_S)
        if self._process.returncode != 0:
            raise self._failure(f"exited with {self._process.returncode}")

    def kill(self) -> None:
        if self._process.returncode is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def _read(self) -> Json:
        assert self._process.stdout
        ready = select.select([self._process.stdout], [], [], DEADLINE_S)[0]
        if not ready or not (line := self._process.stdout.readline()):
            raise self._failure("gave no reply")
        reply: Json = json.loads(line)
        return reply

    def _failure(self, what: str) -> Invalid:
        errors = (self.folder / "stderr").read_text(errors="replace")[-2000:]
        return Invalid(f"{' '.join(self._words)} {what}\n{errors}".strip())


class Watched(Host):
    """A program under `slowtrap run`, whose output folder is `out`."""

    def __init__(
        self, slowtrap: Path, arguments: Sequence[object], folder: Path, env: Mapping[str, str]
    ) -> None:
        self.out = folder / "out"
        self._slowtrap = slowtrap
        super().__init__([slowtrap, "run", "-o", self.out, *arguments], folder, env)

    def stats(self) -> Json:
        """Ends the program, and returns what `slowtrap stats --json` says."""
        self.finish()
        stats: Json = json.loads(
            subprocess.check_output([self._slowtrap, "stats", "--json", self.out])
        )
        return stats

    def check(self, counts: Mapping[str, int]) -> dict[str, Json]:
        """Requires that these probes were armed and counted exactly. Returns all probes' stats."""
        probes = {probe["name"]: probe for probe in self.stats()["probes"]}
        for name, count in counts.items():
            probe = probes.get(name, {"count": 0})
            require(probe["count"] == count, f"{name}: made {count} calls, but stats has {probe}")
            require(not probe.get("dropped"), f"{name} dropped calls: {probe}")
            require(count == 0 or "threshold_ns" in probe, f"{name} had no threshold")
        return probes
