"""A real terminal: tmux, with a server of the test's own."""

import shlex
from typing import Any

from .processes import wait_until
from .workspace import Slowtrap


class Terminal:
    """Runs a command on a screen of 80 by 24, which ends with "exit STATUS" once it is through."""

    def __init__(self, slowtrap: Slowtrap, *command: Any) -> None:
        self._slowtrap = slowtrap
        socket = slowtrap.segments / "tmux"  # a socket's path must be short
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", socket]
        self.server = slowtrap.spawn(*self._tmux, "-D", env={"TMUX": None, "SHELL": "/bin/sh"})
        wait_until(socket.exists, 20, "tmux to start")
        line = f"{shlex.join(map(str, command))}; echo exit $?; exec cat"
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "-c", slowtrap.folder, line)

    def tmux(self, *arguments: Any) -> str:
        return self._slowtrap.execute(*self._tmux, "-N", *arguments, env={"TMUX": None}).stdout

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def screen(self, *options: str) -> str:
        return self.tmux("capture-pane", "-p", *options)

    def await_screen(self, holds: Any) -> str:
        """The first screen that has this text, or of which this function holds."""
        seen = [""]

        def look() -> bool:
            seen[0] = self.screen()
            return holds(seen[0]) if callable(holds) else holds in seen[0]

        try:
            wait_until(look, 20, repr(holds))
        except AssertionError as failure:
            raise AssertionError(f"{failure}:\n{seen[0]}") from None
        return seen[0]
