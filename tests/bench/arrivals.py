"""Tells when an incident appears, by inotify."""

import ctypes
import os
import select
import time

from .context import Bench
from .errors import require
from .host import DEADLINE_S, Watched

IN_MOVED_TO = 0x80


class Arrivals:
    """Watches the output folder of a host that has not breached yet."""

    def __init__(self, bench: Bench, host: Watched) -> None:
        libc = ctypes.CDLL(None)
        self._out = host.out
        self._seen = 0
        self._events: int = libc.inotify_init1(os.O_CLOEXEC)
        require(self._events >= 0, "cannot use inotify")
        bench.callback(os.close, self._events)
        watch = libc.inotify_add_watch(self._events, bytes(host.out), IN_MOVED_TO)
        require(watch >= 0, f"cannot watch {host.out}")

    def next_ns(self) -> int:
        """Waits for one more incident, and returns when that was by CLOCK_MONOTONIC."""
        end = time.monotonic() + DEADLINE_S
        while True:  # the statistics are renamed into place too
            left = max(0, end - time.monotonic())
            require(select.select([self._events], [], [], left)[0], "no incident arrived")
            os.read(self._events, 65536)
            now_ns = time.monotonic_ns()
            if sum(path.name[0].isdigit() for path in self._out.iterdir()) > self._seen:
                self._seen += 1
                return now_ns
