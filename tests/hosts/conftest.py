"""Every test that takes `host` runs without a family and under all at once.

EACH_FAMILY=1 adds a run under each family alone, which tells which one is at fault.
"""

import os

import pytest

from support.hosts import FAMILIES, Host

ALONE = [[family] for family in FAMILIES] if os.environ.get("EACH_FAMILY") == "1" else []
CHOICES = [[], *ALONE, FAMILIES]


@pytest.fixture(params=CHOICES, ids=lambda families: "+".join(families) or "no-family")
def host(request, slowtrap, build) -> Host:
    return Host(slowtrap, build, request.param)


@pytest.fixture(params=CHOICES[1:], ids="+".join)
def preloaded(request, slowtrap, build) -> Host:
    """For programs without probes of their own."""
    return Host(slowtrap, build, request.param)


@pytest.fixture
def heaviest(slowtrap, build) -> Host:
    """All families at once, for tests that are too slow to repeat."""
    return Host(slowtrap, build, FAMILIES)
