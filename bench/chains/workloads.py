"""One chain of eight element-wise kernels, submitted in three ways."""

from __future__ import annotations

import numpy as np
from numpy import float32, int32
from numpy.random import Generator

from spec import (
    Case,
    Expect,
    Launch,
    Scale,
    Submission,
    Workload,
    given,
    output,
    pick,
    round_up,
    uniform,
)

GROUP = 256


def _chain(scale: Scale, rng: Generator, submission: Submission) -> Case:
    n = pick(scale, tiny=1000, cpu=32_000_000, gpu=64_000_000)
    x, y = uniform(rng, n), uniform(rng, n)
    steps = [
        ("scale", "t", "x", "x", 1.5),
        ("add", "u", "t", "y", 0),
        ("multiply", "t", "u", "x", 0),
        ("shift", "u", "t", "t", -0.75),
        ("subtract", "t", "u", "y", 0),
        ("magnitude", "u", "t", "t", 0),
        ("at_least", "t", "u", "u", 0.25),
        ("root", "u", "t", "t", 0),
    ]
    size = (round_up(n, GROUP),)
    launches = [
        Launch(kernel, size, (GROUP,), [*buffers, float32(s), int32(n)])
        for kernel, *buffers, s in steps
    ]
    squared = np.maximum(np.abs((x * 1.5 + y) * x - 0.75 - y), 0.25)
    return Case(
        {"x": given(x), "y": given(y), "t": output(n, float32), "u": output(n, float32)},
        launches,
        [Expect("t", squared), Expect("u", np.sqrt(squared), rtol=4e-7)],
        submission,
        "elementwise.cl",
    )


def chain_awaited(scale: Scale, rng: Generator) -> Case:
    return _chain(scale, rng, "awaited")


def chain_queued(scale: Scale, rng: Generator) -> Case:
    return _chain(scale, rng, "queued")


def chain_replayed(scale: Scale, rng: Generator) -> Case:
    return _chain(scale, rng, "replayed")


WORKLOADS: list[Workload] = [chain_awaited, chain_queued, chain_replayed]
