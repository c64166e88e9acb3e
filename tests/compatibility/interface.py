"""Compares a build's binary interface with a release's."""

import re
import subprocess
from pathlib import Path


def exported_symbols(library: Path) -> set[str]:
    """Each public symbol, as "TYPE name@VERSION"."""
    table = subprocess.check_output(["readelf", "--dyn-syms", "--wide", library], text=True)
    rows = re.findall(r"(\w+) +(?:GLOBAL|WEAK) +\w+ +\d+ (slowtrap_\w+)@+(SLOWTRAP_[\d.]+)$", table, re.M)
    return {f"{kind} {name}@{version}" for kind, name, version in rows}


def symbol_faults(released: set[str], exported: set[str]) -> list[str]:
    closed = {symbol.split("@")[1] for symbol in released}
    added = [symbol for symbol in exported - released if symbol.split("@")[1] in closed]
    return [f"{symbol} is gone" for symbol in sorted(released - exported)] + [
        f"{symbol} was added to a released version" for symbol in sorted(added)
    ]


def _holds(condition: str, what: str) -> str:
    return f'_Static_assert({condition}, "{what} changed");'


def _struct_claims(name: str, body: str) -> list[str]:
    old, new = f"struct released_{name}", f"struct {name}"
    fields = re.findall(r"(\w+)(?:\[[^]]*\])?;", body)
    fits = "<=" if fields[0] == "size" else "=="
    claims = [
        f"{old} {{{body}}};",
        _holds(f"sizeof({old}) {fits} sizeof({new}) && _Alignof({old}) == _Alignof({new})", f"{new}: size"),
    ]
    for field in fields:
        types = ", ".join(f"__typeof__((({struct} *)0)->{field})" for struct in (old, new))
        same_place = f"offsetof({old}, {field}) == offsetof({new}, {field})"
        claims.append(_holds(f"{same_place} && __builtin_types_compatible_p({types})", f"{new}: {field}"))
    return claims


def _claims(released: Path) -> str:
    """C that compiles after <slowtrap.h> only if that agrees with the released headers."""
    expand = ["cc", "-E", "-P", "-dD", "-std=gnu11", released / "slowtrap.h"]
    text = subprocess.check_output(expand, text=True)
    macros = re.findall(r"^#define (SLOWTRAP_(?!IMPL)\w+) (\d+U?)$", text, re.M)
    text = re.sub(r"^#.*", "", text, flags=re.M)
    enumerators = re.findall(r"\b(SLOWTRAP_\w+) = (\d+)", text)
    structs = re.findall(r"^struct (slowtrap_\w+) \{(.*?)\};", text, re.M | re.S)
    declarations = re.findall(r"^(?:typedef|extern|__attribute__)[^;{]*\bslowtrap_[^;{]*;", text, re.M)
    assert macros and enumerators and structs and declarations

    claims = [_holds(f"{name} == {value}", name) for name, value in macros + enumerators]
    claims += [claim for name, body in structs for claim in _struct_claims(name, body)]
    return "\n".join(["#include <slowtrap.h>", *claims, *declarations])


def header_faults(released: Path, current: Path) -> list[str]:
    """What differs in constants, layouts and the types of symbols, between two include folders."""
    command = ["cc", "-std=gnu11", "-fsyntax-only", f"-I{current}", "-xc", "-"]
    result = subprocess.run(command, input=_claims(released), capture_output=True, text=True)
    return [] if result.returncode == 0 else re.findall(r"error: (.*)", result.stderr) or [result.stderr]
