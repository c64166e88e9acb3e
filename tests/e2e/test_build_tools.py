"""The build's own checks fail when they should."""

import shutil

import pytest

from support import ROOT


@pytest.fixture
def packages(slowtrap):
    """Runs mk/packages on a list of its own, as a user whose sudo only prints its arguments."""
    folder = slowtrap.folder
    shutil.copy(ROOT / "mk/packages", folder)
    (folder / "packages.txt").write_text(
        "# build commented-out\n\n"
        "build  found-by-header  stdio.h\n"
        "build  found-by-command sh\n"
        "build  absent-dev       no/such/header.h\n"
        "test   absent-tool\n"
        "lint   found-by-module  python:json\n"
    )
    for name, body in {"id": "echo 1000", "sudo": 'echo "$@"', "apt-get": "exit 9"}.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    env = {"PATH": f"{folder}:{slowtrap.env['PATH']}"}
    return lambda *words, status=0: slowtrap.execute("./packages", *words, env=env, status=status)


def test_check_names_what_is_missing_and_installs_nothing(packages):
    result = packages("check", "build", status=1)
    assert result.stderr.splitlines()[0] == "Missing packages: absent-dev"
    assert result.stdout == ""


def test_install_asks_sudo_for_the_missing_packages_only(packages):
    assert packages("install", "lint").stdout == ""
    asked = packages("install", "build", "test").stdout.split()
    assert asked == ["./packages", "install-as-root", "absent-dev", "absent-tool"]


def test_the_version_map_must_match_the_exports(slowtrap, build):
    source = "int listed(void) { return 1; }\nint stray(void) { return 2; }"
    version_map = slowtrap.folder / "map"
    version_map.write_text("V1 {\n global:\n  listed;\n  gone;\n local:\n  *;\n};\n")

    command = [ROOT / "mk/check-exports", build(source, "-c", link=None), version_map]
    complaints = slowtrap.execute(*command, status=1).stderr.splitlines()

    assert sorted(line.split()[1] for line in complaints) == ["gone", "stray"]


@pytest.mark.parametrize("words", [["true", "false"], ["true", "--", "false"]])
def test_one_failure_fails_the_run(slowtrap, words):
    output = slowtrap.execute(ROOT / "mk/run-tests", *words, status=1).stdout
    assert output.splitlines()[-1].startswith("FAILED")
