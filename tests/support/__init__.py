"""What the end-to-end tests share. The fixtures are in conftest.py."""

from .actor import Actor, told
from .compiler import Compiler
from .paths import BUILD, COMMAND, ROOT, TESTS
from .processes import Background, wait_until
from .results import Incident, load_incidents
from .workspace import Slowtrap

__all__ = [
    "BUILD", "COMMAND", "ROOT", "TESTS",
    "Actor", "Background", "Compiler", "Incident", "Slowtrap",
    "load_incidents", "told", "wait_until",
]  # fmt: skip
