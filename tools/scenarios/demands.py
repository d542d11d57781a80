"""Kernels that ask too much."""

from __future__ import annotations

import ctypes as ct
import signal

from .opencl import (
    DEVICE_LOCAL_MEM_SIZE,
    Cl,
    ClError,
)
from .support import (
    INPUT,
    Wrong,
    refused_or_right,
    require,
    scenario,
    source,
    step,
    still_works,
)


@scenario()
def huge_private_array() -> str:
    """An 8 MiB private array, live across a barrier, gives an error or the right result."""
    body = """uint big[1 << 21];
        for (uint n = 0; n < 1 << 21; n++) big[n] = n + p[i];
        barrier(CLK_GLOBAL_MEM_FENCE);
        p[i] = big[p[i] * 250000u];"""
    return refused_or_right(Cl(), source(body), [x * 250_001 for x in range(8)])


@scenario()
def local_array_over_limit() -> str:
    """A local array of 4 times the device limit gives an error or the right result."""
    cl = Cl()
    words = cl.device_info(DEVICE_LOCAL_MEM_SIZE)
    body = f"""local uint big[{words}];
        for (size_t n = get_local_id(0); n < {words}; n += get_local_size(0)) big[n] = n;
        barrier(CLK_LOCAL_MEM_FENCE);
        p[i] = big[{words} - 1 - p[i]];"""
    return refused_or_right(cl, source(body), [words - 1 - x for x in INPUT])


@scenario()
def local_argument_over_limit() -> str:
    """A local-memory argument of a terabyte gives an error."""
    cl = Cl()
    program = cl.build("""kernel void k(global uint *p, local uint *work) {
        work[get_local_id(0)] = p[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        p[get_global_id(0)] = work[0]; }""")
    kernel = cl.kernel(program, cl.buffer(INPUT))
    try:
        cl.call("SetKernelArg", kernel, 1, 1 << 40, None)
        cl.wait(cl.launch(kernel, len(INPUT), group=8))
    except ClError as error:
        still_works(cl, queue=cl.new_queue())
        return str(error)
    raise Wrong("the launch was reported as successful")


def divide_badly(cl: Cl) -> None:
    """Divide by zero and overflow in some work-items; the others must be right."""
    body = """int a = p[3 * i], b = p[3 * i + 1];
        long wide = (long)a * 0x100000000L;
        p[3 * i + 2] = a / b + a % b + (uint)a / (uint)b + (int)(wide / b >> 32)
                     + ((int4)(a) / (int4)(1, b, b, 3)).y;"""
    pairs = [(84, 2), (5, 0), (84, 2), (0x80000000, 0xFFFFFFFF)] * 8
    words = [word for a, b in pairs for word in (a, b, 0)]
    for options in ("", "-cl-opt-disable"):
        step(f"dividing, options '{options}'")
        result = cl.run(cl.build(source(body), options=options), words, items=len(pairs))
        require(set(result[2::6]) == {168}, "work-items with valid operands got wrong results")


@scenario()
def integer_division_traps() -> None:
    """x / 0 and INT_MIN / -1 neither end the process nor disturb other work-items."""
    divide_badly(Cl())


@scenario()
def signal_handlers_untouched() -> None:
    """Starting up, building and running leave the host's signal handlers as they were."""
    libc = ct.CDLL(None)

    def handler_addresses() -> dict[str, int]:
        table = {}
        for number in signal.Signals:
            action = (ct.c_size_t * 32)()  # room for struct sigaction; the handler is first
            if libc.sigaction(int(number), None, action) == 0:
                table[number.name] = action[0]
        return table

    for own in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        signal.signal(own, lambda *_: None)
    before = handler_addresses()
    still_works(Cl())
    changed = [name for name, address in handler_addresses().items() if address != before[name]]
    require(not changed, f"{len(changed)} handlers replaced: {' '.join(changed)}")
