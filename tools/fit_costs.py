#!/usr/bin/env python3
"""Measures this processor's entries for a table in crates/target/src/costs.rs.

Each entry has a probe: a statement that a kernel repeats. Its latency is the time of one dependent
chain of them on the first tier. Its slots follow from the time of several independent chains in
vector code. Times become cycles by a chain of simple operations, each of which takes one.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass

import numpy as np
import pyopencl as cl

REPEATS = 8
ITERATIONS = 2000
ITEMS = 64
ROUNDS = 40
TABLE = 1024


@dataclass(frozen=True)
class Probe:
    """`statement` updates `X`. `a` and `b` differ between work-items, and are not constants."""

    type: str
    statement: str
    operations: int = 1
    # The simple operations that the statement has besides those being measured.
    overhead: int = 0


PROBES = {
    "simple": Probe("uint", "X = (X + a) ^ b", operations=2),
    "multiply": Probe("float", "X = X * a"),
    "convert": Probe("float", "X = as_float(as_int((float)as_int(X)) ^ as_int(a))", overhead=1),
    "divide_by_constant": Probe("uint", "X = X / 7 + a", overhead=1),
    "divide": Probe("uint", "X = X / b + a", overhead=1),
    "divide_floats": Probe("float", "X = a / X"),
    "gather": Probe("uint", f"X = table[X & {TABLE - 1}]", overhead=1),
    "scatter": Probe("uint", f"X += a; table[X & {TABLE - 1}] = X", overhead=2),
}
PER_LANE = ("gather", "scatter")

# The settings of each kind of run, and its independent chains.
RUNS = {
    "chain": ({"CRULLER_TIER": "fast"}, 1),
    "scalar": ({"CRULLER_TIER": "fast"}, 6),
    "vector": ({"CRULLER_TIER": "opt"}, 12),
}


def source(probe: Probe, chains: int) -> str:
    names = [f"x{index}" for index in range(chains)]
    starts = ", ".join(f"{name} = b + {index}" for index, name in enumerate(names))
    body = "".join(probe.statement.replace("X", name) + ";" for name in names) * REPEATS
    return f"""kernel void k(global uint *table, global {probe.type} *out) {{
        size_t id = get_global_id(0);
        {probe.type} a = 1 + table[id] / {TABLE}, b = 3 + table[id], {starts};
        for (int i = 0; i < {ITERATIONS}; i++) {{ {body} }}
        out[id] = {" + ".join(names)};
    }}"""


def measure(chains: int) -> dict[str, float]:
    """The seconds of each probe's statement for one work-item."""
    context = cl.Context(dev_type=cl.device_type.CPU)
    queue = cl.CommandQueue(context)
    times = {}
    for name, probe in PROBES.items():
        table = np.random.default_rng(1).permutation(TABLE).astype(np.uint32)
        buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=table) for _ in range(2)]
        kernel = cl.Program(context, source(probe, chains)).build().k
        best = float("inf")
        for _ in range(ROUNDS):
            begun = time.perf_counter()
            kernel(queue, (ITEMS,), (ITEMS,), *buffers).wait()
            best = min(best, time.perf_counter() - begun)
        times[name] = best / (ITEMS * ITERATIONS * REPEATS * chains)
    return times


def run(library: str, kind: str, width: int) -> dict[str, float]:
    """Settings are read once, so each kind of run has a process of its own."""
    fixed = {"OCL_ICD_VENDORS": library, "CRULLER_CACHE": "off", "CRULLER_WIDTH": str(width)}
    command = [sys.executable, __file__, library, "--run", kind]
    output = subprocess.check_output(command, env=os.environ | fixed | RUNS[kind][0])
    return dict(json.loads(output))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=os.path.abspath, help="libcruller.so")
    parser.add_argument("--lanes", type=int, default=8, help="32-bit lanes of a register (8)")
    parser.add_argument("--run", choices=RUNS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.run:
        print(json.dumps(measure(RUNS[options.run][1])))
        return

    chain, scalar, vector = (run(options.library, kind, options.lanes) for kind in RUNS)
    cycle = chain["simple"] / PROBES["simple"].operations
    scalar_rate = PROBES["simple"].operations * cycle / scalar["simple"]
    vector_rate = PROBES["simple"].operations * cycle / (vector["simple"] * options.lanes)
    print(f"scalar_rate: {scalar_rate:.1f},\nvector_rate: {vector_rate:.1f},")
    for name, probe in PROBES.items():
        per_register = vector[name] * options.lanes / cycle - probe.overhead / vector_rate
        if name in PER_LANE:
            print(f"{name}: {per_register / options.lanes * scalar_rate:.1f},")
        else:
            latency = (chain[name] / cycle - probe.overhead) / probe.operations
            slots = per_register * vector_rate / probe.operations
            print(f"{name}: timing({latency:.1f}, {slots:.1f}),")


if __name__ == "__main__":
    main()
