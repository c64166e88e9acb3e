"""`slowtrap top` beside a monitor: in a real terminal, and without one."""

import json
import re
from pathlib import Path

import pytest

from support import COMMAND, wait_until
from support.terminal import Terminal

TOP = [COMMAND, "top", "--interval", "50ms"]
COLOUR = re.compile(r"\x1b\[(\d+;)*3[0-7]m")


@pytest.fixture
def host(slowtrap, actor):
    """Has two incidents, an operation and a span in flight, and 1,000 more calls after a line."""
    rules = [{"probe": "app.work", "threshold": "20ms"}, {"probe": "app.*", "threshold": "1h"}]
    steps = ["span 30 1", "span 40 2", "quick 500", "end 9", "begin 77 5", "hold 3"]
    process = actor.start(rules, *steps, "quick 1000", "wait")
    actor.await_wait(process)
    wait_until(lambda: len(slowtrap.incidents()) == 2, 20, "two incidents")
    return process


def probes(screen):
    return re.findall(r"^ (app\.\w+) ", screen, re.MULTILINE)


def test_one_plain_table_without_a_terminal(slowtrap, host):
    text = slowtrap("top", "--interval", "10ms").stdout
    assert text.split()[:9] == "probe rate/s p50 p99 p99.9 max limit breach lost".split()
    assert re.search(r"^ app\.work +0( +[\d.]+m?s){4} +20ms +2 +0 .*█", text, re.MULTILINE)
    assert "1 unmatched_end" in text and "in flight: 2" in text
    assert text.index("app.request id 77") < text.rindex("app.work")
    assert max(map(len, text.splitlines())) <= 80 and "\x1b" not in text


def test_json_has_the_exact_counts(slowtrap, host):
    text = slowtrap("top", "--json", "--interval", "10ms").stdout
    [process] = json.loads(text)["processes"]
    found = {probe["name"]: probe for probe in process["probes"]}
    assert found["app.quick"]["count"] == 500 and found["app.quick"]["calls_per_second"] == 0
    assert found["app.work"]["threshold_ns"] == pytest.approx(20e6, rel=0.01)
    assert [item.get("id") for item in process["in_flight"]] == ["77", None]
    assert json.loads(slowtrap("top", "--json", "--pid", 1).stdout) == {"processes": []}


def test_sort_filter_and_resize(slowtrap, host):
    terminal = Terminal(slowtrap, *TOP)
    names = probes(terminal.await_screen("q quit"))
    assert names == sorted(names) and len(names) == 6
    terminal.press(*"sssss")
    assert probes(terminal.await_screen("by max"))[0] == "app.work"
    terminal.press("r")
    assert probes(terminal.await_screen("by max reversed"))[-1] == "app.work"
    terminal.press("/", "quix", "BSpace", "Enter")
    assert probes(terminal.await_screen("no incidents")) == ["app.quick"]
    terminal.press("Escape")
    terminal.await_screen(lambda screen: len(probes(screen)) == 6)
    terminal.tmux("resize-window", "-x", 2, "-y", 2)
    terminal.tmux("resize-window", "-x", 100, "-y", 12)
    assert "app.work" not in probes(terminal.await_screen("more (PgUp PgDn)"))
    terminal.press("NPage")
    terminal.await_screen(lambda screen: "app.work" in probes(screen))
    terminal.press("q")
    terminal.await_screen("exit 0")


def test_enter_opens_the_chosen_incident(slowtrap, host):
    terminal = Terminal(slowtrap, *TOP)
    terminal.await_screen(lambda screen: re.search(r"^>.*n = 2", screen, re.MULTILINE))
    terminal.press("Down", "Enter")
    screen = terminal.await_screen("q back")
    assert screen.startswith("app.work took") and "values  n = 1" in screen
    terminal.press("q")
    terminal.await_screen("in flight")


def test_a_pause_holds_the_figures_and_the_rate_then_counts_the_new_calls(slowtrap, host):
    terminal = Terminal(slowtrap, COMMAND, "top", "--interval", "1s")
    terminal.await_screen("in flight: 2")
    terminal.press("p")
    paused = terminal.await_screen("PAUSED")
    host.stdin.write("\n")
    host.stdin.flush()
    wait_until(lambda: host.out.count('"wait"') == 2, 20, "the further calls")
    slowtrap("top", "--interval", "1s")
    assert terminal.screen() == paused
    terminal.press("w", "p")
    screen = terminal.await_screen("in flight: 1")
    assert 10 < float(re.search(r"app\.quick +([\d.]+) ", screen)[1]) < 1000
    assert re.search(r"app\.work .* 20ms +1 ", screen), "the last interval had one breach of three"


@pytest.mark.parametrize(("setting", "is_coloured"), [("NO_COLOR=", True), ("NO_COLOR=1", False)])
def test_no_color(slowtrap, host, setting, is_coloured):
    terminal = Terminal(slowtrap, "env", setting, *TOP)
    terminal.await_screen("q quit")
    assert bool(COLOUR.search(terminal.screen("-e"))) == is_coloured


def test_ascii_in_the_c_locale_and_a_damaged_incident(slowtrap, host):
    (slowtrap.incidents()[0].folder / "incident.json").write_text("{")
    screen = Terminal(slowtrap, "env", "LC_ALL=C", *TOP).await_screen("skipping an incident")
    assert screen.isascii() and "#" in screen and "n = 2" in screen


def test_it_ends_with_its_terminal_though_hangups_are_ignored(slowtrap):
    script = 'trap "" HUP; echo $$ >pid; exec "$@"'
    terminal = Terminal(slowtrap, "sh", "-c", script, "sh", *TOP)
    terminal.await_screen("No process is recording")
    program = Path(f"/proc/{int((slowtrap.folder / 'pid').read_text())}/exe")
    terminal.server.end()
    wait_until(lambda: not program.exists(), 20, "top to end")


@pytest.mark.parametrize("option", ["--sort=p98", "--interval=5", "--interval=1us", "--pid=x"])
def test_bad_options(slowtrap, option):
    assert option.split("=")[0] in slowtrap("top", option, status=2).stderr
