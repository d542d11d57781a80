#!/usr/bin/env python3
"""Draws the Mandelbrot set with PyOpenCL: cruller run -- ./mandelbrot.py picture.ppm"""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

WIDTH, HEIGHT = 900, 600
SOURCE = """
kernel void draw(global uchar *pixels) {
    const int most_steps = 256;
    float2 at = (float2)(get_global_id(0), get_global_id(1));
    float2 c = at * (2.4f / get_global_size(1)) - (float2)(2.4f, 1.2f), z = 0;
    int steps = 0;
    for (; steps < most_steps && dot(z, z) < 256; steps++)
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    float smooth = steps - log2(log2(dot(z, z)));
    float3 colour = 128 + 127 * cos(0.15f * smooth + (float3)(3.0f, 3.6f, 4.0f));
    size_t index = get_global_id(1) * get_global_size(0) + get_global_id(0);
    vstore3(convert_uchar3_sat(steps < most_steps ? colour : 0), index, pixels);
}
"""


def main() -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    pixels = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, pixels.nbytes)
    draw = cl.Kernel(cl.Program(context, SOURCE).build(), "draw")
    draw(queue, (WIDTH, HEIGHT), None, buffer)
    cl.enqueue_copy(queue, pixels, buffer)
    path = Path(sys.argv[1] if len(sys.argv) > 1 else "mandelbrot.ppm")
    path.write_bytes(f"P6 {WIDTH} {HEIGHT} 255\n".encode() + pixels.tobytes())
    print(f"{path}: {(pixels.max(axis=2) == 0).mean():.0%} of the picture is in the set")


if __name__ == "__main__":
    main()
