"""A host that crashes or is killed leaves an incident, and one that ends in order leaves none."""

import os
import signal
import subprocess

import pytest

from support import wait_until

RULE = ["-t", "app.*=1min"]
RECORD = {"SLOWTRAP": 1}
EXECS = "execl execlp execle execv execvp execve execvpe execveat fexecve".split()
ECHO = """#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv)
{ printf("%d %s %s\\n", argc, argv[argc - 1], getenv("WORD") ? : "none"); }
"""


@pytest.fixture
def endings(build):
    return build("e2e/programs/endings.c")


def segments(slowtrap):
    return list(slowtrap.segments.glob("*.segment"))


def judge_later(slowtrap):
    """Runs a monitor until it is done with the segments that ended hosts have left."""
    assert segments(slowtrap)
    monitor = slowtrap.start("monitor", *RULE)
    wait_until(lambda: not segments(slowtrap))
    monitor.terminate()
    monitor.finish()
    return slowtrap.incidents()


@pytest.mark.parametrize("link", ["shared", "static"])
@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL, signal.SIGTERM])
def test_signal_history_and_what_was_in_flight(slowtrap, build, link, number):
    program = build("e2e/programs/endings.c", link=link)
    run = slowtrap("run", *RULE, "--", program, "die", env={"SIGNAL": int(number)}, status=-number)
    [incident] = slowtrap.incidents()
    assert (incident["kind"], incident["signal"]) == ("crash", number)
    span, operation = incident["in_flight"]
    assert (span["kind"], span["probe"], span["values"]) == ("span", "app.work", {"n": 42})
    assert (operation["id"], operation["values"]) == ("7", {"bytes": 512})
    assert span["age_ns"] <= operation["age_ns"] < 60e9
    assert [e["values"]["i"] for e in slowtrap.events(incident, probe="app.step")] == [0, 1, 2]
    headline = f"endings ({incident['pid']}) was killed by {number.name}"
    assert headline in run.stderr
    assert f"{headline}, with 2 in flight" in slowtrap("list").stdout
    shown = slowtrap("show").stdout
    assert "app.request for" in shown and "app.step mark  i = 2" in shown


def test_a_grandchild_is_seen_to_be_killed(slowtrap, endings):
    run = slowtrap.start("run", *RULE, "--", endings, "wait", env={"CHILDREN": 1})
    pid = int(wait_until(lambda: run.out))
    wait_until(lambda: slowtrap("snapshot", pid).stdout.startswith("/"))  # saved by the monitor
    os.kill(pid, signal.SIGKILL)
    run.finish()
    [incident] = slowtrap.incidents(kind="crash", pid=pid)
    if tuple(map(int, os.uname().release.split(".")[:2])) >= (6, 15):
        assert incident["signal_name"] == "SIGKILL"


def test_a_zombie_tells_its_signal(slowtrap, endings):
    host = slowtrap.spawn(endings, "die", env=RECORD)
    os.waitid(os.P_PID, host.pid, os.WEXITED | os.WNOWAIT)
    assert [i["signal_name"] for i in judge_later(slowtrap)] == ["SIGSEGV"]


@pytest.mark.parametrize("how", ["exit", "_exit", "_Exit", "quick_exit", "daemon"])
def test_an_exit_is_no_crash(slowtrap, endings, how):
    slowtrap.execute(endings, how, env=RECORD, stdout=subprocess.PIPE)  # also awaits the daemon
    assert judge_later(slowtrap) == []


@pytest.mark.parametrize("how", EXECS)
def test_an_exec_is_no_crash_and_passes_its_arguments(slowtrap, build, endings, how):
    echo = build(ECHO, "-static", link=None)
    word = "given" if how in ("execle", "execve", "execvpe", "execveat", "fexecve") else "none"
    assert slowtrap.execute(endings, how, echo, env=RECORD).stdout == f"3 two {word}\n"
    assert judge_later(slowtrap) == []


def test_an_exec_without_marks_is_no_crash(slowtrap, build):
    program = build("e2e/programs/endings.c", link="static")
    slowtrap("run", *RULE, "--", program, "execve", "/bin/echo")
    assert slowtrap.incidents() == []


def test_a_shell_script_has_no_crash(slowtrap):
    script = "(true); env -i /bin/true; /no/such; yes | head -1; x=$(echo); exec /bin/true"
    slowtrap("run", "--", "sh", "-c", script)
    assert slowtrap.incidents() == []


def test_a_preloaded_program_marks_its_end(slowtrap, build):
    source = """#include <math.h>
    #include <sys/wait.h>
    #include <unistd.h>
    volatile double x = 2;
    int main(void) { for (int i = 0; i < 30; i++, wait(0)) if (!fork()) x = sin(x), _exit(0); }
    """
    slowtrap("run", "--poll", "1s", "--", build(source, link=None))
    assert slowtrap.stats()["libm.sin"]["count"] == 30
    assert slowtrap.incidents() == []


@pytest.mark.parametrize("steps", [["die"], ["execv"], ["vfork"], ["vfork", "/bin/true"]])
def test_a_crash_without_a_monitor_is_saved_once(slowtrap, endings, steps):
    slowtrap.execute(endings, *steps, env=RECORD, status=-signal.SIGSEGV)
    [segment] = segments(slowtrap)
    content = segment.read_bytes()
    judge_later(slowtrap)
    segment.write_bytes(content)  # as if the monitor had been killed just after saving
    segment.chmod(0o600)
    [incident] = judge_later(slowtrap)
    assert incident["in_flight_count"] == 2
    assert "signal" not in incident and "uncertain" not in incident
    assert "signal" in [item["what"] for item in incident["missing"]]
    assert "crashed or was killed" in slowtrap("show").stdout


def test_an_end_that_cannot_be_known_says_so(slowtrap, build):
    slowtrap.execute(build("e2e/programs/endings.c", link="static"), "_exit", env=RECORD)
    assert [i["uncertain"] for i in judge_later(slowtrap)] == [True]
    assert "may have crashed" in slowtrap("list").stdout


def test_a_crash_loop_is_counted_and_not_saved(slowtrap, endings):
    slowtrap("run", *RULE, "--", endings, "die", env={"CHILDREN": 100})
    saved = len(slowtrap.incidents(kind="crash"))
    assert 10 <= saved <= 22
    assert slowtrap.losses()["crash_rate"] == 100 - saved


def test_stopping_many_hosts_hides_no_fault(slowtrap, endings):
    script = 'CHILDREN=100 SIGNAL=15 "$0" die; exec "$0" die'
    slowtrap("run", *RULE, "--", "sh", "-c", script, endings, status=-signal.SIGSEGV)
    assert len(slowtrap.incidents(signal_name="SIGSEGV")) == 1
    assert len(slowtrap.incidents()) <= 12


def test_the_incident_is_bounded(slowtrap, endings):
    env = {"REQUESTS": 5000, "STEPS": 1000000}
    slowtrap("run", *RULE, "--", endings, "die", env=env, status=-signal.SIGSEGV)
    [incident] = slowtrap.incidents()
    assert incident["in_flight_count"] == 5001
    assert [item.get("id") for item in incident["in_flight"]] == [None, *map(str, range(7, 107))]
    assert incident["history"]["lost_events"] == 0
    assert "and 4,989 more" in slowtrap("show").stdout


def test_the_wrappers_work_when_libc_was_loaded_first(slowtrap, build):
    plugin = """#include <slowtrap.h>
    #include <unistd.h>
    void leave(void) { slowtrap_init(0); execl("/no/such", "", NULL); _exit(7); }
    """
    main = """#include <dlfcn.h>
    int main(int argc, char **argv)
    { ((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND), "leave"))(); }
    """
    slowtrap.execute(build(main, link=None), build(plugin, "-shared", "-fPIC"), status=7)
    assert judge_later(slowtrap) == []


def test_marking_an_exit_makes_no_system_call(slowtrap, build):
    source = """#include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <slowtrap.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    SLOWTRAP_PROBE(step, "app.step");
    int main(void)
    {
        struct sock_filter only_exit[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 0, 1),
            BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
        slowtrap_thread_init();
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, only_exit}))
            return 1;
        SLOWTRAP_MARK(step);
        slowtrap_snapshot();
        _exit(7);
    }
    """
    slowtrap.execute(build(source), env=RECORD, status=7)
    assert [incident["kind"] for incident in judge_later(slowtrap)] == ["manual"]


@pytest.mark.parametrize(
    "command, escapes",
    [("env -i /bin/true", 1), ("env A=b /bin/true", 0), ("env -i /no/such", 0)],
)
def test_an_exec_with_a_cleared_environment_is_counted(slowtrap, command, escapes):
    result = slowtrap("run", "-t", "io.fsync=1h", "--", *command.split(), status=None)
    assert slowtrap.losses().get("exec_unwatched", 0) == escapes
    assert ("without slowtrap's variables" in result.stderr) == bool(escapes)
