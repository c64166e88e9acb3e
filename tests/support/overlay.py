"""A throwaway copy of this machine's system folders, for tests that install packages."""

import os
import subprocess

import pytest

# /run is hidden, so that no package's script reaches the machine's service manager.
SET_UP = """
    mount -t tmpfs none /run
    for folder in etc usr var; do
        mkdir /run/upper-$folder /run/work-$folder
        mount -t overlay -o lowerdir=/$folder,upperdir=/run/upper-$folder,workdir=/run/work-$folder \\
            none /$folder
    done
    PATH=/usr/sbin:/usr/bin:/sbin:/bin
"""


def in_overlay(script: str) -> list[str]:
    """The command that runs a shell script there, in a private mount namespace, or a skip."""
    shell = ["unshare", "--mount", "--propagation", "private", "sh", "-euc"]
    if os.geteuid() != 0 or subprocess.run([*shell, SET_UP], capture_output=True).returncode != 0:
        pytest.skip("needs root, and overlay mounts in a private mount namespace")
    if not all(map(os.path.islink, ["/bin", "/lib", "/sbin"])):
        pytest.skip("needs a merged /usr")
    return [*shell, SET_UP + script]
