"""Mistakes in API calls."""

from __future__ import annotations

import ctypes as ct
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from .opencl import (
    DEVICE_MAX_MEM_ALLOC_SIZE,
    DEVICE_MAX_WORK_GROUP_SIZE,
    INVALID_ARG_INDEX,
    INVALID_ARG_SIZE,
    INVALID_ARG_VALUE,
    INVALID_BUFFER_SIZE,
    INVALID_COMMAND_QUEUE,
    INVALID_CONTEXT,
    INVALID_DEVICE,
    INVALID_EVENT,
    INVALID_EVENT_WAIT_LIST,
    INVALID_KERNEL,
    INVALID_KERNEL_ARGS,
    INVALID_KERNEL_NAME,
    INVALID_MEM_OBJECT,
    INVALID_PROGRAM,
    INVALID_VALUE,
    INVALID_WORK_DIMENSION,
    INVALID_WORK_GROUP_SIZE,
    INVALID_WORK_ITEM_SIZE,
    MEM_READ_WRITE,
    Cl,
    ClError,
    handles,
    sizes,
)
from .support import (
    INPUT,
    added,
    adder,
    expect_errors,
    require,
    scenario,
    step,
)


def damaged_binaries(damage: Callable[[bytes], Iterator[tuple[str, bytes]]]) -> str:
    """Load damaged copies of a binary; each must be refused or run correctly."""
    # Another process makes the binary, so no cache of this one can stand in for it.
    with tempfile.TemporaryDirectory() as home:
        if (pid := os.fork()) == 0:
            try:
                os.environ.update(HOME=home, XDG_CACHE_HOME=home)
                maker = Cl()
                Path("program.bin").write_bytes(maker.binary(maker.build(adder(7))))
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
    intact = Path("program.bin").read_bytes()
    cl = Cl()
    outcomes: Counter[str] = Counter()
    for name, image in damage(intact):
        step(name)
        try:
            require(cl.run(cl.load(image), INPUT) == added(7), f"{name}: wrong result")
            outcomes["harmless"] += 1
        except ClError:
            outcomes["refused"] += 1
    step("loading the intact binary")
    require(cl.run(cl.load(intact), INPUT) == added(7), "the intact binary gave a wrong result")
    return f"{outcomes['refused']} refused, {outcomes['harmless']} harmless"


@scenario()
def truncated_binary() -> str:
    """A program binary that was cut short is refused, or still right."""

    def cuts(image: bytes) -> Iterator[tuple[str, bytes]]:
        size = len(image)
        for keep in (1, 8, 40, size // 10, size // 2, size - 64, size - 1):
            yield f"{keep} of {size} bytes", image[:keep]

    return damaged_binaries(cuts)


@scenario()
def bit_flipped_binary() -> str:
    """A program binary with one flipped bit is refused, or still right."""

    def flips(image: bytes) -> Iterator[tuple[str, bytes]]:
        for n in range(48):
            copy, at = bytearray(image), n * len(image) // 48
            copy[at] ^= 1 << n % 8
            yield f"bit {n % 8} of byte {at} of {len(image)}", bytes(copy)

    return damaged_binaries(flips)


@scenario()
def absurd_allocation() -> None:
    """Buffers of size zero or beyond the device limit are refused."""
    cl = Cl()

    def allocate(size: int) -> Callable[[], object]:
        return lambda: cl.call("CreateBuffer", cl.context, MEM_READ_WRITE, size, None)

    absurd = (0, cl.device_info(DEVICE_MAX_MEM_ALLOC_SIZE) + 1, 1 << 50, (1 << 64) - 1)
    expect_errors(cl, {f"{size} bytes": (allocate(size), {INVALID_BUFFER_SIZE}) for size in absurd})


def bad_handles(use_null: bool) -> None:
    cl = Cl()
    program, buffer = cl.build(adder(7)), cl.buffer(INPUT)
    kernel = cl.kernel(program, buffer)
    # Live objects of another type than the parameter wants.
    bad, bad_buffer = (None, None) if use_null else (buffer, program)
    mistakes: dict[str, tuple[Callable[[], object], set[int]]] = {
        "buffer to read": (lambda: cl.read(bad_buffer, 4), {INVALID_MEM_OBJECT}),
        "kernel to launch": (lambda: cl.launch(bad, 4), {INVALID_KERNEL}),
        "event in wait list": (
            lambda: cl.launch(kernel, 4, after=[bad]),
            {INVALID_EVENT_WAIT_LIST},
        ),
        "event to wait for": (lambda: cl.call("WaitForEvents", 1, handles(bad)), {INVALID_EVENT}),
        "device of queue": (
            lambda: cl.call("CreateCommandQueue", cl.context, bad, 0),
            {INVALID_DEVICE},
        ),
        "context of buffer": (lambda: cl.call("CreateBuffer", bad, 0, 4, None), {INVALID_CONTEXT}),
        "program of kernel": (lambda: cl.call("CreateKernel", bad, b"k"), {INVALID_PROGRAM}),
        "queue to finish": (lambda: cl.call("Finish", bad), {INVALID_COMMAND_QUEUE}),
        "kernel to release": (lambda: cl.call("ReleaseKernel", bad), {INVALID_KERNEL}),
    }
    if not use_null:  # a null buffer is a valid kernel argument
        mistakes["buffer argument"] = (
            lambda: cl.kernel(program, program),
            {INVALID_MEM_OBJECT, INVALID_ARG_VALUE},
        )
    expect_errors(cl, mistakes)


@scenario()
def null_handles() -> None:
    """Null handles give the error status for their type."""
    bad_handles(use_null=True)


@scenario()
def wrong_type_handles() -> None:
    """Live handles of another type give the error status for the wanted type."""
    bad_handles(use_null=False)


@scenario()
def bad_launch_parameters() -> None:
    """Wrong names, arguments, ranges and regions give the specified error statuses."""
    cl = Cl()
    program, buffer = cl.build(adder(7), options="-cl-std=CL1.2"), cl.buffer(INPUT)
    kernel, unset = cl.kernel(program, buffer), cl.call("CreateKernel", program, b"k")
    large = 2 * cl.device_info(DEVICE_MAX_WORK_GROUP_SIZE)
    four_dimensions = (cl.queue, kernel, 4, None, sizes(1, 1, 1, 1), None, 0, None, None)

    def set_argument(index: int, size: int) -> Callable[[], object]:
        return lambda: cl.call("SetKernelArg", kernel, index, size, handles(buffer))

    mistakes: dict[str, tuple[Callable[[], object], set[int]]] = {
        "unknown kernel": (lambda: cl.call("CreateKernel", program, b"x"), {INVALID_KERNEL_NAME}),
        "argument not set": (lambda: cl.launch(unset, 4), {INVALID_KERNEL_ARGS}),
        "argument index": (set_argument(1, ct.sizeof(ct.c_void_p)), {INVALID_ARG_INDEX}),
        "argument size": (set_argument(0, 2), {INVALID_ARG_SIZE}),
        "four dimensions": (
            lambda: cl.call("EnqueueNDRangeKernel", *four_dimensions),
            {INVALID_WORK_DIMENSION},
        ),
        "group does not divide": (
            lambda: cl.launch(kernel, 64, group=7),
            {INVALID_WORK_GROUP_SIZE},
        ),
        "group too large": (
            lambda: cl.launch(kernel, large, group=large),
            {INVALID_WORK_GROUP_SIZE, INVALID_WORK_ITEM_SIZE},
        ),
        "read past the end": (lambda: cl.read(buffer, len(INPUT) + 1), {INVALID_VALUE}),
    }
    expect_errors(cl, mistakes)
