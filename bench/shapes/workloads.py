"""Shapes of kernel that are common in public programs. Run with `--workloads bench/shapes`.

`NAME_ideal` computes the same as `NAME`, with one transformation done in the source. The ratio of
the two on Cruller is what that transformation is worth.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy import float32, float64, int32
from numpy.random import Generator

from spec import (
    Case,
    Expect,
    Launch,
    Local,
    Scale,
    Workload,
    given,
    output,
    pick,
    round_up,
    sample,
    uniform,
    updated,
)


def struct_sums(scale: Scale, rng: Generator, ideal: bool = False) -> Case:
    groups, sources = pick(scale, tiny=(2, 20), cpu=(256, 400), gpu=(8192, 400))
    points = uniform(rng, (groups * 100, 4))
    at = sample(rng, len(points), 512)
    d = points[at, None, :3].astype(float64) - points[None, :sources, :3]
    pull = points[:sources, 3] * np.exp(-(d * d).sum(axis=2))
    want = np.column_stack([(pull[..., None] * d).sum(axis=1), pull.sum(axis=1)])
    args = ["points", "sums", int32(100), int32(sources)]
    return Case(
        {"points": given(points), "sums": updated(np.zeros_like(points))},
        [Launch("struct_sums", (groups * 128,), (128,), args)],
        [Expect("sums", want, at, rtol=1e-4, atol=1e-3)],
    )


def row_sweep(scale: Scale, rng: Generator, ideal: bool = False) -> Case:
    rows, width, passes = pick(scale, tiny=(16, 19, 1), cpu=(1024, 258, 100), gpu=(16384, 258, 8))
    a = rng.random((rows + 2, width))
    want = np.zeros_like(a)
    around = a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1]
    want[1:-1, 1:-1] = 0.5 * a[1:-1, 1:-1] + 0.125 * around
    items, group = ((round_up(width - 2, 16), rows), (16, 16)) if ideal else ((rows,), (16,))
    return Case(
        {"in": given(a), "out": updated(np.zeros_like(a))},
        [Launch("row_sweep", items, group, ["in", "out", int32(width)])] * passes,
        [Expect("out", want, rtol=1e-14)],
    )


def record_split(scale: Scale, rng: Generator, ideal: bool = False) -> Case:
    side, passes = pick(scale, tiny=(4, 1), cpu=(36, 100), gpu=(200, 4))
    n = side**3
    r = rng.random((n, 5)) + 0.5
    planes = {name: output(n, float64) for name in ["inverse", "u", "v", "w", "energy", "speed"]}
    energy = (r[:, 1:4] ** 2).sum(axis=1) / r[:, 0]
    items, group = ((n,), (64,)) if ideal else ((side, side), (side, 1))
    return Case(
        {"records": given(r)} | planes,
        [Launch("record_split", items, group, ["records", *planes, int32(side)])] * passes,
        [
            Expect("speed", np.sqrt((r[:, 4] + energy) / r[:, 0]), rtol=1e-13),
            Expect("w", r[:, 3] / r[:, 0], rtol=1e-13),
        ],
    )


def triangle(scale: Scale, rng: Generator, ideal: bool = False) -> Case:
    n = pick(scale, tiny=32, cpu=512, gpu=2048)
    table = uniform(rng, (n, n))
    items, group = ((n, n), (16, 16)) if ideal else ((n,), (min(n, 256),))
    return Case(
        {"table": given(table), "gram": updated(np.zeros_like(table))},
        [Launch("triangle", items, group, ["table", "gram", int32(n)])],
        [Expect("gram", np.triu(table.T.astype(float64) @ table), rtol=1e-4)],
    )


def halo_tile(scale: Scale, rng: Generator, ideal: bool = False) -> Case:
    side, passes = pick(scale, tiny=(32, 1), cpu=(512, 20), gpu=(4096, 10))
    want = plate = uniform(rng, (side, side))
    for _ in range(2):
        p = np.pad(want.astype(float64), 1, "edge")
        want = 0.25 * (p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1])
    memory = {"in": given(plate), "out": output((side, side), float32)}
    if ideal:
        memory["half"] = output((side, side), float32)
        pairs = [("in", "half"), ("half", "out")]
        launches = [Launch("halo_tile", (side, side), (16, 16), [*p, int32(side)]) for p in pairs]
    else:
        items = -(-side // 12) * 16
        args = ["in", "out", int32(side), int32(2)]
        launches = [Launch("halo_tile", (items, items), (16, 16), args)]
    return Case(memory, launches * passes, [Expect("out", want, rtol=1e-5)])


def narrow_dot(scale: Scale, rng: Generator, ideal: bool = False) -> Case:
    n, group = pick(scale, tiny=64, cpu=1 << 23, gpu=1 << 16), 8 if ideal else 2
    a, b = rng.random(n), rng.random(n)
    shares = (a * b).reshape((1, 2, -1) if ideal else (-1, 2, group))
    args = ["a", "b", "totals", Local(8 * group), int32(n)]
    return Case(
        {"a": given(a), "b": given(b), "totals": output(2, float64)},
        [Launch("narrow_dot", (2 * group,), (group,), args)],
        [Expect("totals", shares.sum(axis=(0, 2)), rtol=1e-9)],
    )


def fused_chain(scale: Scale, rng: Generator, ideal: bool = False) -> Case:
    rows, each, passes = pick(scale, tiny=(8, 5, 1), cpu=(4000, 130, 40), gpu=(1000, 130, 1))
    columns = np.sort(rng.integers(0, rows, (rows, each), dtype=int32), axis=1)
    values, x = rng.random((rows, each)), rng.random(rows)
    memory = {
        "starts": given(np.arange(rows + 1, dtype=int32) * each),
        "columns": given(columns),
        "values": given(values),
        "x": given(x),
        "y": output(rows, float64),
    }
    launch = Launch("fused_chain", (2,), (1,), [*memory, int32(rows)])
    return Case(memory, [launch] * passes, [Expect("y", (values * x[columns]).sum(1), rtol=1e-12)])


def rare_update(scale: Scale, rng: Generator, ideal: bool = False) -> Case:
    items, each = pick(scale, tiny=(8, 50), cpu=(128, 65536), gpu=(16384, 4096))
    values = rng.random((items, each))
    order = np.argsort(values, axis=1)
    where = np.hstack([order[:, -10:], order[:, 9::-1]])
    memory = {
        "in": given(values),
        "best": output((items, 20), float64),
        "where": output((items, 20), int32),
    }
    return Case(
        memory,
        [Launch("rare_update", (items,), (4,), [*memory, int32(each), int32(items)])],
        [Expect("best", np.take_along_axis(values, where, 1)), Expect("where", where)],
    )


def clipped_window(scale: Scale, rng: Generator, ideal: bool = False) -> Case:
    side, reach = pick(scale, tiny=(24, 2), cpu=(768, 5), gpu=(4096, 5))
    picture, weights = uniform(rng, (side, side)), uniform(rng, (2 * reach + 1, 2 * reach + 1))
    padded = np.pad(picture.astype(float64), reach)
    want = sum(w * padded[v : v + side, u : u + side] for (v, u), w in np.ndenumerate(weights))
    memory = {"in": given(picture), "weights": given(weights), "out": output((side, side), float32)}
    launch = Launch("clipped_window", (side, side), None, [*memory, int32(reach)])
    return Case(memory, [launch], [Expect("out", np.asarray(want), rtol=1e-5)])


def _twin(shape: Callable[[Scale, Generator, bool], Case]) -> Workload:
    def twin(scale: Scale, rng: Generator) -> Case:
        return shape(scale, rng, True)

    twin.__name__ = f"{shape.__name__}_ideal"
    return twin


_SHAPES = [
    row_sweep, record_split, struct_sums, triangle, halo_tile, rare_update, narrow_dot, fused_chain,
    clipped_window,
]  # fmt: skip
WORKLOADS = [each for shape in _SHAPES for each in (shape, _twin(shape))]
