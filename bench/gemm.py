#!/usr/bin/env python3
"""Time CLBlast's SGEMM on the first device that the ICD loader finds, and check its result."""

from __future__ import annotations

import statistics
import sys
import time
from ctypes import CDLL, byref, c_float, c_size_t, c_void_p

import numpy as np
import pyopencl as cl

SIDE = 1024
ROW_MAJOR, PLAIN = 101, 111
WARM_UP_SECONDS, TIMED_SECONDS = 2.0, 1.0


def main() -> int:
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue, blas = cl.CommandQueue(context), CDLL("libclblast.so.1")
    a, b, c = np.random.default_rng(1).random((3, SIDE, SIDE), np.float32)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x) for x in (a, b, c)]
    side = c_size_t(SIDE)
    left, right, out = ([c_void_p(x.int_ptr), c_size_t(0), side] for x in buffers)
    args = [ROW_MAJOR, PLAIN, PLAIN, side, side, side, c_float(1), *left, *right, c_float(0), *out]

    def time_runs(seconds: float) -> list[float]:
        times: list[float] = []
        while not times or sum(times) < seconds:
            start = time.perf_counter()
            if status := blas.CLBlastSgemm(*args, byref(c_void_p(queue.int_ptr)), None):
                raise RuntimeError(f"CLBlastSgemm returned {status}")
            queue.finish()
            times.append(time.perf_counter() - start)
        return times

    time_runs(0)
    time_runs(WARM_UP_SECONDS)
    seconds = statistics.median(time_runs(TIMED_SECONDS))
    cl.enqueue_copy(queue, c, buffers[2])
    if not np.allclose(c, a.astype(np.float64) @ b, rtol=1e-5):
        print("WRONG")
        return 1
    print(f"{2 * SIDE**3 / seconds / 1e9:.1f} GFLOPS")
    return 0


if __name__ == "__main__":
    sys.exit(main())
