"""Styles of kernel that the standard workloads leave out. Run with `--workloads bench/styles`."""

from __future__ import annotations

import numpy as np
from numpy import float32, float64, int32, uint32, uint64
from numpy.random import Generator

from spec import (
    Array,
    Case,
    Expect,
    Launch,
    Scale,
    Workload,
    given,
    output,
    pick,
    round_up,
    sample,
    uniform,
)

GROUP = 256


def particles(scale: Scale, rng: Generator) -> Case:
    n, steps = pick(scale, tiny=(500, 4), cpu=(2_000_000, 8), gpu=(16_000_000, 8))
    # Multiples of 2^-10 and a step of 2^-4 keep every position exact.
    before = (rng.integers(0, 1024, (n, 8)) / 1024).astype(float32)
    before[:, 3:6] = before[:, 3:6] * 4 - 2
    before[:, 7] = 0
    at, dt = sample(rng, n, 1 << 14), float32(1 / 16)
    want, bounces = before[at], np.zeros(at.size, int32)
    for _ in range(steps):
        want[:, :3] += want[:, 3:6] * dt
        outside = (want[:, :3] < 0) | (want[:, :3] > 1)
        want[:, 3:6] = np.where(outside, -want[:, 3:6], want[:, 3:6])
        bounces += outside.sum(axis=1)
    want[:, 7] = bounces.view(float32)
    args = ["before", "after", dt, int32(steps), int32(n)]
    return Case(
        {"before": given(before), "after": output((n, 8), uint32)},
        [Launch("move_particles", (round_up(n, GROUP),), (GROUP,), args)],
        [Expect("after", want.view(uint32), at)],
    )


def fft(scale: Scale, rng: Generator) -> Case:
    stages, batch = pick(scale, tiny=(7, 2), cpu=(12, 256), gpu=(12, 8192))
    n = 1 << stages
    signals = uniform(rng, (batch, n, 2), -1, 1)
    rows = sample(rng, batch, 16)
    spectrum = np.fft.fft(signals[rows, :, 0].astype(float64) + 1j * signals[rows, :, 1])
    launches, source = [], "signals"
    for stage in range(stages):
        target = f"pass{stage % 2}"
        args = [source, target, int32(1 << stage)]
        launches.append(Launch("fft_pass", (n // 2, batch), (64, 1), args))
        source = target
    work = output(signals.shape, float32)
    return Case(
        {"signals": given(signals), "pass0": work, "pass1": work},
        launches,
        [Expect(source, np.stack([spectrum.real, spectrum.imag], axis=2), rows, atol=1e-3)],
    )


def polynomial16(scale: Scale, rng: Generator) -> Case:
    items, degree = pick(scale, tiny=(64, 8), cpu=(1 << 18, 100), gpu=(1 << 22, 100))
    x, coefficients = uniform(rng, 16 * items, -0.9, 0.9), uniform(rng, degree + 1, -1, 1)
    at = sample(rng, x.size, 1 << 14)
    want = np.polyval(coefficients.astype(float64), x[at].astype(float64))
    return Case(
        {"x": given(x), "y": output(x.size, float32), "coefficients": given(coefficients)},
        [Launch("horner", (items,), (64,), ["x", "y", "coefficients", int32(degree)])],
        [Expect("y", want, at, atol=2e-5)],
    )


def random64(scale: Scale, rng: Generator) -> Case:
    n, throws = pick(scale, tiny=(256, 8), cpu=(1 << 17, 500), gpu=(1 << 22, 500))
    seeds = rng.integers(0, 1 << 63, n, dtype=uint64)
    at = sample(rng, n, 1 << 12)
    state, want = seeds[at] * uint64(0x9E3779B97F4A7C15) | uint64(1), np.zeros(at.size, uint32)
    for _ in range(throws):
        state ^= state << uint64(13)
        state ^= state >> uint64(7)
        state ^= state << uint64(17)
        x, y = state >> uint64(33), state & uint64(0x7FFFFFFF)
        want += x * x + y * y < uint64(1 << 62)
    return Case(
        {"seeds": given(seeds), "hits": output(n, uint32)},
        [Launch("darts", (n,), (GROUP,), ["seeds", "hits", int32(throws)])],
        [Expect("hits", want, at)],
    )


def small_groups(scale: Scale, rng: Generator) -> Case:
    pairs = pick(scale, tiny=20, cpu=300_000, gpu=2_000_000)
    a, b = uniform(rng, (pairs, 6, 6)), uniform(rng, (pairs, 6, 6))
    at = sample(rng, pairs, 1 << 12)
    return Case(
        {"a": given(a), "b": given(b), "c": output(a.shape, float32)},
        [Launch("multiply_small", (6 * pairs, 6), (6, 6), ["a", "b", "c"])],
        [Expect("c", a[at].astype(float64) @ b[at], at, rtol=2e-6)],
    )


def diffuse3d(scale: Scale, rng: Generator) -> Case:
    n, rate = pick(scale, tiny=8, cpu=200, gpu=400), float32(0.1)
    grid = uniform(rng, (n, n, n))
    around = sum(np.roll(grid, shift, axis) for axis in range(3) for shift in (-1, 1))
    return Case(
        {"in": given(grid), "out": output(grid.shape, float32)},
        [Launch("diffuse", (n, n, n), (8, 8, 4), ["in", "out", int32(n), rate])],
        [Expect("out", grid + rate * (around - 6 * grid), atol=1e-6)],
    )


def _permute(state: Array) -> Array:
    x = state.copy()
    columns = [(i, 4 + i, 8 + i, 12 + i) for i in range(4)]
    diagonals = [(i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4) for i in range(4)]
    for a, b, c, d in (columns + diagonals) * 10:
        for p, q, r, turn in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
            x[p] += x[q]
            x[r] ^= x[p]
            x[r] = x[r] << turn | x[r] >> (32 - turn)
    return x


def large_calls(scale: Scale, rng: Generator) -> Case:
    n = pick(scale, tiny=256, cpu=1 << 18, gpu=1 << 23)
    keys = rng.integers(0, 1 << 32, n, dtype=uint32)
    at = sample(rng, n, 1 << 12)
    x = _permute(keys[at] + np.arange(16, dtype=uint32)[:, None])
    x[0] ^= keys[at]
    x = _permute(x)
    x = np.where(x[1] & 1, _permute(x), x)
    x[2] += keys[at]
    x = _permute(x)
    return Case(
        {"keys": given(keys), "tags": output(n, uint32)},
        [Launch("sponge", (n,), (GROUP,), ["keys", "tags"])],
        [Expect("tags", x[0] ^ x[5] ^ x[10] ^ x[15], at)],
    )


def _scramble(a: Array, b: Array) -> Array:
    for n in range(1, 3073):
        a = ((a << 24 | a >> 8) + b) ^ uint32(n)
        b = (b << 3 | b >> 29) ^ a
    return np.asarray(a + b)


def kept_calls(scale: Scale, rng: Generator) -> Case:
    n = pick(scale, tiny=256, cpu=1 << 13, gpu=1 << 20)
    keys = rng.integers(0, 1 << 32, n, dtype=uint32)
    at = sample(rng, n, 1 << 10)
    want = _scramble(_scramble(keys[at], np.ones_like(keys[at])), keys[at])
    return Case(
        {"keys": given(keys), "tags": output(n, uint32)},
        [Launch("stretch", (n,), (GROUP,), ["keys", "tags"])],
        [Expect("tags", want, at)],
    )


def row_dots(scale: Scale, rng: Generator) -> Case:
    rows, columns, repeats = pick(
        scale, tiny=(32, 64, 1), cpu=(2048, 1024, 40), gpu=(8192, 1024, 1)
    )
    matrix, vector = uniform(rng, (rows, columns)), uniform(rng, columns)
    args = ["matrix", "vector", "result", int32(columns), int32(16)]
    return Case(
        {"matrix": given(matrix), "vector": given(vector), "result": output(rows, float32)},
        [Launch("row_dots", (rows // 16,), (1,), args)] * repeats,
        [Expect("result", matrix.astype(float64) @ vector, rtol=1e-5)],
    )


def column_major(scale: Scale, rng: Generator) -> Case:
    side = pick(scale, tiny=32, cpu=2400, gpu=8000)
    padded = uniform(rng, (side + 4, side + 4))
    rows = sample(rng, side, 128)
    want = sum(padded[rows + i, j : j + side].astype(float64) for i in range(5) for j in range(5))
    return Case(
        {"in": given(padded), "out": output((side, side), float32)},
        [Launch("box_filter", (side, side), (16, 16), ["in", "out", int32(side)])],
        [Expect("out", np.asarray(want) / 25, rows, rtol=3e-6)],
    )


WORKLOADS: list[Workload] = [
    particles,
    fft,
    polynomial16,
    random64,
    small_groups,
    diffuse3d,
    large_calls,
    kept_calls,
    row_dots,
    column_major,
]
