"""What host and monitor share has one layout on every architecture, as the compilers report it."""

import re
import subprocess

import pytest

from support.paths import ROOT

pytestmark = pytest.mark.arm

SHARED = "segment_header thread_area stream_area operation ring policy policy_entry clause test"
FACTS = r"DW_AT_(name|byte_size|data_member_location|upper_bound) *: (?:\(.*\): )?(\w+)$"


def describe(compiled):
    """The size of each struct and the offset of each field, for all that the variables reach."""
    listing = subprocess.check_output(["readelf", "--debug-dump=info", compiled], text=True)
    facts, struct = {}, None
    for entry in re.split(r"^ <\d+><\w+>:", listing, flags=re.M):
        found = dict(re.findall(FACTS, entry, re.M))
        if re.search("DW_TAG_(structure|union|enumeration)_type", entry):
            struct = found.get("name")
            facts[struct] = found["byte_size"]
        elif "DW_TAG_member" in entry:
            facts[struct, found.get("name")] = found.get("data_member_location")
    return facts


def test_the_layout_equals_the_native_one(target, tmp_path):
    source = tmp_path / "shared.c"
    source.write_text(
        '#include "tracker/common/layout.h"\n#include "tracker/common/policy.h"\n'
        + "".join(f"struct {name} *a_{name};\n" for name in SHARED.split())
    )
    subprocess.run(["cc", "-g", "-c", f"-I{ROOT}", source, "-o", tmp_path / "native.o"], check=True)
    native = describe(tmp_path / "native.o")
    assert native["registers", "dwarf"] == "16" and ("breach_record", "flags") in native
    assert describe(target.compile(source, "-g", "-c")) == native
