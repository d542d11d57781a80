"""Building blocks for scenarios."""

from __future__ import annotations

import os
import resource
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .opencl import (
    BUILD_PROGRAM_FAILURE,
    Cl,
    ClError,
)

MIB = 1 << 20
ALLOWED_GROWTH = 16 * MIB  # what still counts as flat memory use
STATUS_FILE = "status.txt"
INPUT = list(range(64))


class Wrong(Exception):
    """The implementation did something the scenario does not accept."""


@dataclass(frozen=True)
class Scenario:
    body: Callable[[], str | None]  # returns a remark, or raises
    seconds: int


def scenario(seconds: int = 60) -> Callable[[Callable[[], str | None]], Scenario]:
    return lambda body: Scenario(body, seconds)


def step(text: str) -> None:
    """Record progress, so that a crash or a hang can be placed."""
    Path(STATUS_FILE).write_text(f"step {text}")


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise Wrong(complaint)


def source(body: str, prelude: str = "") -> str:
    head = "kernel void k(global uint *p) {\nsize_t i = get_global_id(0);"
    return f"{prelude}\n{head}\n{body}\n}}\n"


def adder(amount: int) -> str:
    return source(f"p[i] += {amount}u;")


def added(amount: int) -> list[int]:
    return [x + amount for x in INPUT]


def still_works(cl: Cl, amount: int = 7, queue: int = 0) -> None:
    result = cl.run(cl.build(adder(amount)), INPUT, queue=queue)
    require(result == added(amount), "a plain kernel gave a wrong result")


def refused_or_right(cl: Cl, text: str, expected: list[int] | None, options: str = "") -> str:
    """Accept an error (with a log, if from the build) or the result `expected`."""
    try:
        step("building")
        program = cl.build(text, options=options)
        step("running")
        count = len(expected or INPUT)
        require(cl.run(program, INPUT[:count]) == expected, "accepted, with a wrong result")
        outcome = "ran correctly"
    except ClError as error:
        if error.code == BUILD_PROGRAM_FAILURE:
            require(bool(error.log.strip()), "the build failed with an empty log")
        outcome = str(error)
    step("running a plain kernel afterwards")
    still_works(cl, queue=cl.new_queue())
    return outcome


def expect_errors(cl: Cl, mistakes: dict[str, tuple[Callable[[], object], set[int]]]) -> None:
    """Make each mistake; it must fail with one of its statuses and do no harm."""
    complaints = []
    for name, (mistake, codes) in mistakes.items():
        step(name)
        try:
            mistake()
            complaints.append(f"{name}: accepted")
        except ClError as error:
            if error.code not in codes:
                complaints.append(f"{name}: status {error.code}")
    require(not complaints, "; ".join(complaints))
    step("running a plain kernel afterwards")
    still_works(cl)


def resident_bytes(pid: int) -> int:
    pages = int(Path("/proc", str(pid), "statm").read_text().split()[1])
    return pages * resource.getpagesize()


def flat_memory(cycle: Callable[[int], None], count: int) -> str:
    """Repeat `cycle`; after the first fifth, resident memory must stop growing."""
    baseline = 0
    for n in range(count):
        if n == count // 5:
            baseline = resident_bytes(os.getpid())
        if n % (count // 20) == 0:
            step(f"cycle {n} of {count}")
        cycle(n)
    growth = resident_bytes(os.getpid()) - baseline
    remark = f"memory grew by {growth / MIB:.1f} MiB after warm-up"
    require(growth <= ALLOWED_GROWTH, remark)
    return remark
