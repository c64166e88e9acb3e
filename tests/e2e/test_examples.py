"""Each example, with its own rules file, gives the incident that it promises."""

import sys

from support import BUILD, ROOT

EXAMPLES = ROOT / "examples"


def test_servo_loop_shows_the_argument_and_the_line(slowtrap, build):
    source = EXAMPLES / "servo_loop.c"
    slowtrap("run", "-r", EXAMPLES / "servo_loop.json", "--", build(source), 800)

    [incident] = slowtrap.incidents(probe="libm.jn", values={"n": 200000, "x": 2.5})
    assert incident.functions[:3] == ["harmonic_amplitude", "servo_step", "main"]
    line = incident["stack"][0]["line"]
    assert "jn(order" in source.read_text().splitlines()[line - 1]
    assert f"servo_loop.c:{line}" in slowtrap("show", incident.folder).stdout
    counts = {name: probe["count"] for name, probe in slowtrap.stats().items()}
    assert (counts["libm.jn"], counts["servo.step"], counts["servo.cycle"]) == (800, 800, 799)


def test_thread_pool_follows_a_request_across_threads(slowtrap, build):
    program = build(EXAMPLES / "thread_pool.c")
    watched = slowtrap("run", "-r", EXAMPLES / "thread_pool.json", "--", program)

    assert watched.stdout == slowtrap.execute(program).stdout
    [incident] = slowtrap.incidents(kind="threshold", id="1234")
    assert incident["values"] == {"number": 9007199254740881}
    assert incident["thread"].startswith("worker-")
    assert incident.functions[0] == "serve"
    assert [stage["name"] for stage in incident["stages"]] == ["queue", "work", "reply"]
    assert slowtrap.stats()["pool.request"]["count"] == 2000


def test_python_drives_the_plain_functions(slowtrap):
    command = ["run", "-t", "python.*=20ms", "--", sys.executable, EXAMPLES / "from_python.py"]
    slowtrap(*command, env={"LD_LIBRARY_PATH": BUILD / "lib"})

    assert slowtrap.incidents(probe="python.match", id="2", values={"length": 22})
    assert slowtrap.stats()["python.match"]["count"] == 4
