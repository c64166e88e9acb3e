"""Where things are. SLOWTRAP_BUILD picks another build, such as build/address."""

import os
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
ROOT = TESTS.parent
BUILD = ROOT / os.environ.get("SLOWTRAP_BUILD", "build")
COMMAND = BUILD / "bin" / "slowtrap"
