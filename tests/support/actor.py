"""Drives e2e/programs/actor.c, which fires probes as a list of steps says."""

import json
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from .processes import Background, wait_until
from .results import Incident
from .workspace import Slowtrap


class Actor:
    """`actor(rule, "span 30 1", "mark 2")` plays the steps under `slowtrap run`."""

    def __init__(self, slowtrap: Slowtrap, program: Path) -> None:
        self._slowtrap = slowtrap
        self.program = program

    def __call__(self, rules: dict | list[dict], *steps: str, **options: Any) -> CompletedProcess:
        return self._slowtrap(*self._arguments(rules, steps), **options)

    def start(self, rules: dict | list[dict], *steps: str, **options: Any) -> Background:
        return self._slowtrap.start(*self._arguments(rules, steps), **options)

    def await_incident(self, **fields: object) -> Incident:
        """The first incident with these fields, once there is one."""
        return wait_until(lambda: self._slowtrap.incidents(**fields), 20, f"incident {fields}")[0]

    def await_wait(self, process: Background) -> None:
        """Returns once the actor has reached a "wait" or "hold" step."""
        wait_until(lambda: '"wait"' in process.out, 20, "the actor to wait")

    def _arguments(self, rules: dict | list[dict], steps: tuple[str, ...]) -> list:
        path = self._slowtrap.rules(*([rules] if isinstance(rules, dict) else rules))
        return ["run", "-r", path, "--", self.program, *steps]


def told(process: CompletedProcess, step: str, field: str = "result") -> list:
    """What the actor printed for each step of this kind."""
    lines = map(json.loads, process.stdout.splitlines())
    return [line[field] for line in lines if line["step"] == step]
