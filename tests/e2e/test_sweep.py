"""slowtrap sweep."""

import json

import pytest


@pytest.fixture
def pretend(build):
    return build("e2e/programs/pretend_libm.c", "-shared", "-fPIC", "-fno-builtin", link=None)


def sweep(slowtrap, *arguments):
    return json.loads(slowtrap("sweep", "--json", *arguments).stdout)


def test_a_planted_region_is_found_with_its_bounds(slowtrap, pretend):
    arguments = ["--library", pretend, "-t", "2us", "--time", "1s", "sin", "x=0..1000"]
    [region] = sweep(slowtrap, *arguments)["regions"]

    [bound] = region["bounds"]
    assert bound["of"] == "x" and 100 <= bound["from"] < 130 and 170 < bound["to"] <= 200
    assert 100 <= region["worst"]["values"]["x"] <= 200


def test_the_order_makes_jn_slow(slowtrap):
    result = sweep(slowtrap, "--time", "500ms", "jn")

    assert abs(result["worst"]["values"]["n"]) > 1000
    assert result["worst"]["duration_ns"] > 10 * result["ordinary_ns"]
    assert len(result["chart"]["worst_ns"]) + 1 == len(result["chart"]["rows"]["edges"])


@pytest.mark.parametrize("words", [["fmod"], ["sinl"], ["cpowf"], ["libm.pow", "x=2", "y=3"]])
def test_the_text_fits_each_signature(slowtrap, words):
    text = slowtrap("sweep", "--time", "100ms", *words).stdout

    assert "with ordinary arguments" in text
    assert ("│" in text) == (len(words) == 1)


def test_all_ranks_every_function(slowtrap):
    result = sweep(slowtrap, "--all", "--time", "1ms")

    times = [function["worst"]["duration_ns"] for function in result["functions"]]
    assert len(times) > 150 and times == sorted(times, reverse=True)
    assert result["skipped"] == {}


def test_a_call_that_never_ends_is_cut_off(slowtrap, pretend):
    arguments = ["sweep", "--json", "--library", pretend, "--time", "1ms", "erf", "x=5000"]
    result = json.loads(slowtrap(*arguments, env={"SLOWTRAP_DIR": None}).stdout)

    assert result["worst"]["timed_out"]


@pytest.mark.parametrize(
    "words, status, message",
    [
        ([], 2, "name a function"),
        (["fmodd"], 2, "fmod"),
        (["sin", "x=2..1"], 2, "is empty"),
        (["sin", "x=one"], 2, "not a number"),
        (["sinf", "x=1e300"], 2, "too large"),
        (["jn", "n=1.5"], 2, "integer"),
        (["sin", "--time", "0s"], 2, "above zero"),
        (["sin@NONE"], 1, "has no sin@NONE"),
        (["sin", "--library", "/absent.so"], 1, "does not load"),
    ],
)
def test_bad_input_is_named(slowtrap, words, status, message):
    assert message in slowtrap("sweep", *words, status=status).stderr
