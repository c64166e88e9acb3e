"""Today's build keeps what each release promised. docs/install.md says what that is."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from support import BUILD, load_incidents, wait_until

from compatibility.interface import exported_symbols, header_faults, symbol_faults

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
LIBRARY = BUILD / "lib/libslowtrap.so.0"
LINK = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lslowtrap", "-lm"]
# Promised only within 2%.
ESTIMATES = {"p50_ns", "p99_ns", "p999_ns"}
PRINTED = """init 0, span 1, again 0, lap 1, jn 0, named 1, callback old.own 5 9 1, cancel 1, end 1,
    key 1, unmatched 0"""


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, slowtrap) -> Path:
    """The release's files, copied into the working folder."""
    shutil.copytree(request.param, slowtrap.folder, dirs_exist_ok=True)
    slowtrap.execute("chmod", "-R", "go=", ".")
    return slowtrap.folder


def cut_to(new, old):
    """`new` without the fields that `old` does not have."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {k: old[k] if k in ESTIMATES else cut_to(new[k], old[k]) for k in new if k in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(cut_to, new, old))
    return new


def start_program(slowtrap, source, include, *options):
    compiler = "cc" if source.endswith(".c") else "c++"
    slowtrap.execute(compiler, "-O2", "-g", f"-I{include}", source, *LINK, "-o", "program")
    return slowtrap.start("run", "-r", "rules.json", *options, "--", "./program")


def gist(incident):
    """What is the same in every run."""
    fields = ("kind", "rule", "probe", "id", "values", "outcome", "signal")
    stages = [stage["name"] for stage in incident.get("stages", [])]
    return json.dumps([[incident.get(field) for field in fields], stages], sort_keys=True)


def test_symbols(release):
    released = set((release / "symbols.txt").read_text().splitlines())
    assert released and symbol_faults(released, exported_symbols(LIBRARY)) == []


def test_headers(release):
    assert header_faults(release / "include", BUILD / "include") == []


def test_the_rules_and_the_output_mean_the_same(slowtrap, release):
    for answer in json.loads((release / "answers.json").read_text()):
        text = slowtrap(*answer["command"]).stdout
        parts = text.splitlines() if answer["command"][0] == "dump" else [text]
        assert cut_to([*map(json.loads, parts)], answer["printed"]) == answer["printed"]


def test_every_view_opens_the_output(slowtrap, release):
    stored = load_incidents(release / "output")
    listed = json.loads(slowtrap("list", "--json", "output").stdout)["incidents"]
    assert cut_to(listed, stored) == stored

    for incident in stored:
        shown = slowtrap("show", incident.folder)
        assert incident.get("probe", "program") in shown.stdout and shown.stderr == ""
        assert json.loads(slowtrap("export", "--format", "chrome", incident.folder).stdout)
    assert "old.request" in slowtrap("report", "output", "-o", "-").stdout
    groups = json.loads(slowtrap("stats", "--json", "--by", "thread", "output").stdout)["groups"]
    logged = (release / "output/breaches.log").read_text().splitlines()
    assert sum(group["count"] for group in groups) == len(logged)


@pytest.mark.parametrize("include", ["include", BUILD / "include"], ids=["old", "new"])
def test_the_c_program_adds_the_same_to_its_old_output(slowtrap, release, include):
    before = slowtrap.incidents("output")
    counts = {name: probe["count"] for name, probe in slowtrap.stats("output").items()}

    run = start_program(slowtrap, "program.c", include, "-o", "output")
    wait_until(lambda: len(slowtrap.incidents("output", kind="timeout")) == 2)
    result = run.finish(-signal.SIGKILL)

    assert result.stdout.splitlines() == [line.strip() for line in PRINTED.split(",")]
    added = [incident for incident in slowtrap.incidents("output") if incident not in before]
    assert sorted(map(gist, added)) == sorted(map(gist, before))
    assert {name: probe["count"] / 2 for name, probe in slowtrap.stats("output").items()} == counts


@pytest.mark.parametrize("include", ["include", BUILD / "include"], ids=["old", "new"])
def test_the_cpp_program(slowtrap, release, include):
    start_program(slowtrap, "program.cpp", include).finish()

    assert [incident.functions[0] for incident in slowtrap.incidents()] == ["main"] * 3
    assert slowtrap.incidents(probe="old.request", id="1", outcome=404, values={"single": 0.5})


@pytest.mark.parametrize(
    "old, new, fault",
    [
        ("uint32_t index;", "uint64_t index;", "slowtrap_probe: index"),
        ("uint32_t depth;", "float depth;", "slowtrap_span: depth"),
        ("uint64_t begin_ticks;", "uint64_t spare, begin_ticks;", "slowtrap_span: begin_ticks"),
        ("links[2];", "links[2]; int more;", "slowtrap_probe: size"),
        ("uint64_t words[2 *", "uint64_t words[3 *", "slowtrap_values: words"),
        ("SLOWTRAP_TYPE_FLOAT = 5", "SLOWTRAP_TYPE_FLOAT = 7", "SLOWTRAP_TYPE_FLOAT"),
        ("SLOWTRAP_PROBE_KEYED 1U", "SLOWTRAP_PROBE_KEYED 2U", "SLOWTRAP_PROBE_KEYED"),
        ("uint64_t threshold_ns);", "uint32_t threshold_ns);", "slowtrap_set_threshold"),
        ("const uint32_t *slowtrap_impl_thread", "const uint64_t *slowtrap_impl_thread", "thread_gate"),
        ("void slowtrap_callback(", "int slowtrap_callback(", "slowtrap_callback"),
        ("bool has_outcome;", "bool has_outcome; uint64_t more;", None),
    ],
)
def test_a_changed_header_is_found(tmp_path, old, new, fault):
    released = RELEASES[0] / "include"
    for header in shutil.copytree(released, tmp_path / "include").rglob("*.h"):
        header.write_text(header.read_text().replace(old, new))

    faults = header_faults(released, tmp_path / "include")
    assert any(fault in line for line in faults) if fault else faults == []


def test_a_changed_symbol_is_found(build, tmp_path):
    versions = "SLOWTRAP_0.1 { slowtrap_kept; slowtrap_late; }; SLOWTRAP_0.2 { slowtrap_moved; };"
    (tmp_path / "map").write_text(versions)
    source = "".join(f"void slowtrap_{name}(void) {{}}\n" for name in ("kept", "late", "moved"))
    library = build(source, "-shared", f"-Wl,--version-script,{tmp_path}/map", link=None)
    released = {"FUNC slowtrap_kept@SLOWTRAP_0.1", "FUNC slowtrap_moved@SLOWTRAP_0.1"}

    assert symbol_faults(released, exported_symbols(library)) == [
        "FUNC slowtrap_moved@SLOWTRAP_0.1 is gone",
        "FUNC slowtrap_late@SLOWTRAP_0.1 was added to a released version",
    ]
