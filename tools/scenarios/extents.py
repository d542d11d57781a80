"""Random offsets, sizes and pitches, many of which overflow when they are added or multiplied."""

from __future__ import annotations

import contextlib
import ctypes as ct
import os
import random
import struct
from pathlib import Path
from typing import Any

from .opencl import MEM_READ_WRITE, Cl, ClError, handles, sizes
from .support import require, scenario, source, step, still_works

SMALL = [0, 0, 0, 1, 1, 1, 1, 2, 3, 4, 8, 16, 64, 128]
HUGE = [1 << 36, 1 << 60, (1 << 61) + 1, 1 << 62, 1 << 63, *(2**64 - n for n in (1, 4, 16, 128))]
OBJECT_BYTES = 4096
IMAGE_TYPES = range(0x10F1, 0x10F7)
IMAGE1D_BUFFER, IMAGE2D = 0x10F6, 0x10F1
RGBA_UINT8 = (ct.c_uint32 * 2)(0x10B5, 0x10DA)
BUFFER_CREATE_TYPE_REGION = 0x1220
MAP_READ_WRITE = 3
NO_EVENTS = (0, None, None)


class Caller:
    """Makes calls in which only the host's memory is sure to be as large as they say."""

    def __init__(self, seed: int) -> None:
        self.cl, self.random = Cl(), random.Random(seed)
        self.host = ct.create_string_buffer(16 * max(SMALL) ** 3)
        self.buffers = [self.cl.buffer([0] * (OBJECT_BYTES // 4)) for _ in range(2)]
        self.images: list[int] = []
        self.kernel = self.cl.kernel(self.cl.build(source("")), self.buffers[0])
        self.accepted: set[str] = set()
        self.reaches_far = False

    def pitch(self) -> int:
        """A pitch or a dimension that goes unused may be anything."""
        return self.random.choice(HUGE if self.random.random() < 0.1 else SMALL)

    def extent(self) -> int:
        value = self.pitch()
        self.reaches_far |= value in HUGE
        return value

    def origin(self) -> Any:
        return sizes(*(self.extent() if self.random.random() < 0.3 else 0 for _ in range(3)))

    def region(self) -> Any:
        return sizes(*(self.extent() if self.random.random() < 0.5 else 1 for _ in range(3)))

    def pitches(self) -> list[int]:
        return [self.pitch() if self.random.random() < 0.3 else 0 for _ in range(2)]

    def attempt(self, name: str, *args: Any) -> int | None:
        """Make the call, whose arguments have just been drawn, and give its result if it works."""
        reaches_far, self.reaches_far = self.reaches_far, False
        shown = [list(arg) if isinstance(arg, ct.Array) and len(arg) < 9 else arg for arg in args]
        try:
            result = self.cl.call(name, *args)
        except ClError:
            return None
        require(not reaches_far, f"cl{name} accepted {shown}")
        self.accepted.add(name)
        self.cl.call("Finish", self.cl.queue)
        return result

    def enqueue(self, name: str, *args: Any) -> int | None:
        return self.attempt(f"Enqueue{name}", self.cl.queue, *args, *NO_EVENTS)

    def create(self) -> None:
        region = sizes(self.extent(), self.extent())
        kind = BUFFER_CREATE_TYPE_REGION
        if part := self.attempt("CreateSubBuffer", self.buffers[0], 0, kind, region):
            self.buffers.append(part)
        kind = self.random.choice(IMAGE_TYPES)
        shares = kind == IMAGE1D_BUFFER or (kind == IMAGE2D and self.random.random() < 0.5)
        shape = [self.extent(), *(self.pitch() for _ in range(3)), *self.pitches()]
        parent = self.random.choice(self.buffers) if shares else 0
        description = struct.pack("I6NIIP", kind, *shape, 0, 0, parent)
        arguments = (self.cl.context, MEM_READ_WRITE, RGBA_UINT8, description, None)
        if len(self.images) < 40 and (image := self.attempt("CreateImage", *arguments)):
            self.images.append(image)
        self.reaches_far = False

    def use_buffers(self) -> None:
        a, b = self.random.choices(self.buffers, k=2)
        extent, origin, region, pitches = self.extent, self.origin, self.region, self.pitches
        for name in ("ReadBuffer", "WriteBuffer"):
            self.enqueue(name, a, 1, extent(), extent(), self.host)
            places = (origin(), sizes(0, 0, 0), region())
            self.enqueue(f"{name}Rect", a, 1, *places, *pitches(), 0, 0, self.host)
        self.enqueue("CopyBuffer", a, b, extent(), extent(), extent())
        self.enqueue("CopyBufferRect", a, b, origin(), origin(), region(), *pitches(), *pitches())
        self.enqueue("FillBuffer", a, self.host, extent(), extent(), extent())
        if mapped := self.enqueue("MapBuffer", a, 1, MAP_READ_WRITE, extent(), extent()):
            self.enqueue("UnmapMemObject", a, mapped)

    def use_images(self) -> None:
        (a, b), buffer = self.random.choices(self.images, k=2), self.random.choice(self.buffers)
        extent, origin, region = self.extent, self.origin, self.region
        for name in ("ReadImage", "WriteImage"):
            self.enqueue(name, a, 1, origin(), region(), 0, 0, self.host)
        self.enqueue("FillImage", a, self.host, origin(), region())
        self.enqueue("CopyImage", a, b, origin(), origin(), region())
        self.enqueue("CopyImageToBuffer", a, buffer, origin(), region(), extent())
        self.enqueue("CopyBufferToImage", buffer, a, extent(), origin(), region())
        place = (origin(), region(), sizes(0), sizes(0))
        if mapped := self.enqueue("MapImage", a, 1, MAP_READ_WRITE, *place):
            self.enqueue("UnmapMemObject", a, mapped)

    def launch(self) -> None:
        """A launch of any size is valid, so it waits for an event that then fails."""
        queue, gate = self.cl.new_queue(), self.cl.call("CreateUserEvent", self.cl.context)
        shape = [sizes(*(self.pitch() for _ in range(3))) for _ in range(3)]
        offset, size, group = (self.random.choice([part, part, None]) for part in shape)
        launch = (self.kernel, self.random.randint(1, 3), offset, size, group)
        with contextlib.suppress(ClError):
            self.cl.call("EnqueueNDRangeKernel", queue, *launch, 1, handles(gate), None)
        self.cl.call("SetUserEventStatus", gate, -1)
        self.cl.call("ReleaseEvent", gate)
        self.cl.call("ReleaseCommandQueue", queue)


@scenario(seconds=120)
def wild_extents() -> str:
    """Whatever reaches outside an object is refused, however its sums and products wrap."""
    with open("errors.txt", "wb") as errors:
        os.dup2(errors.fileno(), 2)
    caller = Caller(seed=1)
    for number in range(4000):
        if number % 100 == 0:
            step(f"in the hundred rounds from {number}")
        caller.create()
        caller.use_buffers()
        if caller.images:
            caller.use_images()
        caller.launch()
    require("panicked" not in Path("errors.txt").read_text(), Path("errors.txt").read_text())
    require(len(caller.accepted) == 18, f"only these calls ever worked: {caller.accepted}")
    still_works(caller.cl)
    return f"{len(caller.images)} images and {len(caller.buffers)} buffers"
