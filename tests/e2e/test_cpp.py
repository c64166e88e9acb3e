"""<slowtrap.hpp>: spans and operations that end with their owner."""

import shutil

import pytest

from support import BUILD, TESTS

SOURCE = TESTS / "e2e/programs/owners.cpp"
STRICT = """-Werror -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wundef
    -Wold-style-cast -Wcast-qual -Wmissing-declarations""".split()
LINK = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lslowtrap"]


def compile_owners(slowtrap, compiler, *flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    slowtrap.execute(compiler, *STRICT, "-pthread", f"-I{BUILD}/include", SOURCE, *flags)


@pytest.mark.parametrize(
    "compiler",
    ["g++ -std=c++11 -O2 -g", "g++ -std=c++17 -O0 -g", "g++ -O2 -g1", "clang++ -std=c++14 -O2 -g"],
)
def test_each_ends_once_and_in_the_users_frame(slowtrap, compiler):
    compile_owners(slowtrap, *compiler.split(), *LINK)
    rules = slowtrap.rules(
        {"probe": "cpp.*", "threshold": "1ms"}, {"probe": "quick.*", "threshold": "60s"}
    )

    assert slowtrap.execute("./a.out").stdout == "0000000"
    assert slowtrap("run", "-r", rules, "--", "./a.out").stdout == "1110001"

    spans = {i["values"]["number"]: i for i in slowtrap.incidents(probe="cpp.work")}
    operations = {int(i["id"]): i for i in slowtrap.incidents(probe="cpp.request")}
    ended_in = {1: "leaves_block", 2: "throws", 3: "ends_early", 4: "takes_over", 5: "assigns"}
    assert (sorted(spans), sorted(operations)) == ([-1, 2, 3], list(ended_in))
    for number, incident in [*spans.items(), *operations.items()]:
        assert incident.functions[0].startswith(ended_in[abs(number)])
        assert incident["stack"][0]["file"].endswith(SOURCE.name)
    assert spans[-1]["values"] == {"number": -1, "share": 0.5}
    assert operations[1]["values"] == {"bytes": 512}
    assert (spans[3]["outcome"], operations[3]["outcome"]) == (-5, 404)
    assert [stage["name"] for stage in operations[4]["stages"]] == ["queue", "work"]
    counts = {name: probe["count"] for name, probe in slowtrap.stats().items()}
    assert counts == {"cpp.work": 3, "cpp.request": 5, "quick.request": 100}
    assert slowtrap.losses() == {"replaced": 1}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_disabled_it_needs_no_library(slowtrap, compiler):
    compile_owners(slowtrap, compiler, "-DSLOWTRAP_DISABLE")
    assert slowtrap.execute("./a.out", env={"SLOWTRAP": 1}).stdout == "0000000"
