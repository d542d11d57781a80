"""Compares dpnp with NumPy on the CPU. With `--time`, it prints milliseconds instead."""

import sys
import time
from collections.abc import Callable
from typing import Any

import dpnp  # type: ignore[import-not-found]
import numpy

# Each takes the library, a vector of floats and a square matrix of integers.
OPERATIONS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "add": lambda library, x, m: m + m,
    "scale": lambda library, x, m: 3 * x,
    "strided": lambda library, x, m: x[::2] - x[1::2],
    "convert": lambda library, x, m: m.astype("f8"),
    "exp": lambda library, x, m: library.exp(x),
    "sum": lambda library, x, m: m.sum(),
    "column_sums": lambda library, x, m: m.sum(axis=0),
    "product": lambda library, x, m: (m % 2 * 2 - 1).prod(axis=1),
    "argmin": lambda library, x, m: x.argmin(),
    "running_sum": lambda library, x, m: library.cumsum(m.reshape(-1)),
    "select": lambda library, x, m: x[x < 0.3],
    "transpose": lambda library, x, m: library.ascontiguousarray(m.T),
    "sort": lambda library, x, m: library.sort(x[: x.size // 16]),
    "matrix_product": lambda library, x, m: m[:200, :200] @ m[:200, :200],
}


def best_seconds(operation: Callable[[], Any]) -> float:
    end = time.perf_counter() + 1
    best = float("inf")
    while (begun := time.perf_counter()) < end:
        operation().sycl_queue.wait()
        best = min(best, time.perf_counter() - begun)
    return best


def main() -> int:
    is_timed = sys.argv[1:] == ["--time"]
    side = 2048 if is_timed else 72
    random = numpy.random.default_rng(0)
    on_host = [random.random(side * side, "f4"), random.integers(0, 50, (side, side), "i4")]
    on_device = [dpnp.asarray(array, device="opencl:cpu") for array in on_host]
    wrong = 0
    for name, operation in OPERATIONS.items():
        if is_timed:
            print(name, f"{1e3 * best_seconds(lambda: operation(dpnp, *on_device)):.2f}")  # noqa: B023
        elif not numpy.allclose(
            dpnp.asnumpy(operation(dpnp, *on_device)), operation(numpy, *on_host)
        ):
            print(name, "is wrong")
            wrong += 1
    return wrong


if __name__ == "__main__":
    sys.exit(main())
