#!/usr/bin/env python3
"""Heat flow on a plate that MPI ranks share by rows: mpirun -n 4 cruller run -- ./halo.py

Each rank keeps its rows on its device, with a copy of the row above and the row below. Those are
exchanged before every step. The result is the same, bit for bit, for any number of ranks.
"""

import hashlib

import numpy as np
import pyopencl as cl
from mpi4py import MPI

SIZE, STEPS = 256, 200
SOURCE = """
kernel void diffuse(global const float *old, global float *new) {
    size_t x = get_global_id(0), size = get_global_size(0), at = get_global_id(1) * size + x;
    float left = x > 0 ? old[at - 1] : 0, right = x + 1 < size ? old[at + 1] : 0;
    new[at] = 0.25f * ((left + right) + (old[at - size] + old[at + size]));
}
"""


def exchange(queue: cl.CommandQueue, plate: cl.Buffer, rows: int) -> None:
    """Fills rows 0 and `rows` + 1 from the neighbours. Beyond the plate it is cold."""
    world = MPI.COMM_WORLD
    above = world.rank - 1 if world.rank > 0 else MPI.PROC_NULL
    below = world.rank + 1 if world.rank + 1 < world.size else MPI.PROC_NULL
    for edge, target, halo, origin in [(1, above, rows + 1, below), (rows, below, 0, above)]:
        sent, received = np.zeros((2, SIZE), np.float32)
        cl.enqueue_copy(queue, sent, plate, src_offset=edge * sent.nbytes)
        world.Sendrecv(sent, dest=target, recvbuf=received, source=origin)
        cl.enqueue_copy(queue, plate, received, dst_offset=halo * received.nbytes)


def main() -> None:
    world = MPI.COMM_WORLD
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    diffuse = cl.Kernel(cl.Program(context, SOURCE).build(), "diffuse")

    whole = np.random.default_rng(1).random((SIZE, SIZE), np.float32)
    own = np.array_split(whole, world.size)[world.rank]
    padded = np.pad(own, ((1, 1), (0, 0)))
    old, new = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=padded) for _ in range(2))
    for _ in range(STEPS):
        exchange(queue, old, len(own))
        diffuse(queue, (SIZE, len(own)), None, old, new, global_offset=(0, 1))
        old, new = new, old
    cl.enqueue_copy(queue, padded, old)

    print(f"rank {world.rank}: compute units: {context.devices[0].max_compute_units}", flush=True)
    if parts := world.gather(padded[1:-1]):
        result = np.concatenate(parts)
        digest = hashlib.sha256(result.tobytes()).hexdigest()[:16]
        print(f"mean temperature {result.mean():.4f}, digest {digest}")


if __name__ == "__main__":
    main()
