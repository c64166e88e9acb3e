"""Processes that end with their test, and waiting without fixed sleeps."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
DEADLINE_S = 60.0


def wait_until(condition: Callable[[], T], deadline: float = DEADLINE_S, what: str = "") -> T:
    """Returns the first true result of `condition`, or fails after `deadline` seconds."""
    end = time.monotonic() + deadline
    while not (result := condition()):
        assert time.monotonic() < end, f"waited {deadline} s for {what or condition}"
        time.sleep(0.01)
    return result


class Background(subprocess.Popen):
    """A process in a session of its own, whose output so far is in `out` and `err`.

    The output goes to files, so that neither a full pipe nor a daemon can block a test.
    """

    def __init__(self, command: Sequence[Any], **options: Any) -> None:
        self._files = [tempfile.NamedTemporaryFile("a") for _ in range(2)]
        defaults = {"stdin": subprocess.PIPE, "stdout": self._files[0], "stderr": self._files[1]}
        words = [word if isinstance(word, bytes) else str(word) for word in command]
        super().__init__(words, text=True, start_new_session=True, **(defaults | options))

    @property
    def out(self) -> str:
        return Path(self._files[0].name).read_bytes().decode(errors="replace")

    @property
    def err(self) -> str:
        return Path(self._files[1].name).read_bytes().decode(errors="replace")

    def finish(
        self, status: int | None = 0, input: str | None = None, timeout: float = DEADLINE_S
    ) -> subprocess.CompletedProcess:
        """Sends `input`, closes standard input and awaits the exit `status` (None: any)."""
        try:
            self.communicate(input, timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"{self.args} ran past {timeout} s:\n{self.err}") from None
        assert status in (None, self.returncode), (
            f"{self.args} exited with {self.returncode}, not {status}:\n{self.err}"
        )
        return subprocess.CompletedProcess(self.args, self.returncode, self.out, self.err)

    def end(self) -> None:
        """Kills the process and what is left of its process group."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()
        for file in filter(None, [self.stdin, *self._files]):
            with contextlib.suppress(BrokenPipeError):
                file.close()
