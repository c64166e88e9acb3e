#!/usr/bin/env python3
"""Times Python code through slowtrap's plain functions. One text makes the pattern backtrack.

    slowtrap run -t 'python.*=20ms' -- python3 from_python.py
    slowtrap show
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CDLL, POINTER, Structure, byref
from ctypes import c_bool, c_char_p, c_int, c_int64, c_uint32, c_uint64, c_void_p

PROBE_KEYED = 1
TYPE_SIGNED = 1


class Values(Structure):
    _fields_ = [("shape", c_uint32), ("reserved", c_uint32), ("words", c_uint64 * 8)]


lib = CDLL("libslowtrap.so.0")
lib.slowtrap_probe_create.argtypes = [c_void_p, c_char_p, POINTER(c_char_p), c_uint32, c_uint32]
lib.slowtrap_values_add.argtypes = [POINTER(Values), c_int, c_void_p]
lib.slowtrap_begin.argtypes = [c_void_p, c_uint64, POINTER(Values)]
lib.slowtrap_begin.restype = None
lib.slowtrap_end.argtypes = [c_void_p, c_uint64]
lib.slowtrap_end.restype = c_bool


@contextmanager
def timed(probe: c_void_p, operation_id: int, value: int) -> Iterator[None]:
    """An operation, unlike a span, may stay open across an `await`."""
    values = Values()
    lib.slowtrap_values_add(values, TYPE_SIGNED, byref(c_int64(value)))
    lib.slowtrap_begin(probe, operation_id, values)
    try:
        yield
    finally:
        lib.slowtrap_end(probe, operation_id)


match = c_void_p()
lib.slowtrap_probe_create(byref(match), b"python.match", (c_char_p * 1)(b"length"), 1, PROBE_KEYED)

for number, text in enumerate(["ab", "aaab", "a" * 22, "b"]):
    with timed(match, number, len(text)):
        print(text, bool(re.fullmatch("(a+)+b", text)))
