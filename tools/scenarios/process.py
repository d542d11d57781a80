"""The host process and its surroundings."""

from __future__ import annotations

import contextlib
import ctypes as ct
import locale
import os
import platform
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .opencl import (
    DEVICE_SINGLE_FP_CONFIG,
    FP_DENORM,
    Cl,
    ClError,
)
from .support import (
    INPUT,
    require,
    scenario,
    source,
    step,
    still_works,
)


@scenario(seconds=30)
def exit_in_flight() -> None:
    """The process exits promptly and cleanly with minutes of work still queued."""
    cl = Cl()
    body = "uint x = p[i]; for (uint n = 0; n < 20000000; n++) x = x * x + n; p[i] = x;"
    kernel = cl.kernel(cl.build(source(body)), cl.buffer(INPUT))
    for _ in range(5_000):
        cl.launch(kernel, len(INPUT))
    cl.call("Flush", cl.queue)
    time.sleep(0.05)


@scenario(seconds=120)
def exit_from_another_thread() -> None:
    """A thread that never touched OpenCL may exit at any moment of the first compilation."""
    body = "float x = p[i]; for (int n = 0; n < 5000; n++) x = tan(x) + pow(x, n); p[i] = x;"

    def work() -> None:
        cl = Cl()
        cl.launch(cl.kernel(cl.build(source(body)), cl.buffer(INPUT)), len(INPUT))
        cl.call("Flush", cl.queue)

    for delay in range(0, 100, 4):
        if (pid := os.fork()) == 0:
            code = 1
            try:
                with ThreadPoolExecutor() as other:
                    other.submit(work).result()
                time.sleep(delay / 1000)
                code = 0
            finally:
                ct.CDLL(None).exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        require(code == 0, f"an exit after {delay} ms ended with status {code}")


@scenario()
def fork_after_use() -> str:
    """In a forked child, OpenCL works or returns an error; the parent is unaffected."""
    cl = Cl()
    still_works(cl)
    refused = 3
    if (pid := os.fork()) == 0:
        code = 1
        try:
            step("using a new context in the forked child")
            still_works(Cl(), 8)
            code = 0
        except ClError:
            code = refused
        finally:
            ct.CDLL(None).exit(code)  # runs the library's exit handlers too
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    require(code in (0, refused), f"the child ended with status {code}")
    step("using the parent afterwards")
    still_works(cl, 9)
    return "the child works" if code == 0 else "the child gets an error"


@scenario()
def missing_home() -> None:
    """Kernels run when the home and cache directories cannot exist."""
    Path("file").touch()
    nowhere = str(Path("file", "home").absolute())
    os.environ.update(HOME=nowhere, XDG_CACHE_HOME=nowhere)
    still_works(Cl())


@scenario()
def read_only_home() -> None:
    """Kernels run when the home and cache directories are read-only."""
    home = Path("locked").absolute()
    home.mkdir(mode=0o555)
    if os.geteuid() == 0:  # give up root's capabilities, so that permissions apply
        header, nothing = (ct.c_uint32 * 2)(0x20080522, 0), (ct.c_uint32 * 6)()
        ct.CDLL(None).capset(header, nothing)
    with contextlib.suppress(PermissionError):
        (home / "probe").touch()
        raise RuntimeError("could not make a read-only directory")
    os.environ.update(HOME=str(home), XDG_CACHE_HOME=str(home / "cache"))
    still_works(Cl())


@scenario()
def comma_decimal_locale() -> None:
    """A host locale with a decimal comma affects neither literals nor printf, and is kept."""
    name = "de_DE.UTF-8"
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", Path.cwd() / name], check=True)
    os.environ.update(LOCPATH=str(Path.cwd()), LC_ALL=name)
    locale.setlocale(locale.LC_ALL, name)
    body = 'p[0] = 1.5f * 100; p[1] = SCALE * 100; printf("<%.2f>\\n", p[2] * 0.25f);'
    with open("printed.txt", "wb") as printed:
        os.dup2(printed.fileno(), sys.stdout.fileno())
    cl = Cl()
    result = cl.run(cl.build(source(body), options="-DSCALE=2.25f"), [0, 0, 5], items=1)
    cl.call("Finish", cl.queue)
    ct.CDLL(None).fflush(None)
    require(result == [150, 225, 5], f"literals were misread: {result}")
    require(locale.localeconv()["decimal_point"] == ",", "the host's locale was changed")
    text = Path("printed.txt").read_text().strip()
    require("<1.25>" in text, f"printf wrote {text!r}")


@scenario()
def floating_point_mode() -> None:
    """The host's flush-to-zero and rounding mode neither reach kernels nor get changed."""
    # Per machine: the control word's offset in fenv_t, its mode bits, and the bits
    # for flush-to-zero with rounding upwards.
    offset, mask, odd_mode = {
        "x86_64": (28, 0xFFC0, 0xC040),
        "aarch64": (0, 0x01C00000, 0x01400000),
    }[platform.machine()]
    libm, environment = ct.CDLL("libm.so.6"), ct.create_string_buffer(64)

    def mode() -> int:
        libm.fegetenv(environment)
        return int(struct.unpack_from("I", environment, offset)[0]) & mask

    def set_mode(bits: int) -> None:
        struct.pack_into("I", environment, offset, bits)
        libm.fesetenv(environment)

    normal = mode()
    set_mode(normal | odd_mode)  # before start-up, so that new threads inherit it
    cl = Cl()
    body = """p[0] = as_uint(as_float(p[0]) + as_float(p[1]));
        p[1] = as_uint(0.7f);
        p[2] = as_uint(as_float(p[2]) * 0.5f);
        p[3] = as_uint(as_float(p[3]) * 4.0f);"""
    words = [0x3F800000, 0x30800000, 0x00800000, 0x00400000]  # 1, 2^-30, 2^-126, 2^-127
    result = cl.run(cl.build(source(body)), words, items=1)
    require(mode() == normal | odd_mode, "the host's mode was reset")
    require(result[:2] == [0x3F800000, 0x3F333333], "the host's rounding mode reached the kernel")
    if cl.device_info(DEVICE_SINGLE_FP_CONFIG) & FP_DENORM:
        require(result[2:] == [0x00400000, 0x01000000], "the host's flush mode reached the kernel")
    set_mode(normal)
    cl.run(cl.build(source(body), options="-cl-denorms-are-zero"), words, items=1)
    require(mode() == normal, "a kernel's flush mode reached the host")
