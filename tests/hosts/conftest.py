"""Every test that takes `host` runs without a family, under each one that is built, and under all."""

import pytest

from support.hosts import FAMILIES, Host

CHOICES = [[], *([family] for family in FAMILIES), *([FAMILIES] if len(FAMILIES) > 1 else [])]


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
