"""An ended host's segment serves a later host, with nothing of the first in it."""

from pathlib import Path

from support import BUILD, wait_until

SCRIPT = 'echo "$SLOWTRAP_DIR"; while read -r line; do "$0" 1 sleep; echo done; done'


class Shell:
    """Under `slowtrap run`, a shell that is no host, and starts one on request."""

    def __init__(self, slowtrap, build):
        program = build("e2e/programs/stalls.c")
        command = [BUILD / "bin" / "slowtrap", "run", "-t", "stall=1min", "--"]
        self.run = slowtrap.spawn(*command, "sh", "-c", SCRIPT, program)
        self.folder = Path(wait_until(lambda: self.run.out).strip())
        self.hosts = 0

    def start_hosts(self, count):
        self.hosts += count
        self.run.stdin.write("\n" * count)
        self.run.stdin.flush()
        wait_until(lambda: self.run.out.count("done\n") == self.hosts)

    def recycled_bytes(self):
        try:
            return (self.folder / "spare-0").read_bytes()
        except FileNotFoundError:
            return None


def test_a_segment_is_wiped_and_counts_stay_exact(slowtrap, build):
    shell = Shell(slowtrap, build)
    shell.start_hosts(1)
    assert not any(wait_until(shell.recycled_bytes))
    shell.start_hosts(20)
    wait_until(lambda: not any(shell.folder.glob("*.segment*")))
    wait_until(lambda: not any(shell.folder.glob("spare-*")), what="unused ones to be removed")
    shell.run.finish()
    assert slowtrap.stats()["stall"]["count"] == 21
