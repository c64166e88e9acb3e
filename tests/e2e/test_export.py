"""`slowtrap export`: Trace Event JSON, CSV and folded stacks."""

import csv
import io
import json
import os
from decimal import Decimal

import pytest

from support.paths import BUILD, TESTS

ENGINE = BUILD / "readers/node_modules/@paulirish/trace_engine"
RULE = {"probe": "app.work", "threshold": "20ms", "before": "1min"}
STORY = [
    *["begin 7 70", "begin 8 80", "begin 9 90", "cancel 9", "lap 1", "lap 2", "mark 5"],
    *['thread =1+1;@a,"\x1b', "end 7", "done", "nest 2 30"],
]


@pytest.fixture
def story(slowtrap, actor):
    actor(RULE, *STORY)
    return slowtrap.incidents()[0]


def entries(slowtrap, *options, **run_options):
    text = slowtrap("export", "--format", "chrome", *options, **run_options).stdout
    return json.loads(text, parse_float=Decimal)["traceEvents"]


def test_chrome_has_every_operation_with_its_ending(slowtrap, story):
    found = entries(slowtrap)
    ends = {e["id2"]["local"]: e for e in found if e["ph"] == "e"}
    begins = {e["args"]["id"]: e for e in found if e["ph"] == "b" and e["cat"] == "operation"}
    endings = {id: ends[e["id2"]["local"]].get("args") for id, e in begins.items()}
    assert endings == {"7": None, "8": {"ending": "still open"}, "9": {"ending": "cancelled"}}
    assert begins["8"]["args"]["values"] == {"n": 80}
    [slow] = [e for e in found if e["name"] == "app.work"]
    assert slow["dur"] * 1000 == slowtrap.events(story, probe="app.work")[0]["duration_ns"]
    assert min(e["ts"] for e in found if e["ph"] != "M") == 0


def test_chrome_of_a_stream_keeps_nanoseconds_and_takes_filters(slowtrap, actor):
    slowtrap("run", "--stream", "app.*", "--", actor.program, "quick 100", "mark 1")
    found = entries(slowtrap, "--probe", "app.quick", "slowtrap-out/stream")
    slices = [e for e in found if e["ph"] != "M"]
    assert [e["args"]["values"]["i"] for e in slices] == list(range(100))
    assert slices[0]["ts"] == 0 and slices[-1]["ts"] < 60e6


def test_operations_that_never_end_are_all_exported_though_few_are_held(slowtrap, actor):
    options = {"env": {"SLOWTRAP_MAX_OPERATIONS": 70_000, "SLOWTRAP_STREAM_KIB": 16384}}
    slowtrap("run", "--stream", "app.*", "--", actor.program, "flood 66000", **options)
    text = slowtrap("export", "--format", "chrome", "slowtrap-out/stream").stdout
    assert text.count("app.request end") == 66_000
    assert text.count("not followed further") == 66_000 - 65_536


@pytest.mark.third_party
def test_chrome_devtools_reads_slices_flows_values_and_names(slowtrap, actor):
    actor(RULE, *STORY[:-1], "thread deep", "nest 2 1", "done", "span 30 4")
    assert ENGINE.exists(), "`make readers` installs the reader"
    slowtrap("export", "-o", "trace.json")
    script = TESTS / "readers/devtools.mjs"
    read = json.loads(slowtrap.execute("node", script, ENGINE, "trace.json").stdout)
    assert read["processes"] == ["actor"]
    assert set(read["threads"]) == {"actor", "deep", '=1+1;@a,"\x1b'}
    [outer] = read["threads"]["deep"]
    [middle] = outer["children"]
    [inner] = middle["children"]
    assert [s["name"] for s in (outer, middle, inner)] == ["app.outer", "app.outer", "app.work"]
    assert outer["args"]["values"] == {"depth": 2} and inner["us"] >= 1000
    assert read["flows"] == [["app.request begin", "app.request end"]]
    categories = sorted(pair["category"] for pair in read["pairs"])
    assert categories == ["incident", "lap", "operation", "operation", "operation"]


def test_csv_has_the_events_and_no_formula(slowtrap, story):
    slowtrap("export", "-o", "events.csv")
    rows = list(csv.DictReader(io.StringIO((slowtrap.folder / "events.csv").read_text())))
    events = slowtrap.events(story)
    assert [(r["time"], r["kind"]) for r in rows] == [(e["time"], e["kind"]) for e in events]
    [end] = [row for row in rows if row["kind"] == "end"]
    assert (end["id"], end["name1"], end["value1"], end["value4"]) == ("7", "n", "70", "")
    assert end["thread"] == "'=1+1;'@a,\"\\x1b"


def test_folded_shares_each_duration_among_its_samples(slowtrap):
    def stack(*names):
        return {"stack": [{"function": name} for name in names]}

    samples = [stack("read", "main"), stack("a;b\n", "main"), stack("read", "main")]
    samples.append(stack("hold") | {"holder": True})
    incidents = [{"duration_ns": 1000, "samples": samples} | stack("main")]
    incidents += [{"duration_ns": 50} | stack("read", "main"), {"duration_ns": 9}]
    for number, fields in enumerate(incidents):
        (folder := slowtrap.out / str(number)).mkdir(parents=True)
        (folder / "incident.json").write_text(json.dumps({"kind": "", "probe": "p"} | fields))
    assert slowtrap("export", "--format", "folded").stdout.splitlines() == [
        "p;main;read 717",
        "p;main;a:b\\x0a 333",
    ]
    assert slowtrap("export", "--format=folded", "--max=50ns").stdout == "p;main;read 50\n"
    assert "filters" in slowtrap("export", "--format=folded", "--min=1s", status=1).stderr


def test_a_damaged_trace_gives_a_whole_file_and_status_1(slowtrap, story):
    whole = len(entries(slowtrap))
    stream = max((story.folder / "trace").glob("[!m]*"), key=lambda path: path.stat().st_size)
    os.truncate(stream, stream.stat().st_size - 5)
    assert 5 < len(entries(slowtrap, status=1)) < whole
    assert "damaged" in slowtrap("stats", story.folder, status=1).stderr


def test_a_failure_is_named_and_spares_the_old_file(slowtrap, story):
    (old := slowtrap.folder / "old.json").write_text("old")
    assert "nowhere" in slowtrap("export", "nowhere", "-o", old, status=1).stderr
    assert old.read_text() == "old"
    assert "No space" in slowtrap("export", "--format=csv", "-o", "/dev/full", status=1).stderr
    assert "cannot write no/x.csv" in slowtrap("export", "-o", "no/x.csv", status=1).stderr
    assert '"chrome"?' in slowtrap("export", "--format=crome", status=2).stderr
    assert "--format" in slowtrap("export", status=2).stderr
