"""The benchmark behind `make bench`.

A case is one module in cases/, with a one-line docstring, a number ORDER that gives its place in
the table, and a generator `run(bench: Bench)` of rows. Its C programs are in programs/.
"""
