"""Concurrency, lifetimes and long runs."""

from __future__ import annotations

import contextlib
import ctypes as ct
import os
import threading
from concurrent.futures import ThreadPoolExecutor

from .opencl import (
    EVENT_EXECUTION_STATUS,
    EXEC_STATUS_ERROR_FOR_EVENTS,
    Cl,
    ClError,
    handles,
)
from .support import (
    INPUT,
    Wrong,
    added,
    adder,
    flat_memory,
    require,
    scenario,
    step,
    still_works,
)


@scenario(seconds=120)
def eight_threads() -> None:
    """Eight threads build and launch at once, on their own queues and a common one."""
    cl = Cl()
    start = threading.Barrier(8)

    def work(thread: int) -> None:
        queue = cl.new_queue() if thread % 2 else cl.queue
        start.wait()
        for turn in range(4):
            amount = 100 * thread + turn if turn % 2 else turn  # every other source is common
            program = cl.build(adder(amount))
            for _ in range(25):
                result = cl.run(program, INPUT, queue=queue)
                require(result == added(amount), f"wrong result in thread {thread}")
            cl.call("ReleaseProgram", program)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@scenario(seconds=120)
def processes_share_cache() -> None:
    """Four processes with one home directory build the same programs at once."""
    children = []
    for _ in range(4):
        if (pid := os.fork()) == 0:
            code = 1
            try:
                cl = Cl()
                for amount in range(10):
                    still_works(cl, amount)
                code = 0
            finally:
                os._exit(code)
        children.append(pid)
    codes = [os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) for pid in children]
    require(not any(codes), f"exit statuses {codes}")


@scenario()
def release_in_flight() -> None:
    """Commands complete although the objects they use were released beforehand."""
    cl = Cl()
    for _ in range(20):
        queue, gate = cl.new_queue(), cl.call("CreateUserEvent", cl.context)
        program, buffer = cl.build(adder(1)), cl.buffer(INPUT)
        kernel = cl.kernel(program, buffer)
        for _ in range(10):
            cl.call("ReleaseEvent", cl.launch(kernel, len(INPUT), queue=queue, after=[gate]))
        result, done = (ct.c_uint32 * len(INPUT))(), handles(None)
        cl.call("EnqueueReadBuffer", queue, buffer, 0, 0, ct.sizeof(result), result, 0, None, done)
        cl.call("ReleaseKernel", kernel)
        cl.call("ReleaseProgram", program)
        cl.call("ReleaseMemObject", buffer)
        cl.call("SetUserEventStatus", gate, 0)
        cl.call("ReleaseEvent", gate)
        cl.call("ReleaseCommandQueue", queue)
        cl.wait(done[0])
        require(list(result) == added(10), "wrong result")


@scenario()
def failed_user_event() -> None:
    """Commands behind a failed user event do not run, and waiting reports the failure."""
    cl = Cl()
    buffer, gate = cl.buffer(INPUT), cl.call("CreateUserEvent", cl.context)
    kernel = cl.kernel(cl.build(adder(1)), buffer)
    first = cl.launch(kernel, len(INPUT), after=[gate])
    second = cl.launch(kernel, len(INPUT), after=[first])
    cl.call("SetUserEventStatus", gate, -1234)
    for name, event in (("direct", first), ("indirect", second)):
        step(f"waiting for the {name} dependant")
        try:
            cl.call("WaitForEvents", 1, handles(event))
            raise Wrong(f"waiting for the {name} dependant succeeded")
        except ClError as error:
            require(error.code == EXEC_STATUS_ERROR_FOR_EVENTS, str(error))
        status = ct.c_int32()
        cl.call("GetEventInfo", event, EVENT_EXECUTION_STATUS, 4, ct.byref(status), None)
        require(status.value < 0, f"the {name} dependant has status {status.value}")
    step("finishing the queue")
    with contextlib.suppress(ClError):
        cl.call("Finish", cl.queue)
    require(cl.read(buffer, len(INPUT), cl.new_queue()) == INPUT, "a dependant ran")


@scenario(seconds=120)
def many_launches() -> str:
    """100,000 launches are all carried out, with flat memory use."""
    cl = Cl()
    buffer = cl.buffer(INPUT)
    kernel = cl.kernel(cl.build(adder(1)), buffer)

    def cycle(n: int) -> None:
        cl.call("ReleaseEvent", cl.launch(kernel, len(INPUT)))
        if n % 500 == 499:
            cl.call("Finish", cl.queue)

    remark = flat_memory(cycle, 100_000)
    require(cl.read(buffer, len(INPUT)) == added(100_000), "launches were lost")
    return remark


@scenario(seconds=400)
def many_builds() -> str:
    """1,000 different programs are built and released (every tenth is run), with flat memory."""
    cl = Cl()

    def cycle(n: int) -> None:
        program = cl.build(adder(n))
        if n % 10 == 0:
            require(cl.run(program, INPUT) == added(n), f"wrong result from program {n}")
        cl.call("ReleaseProgram", program)

    return flat_memory(cycle, 1_000)
