#!/usr/bin/env python3
"""Checks Cruller against DPC++ and dpnp, which are too large for CI. See `docs/sycl.md`."""

import argparse
import os
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
MODES = {"default": ("run", "auto"), "optimised": ("run", "opt"), "checked": ("check", "auto")}
MAGIC = struct.pack("<I", 0x07230203)
OP_CAPABILITY, OP_FUNCTION, OP_FUNCTION_END = 17, 54, 56


def run(cruller: Path, prefix: Path, mode: str, *program: str | Path) -> tuple[int, str]:
    command, tier = MODES[mode]
    settings = {
        "LD_LIBRARY_PATH": str(prefix / "lib"),
        "CRULLER_TIER": tier,
        "CRULLER_CACHE": "off",
    }
    done = subprocess.run(
        [cruller, command, "--", *program],
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


def judge(name: str, outcome: tuple[int, str], status: int = 0, fragment: str = "") -> bool:
    passed = outcome[0] == status and fragment in outcome[1]
    print(
        f"pass {name}" if passed else f"FAIL {name}, with status {outcome[0]}:\n{outcome[1]}",
        flush=True,
    )
    return passed


def check_dpcpp(cruller: Path, prefix: Path, folder: Path) -> Iterator[bool]:
    source = HERE / "features.cpp"
    lines = source.read_text().splitlines()
    overrun = 1 + next(at for at, line in enumerate(lines) if line.endswith("// The overrun."))
    for level in ["-O0", "-O2"]:
        program = folder / f"features{level}"
        options = [
            "-fsycl",
            "-g",
            level,
            "-Xclang",
            "-fsycl-allow-func-ptr",
            "--gcc-toolchain=/usr",
        ]
        subprocess.run([prefix / "bin/icpx", *options, source, "-o", program], check=True)
        for mode in MODES:
            yield judge(
                f"features {level}, {mode}", run(cruller, prefix, mode, program), 0, "printed 2\n"
            )
        outcome = run(cruller, prefix, "checked", program, "overrun")
        yield judge(f"overrun {level}", outcome, 1, f"features.cpp:{overrun}:")
        outcome = run(cruller, prefix, "default", program, "assert")
        yield judge(f"assert {level}", outcome, 1, "global id: [77,0,0]")


def modules_in(library: bytes) -> Iterator[bytes]:
    """Each module runs from its header to the end of its last function."""
    start = library.find(MAGIC)
    while start >= 0:
        at, end = start + 20, 0
        has_header = library[at : at + 4] == struct.pack("<HH", OP_CAPABILITY, 2)
        while has_header and at + 4 <= len(library):
            opcode, words = struct.unpack_from("<HH", library, at)
            if words == 0 or (at == end and opcode != OP_FUNCTION):
                break
            at += 4 * words
            end = at if opcode == OP_FUNCTION_END else end
        if end:
            yield library[start:end]
        start = library.find(MAGIC, max(end, start + 4))


def check_dpnp(cruller: Path, prefix: Path, folder: Path) -> Iterator[bool]:
    for mode in MODES:
        yield judge(
            f"dpnp, {mode}", run(cruller, prefix, mode, prefix / "bin/python", HERE / "arrays.py")
        )

    def build(numbered: tuple[int, bytes]) -> str:
        path = folder / f"{numbered[0]}.spv"
        path.write_bytes(numbered[1])
        done = subprocess.run([cruller, "build", path], capture_output=True, text=True)
        path.unlink()
        return f"{done.stderr.strip()}\n" if done.returncode else ""

    libraries = sorted(prefix.glob("lib/python*/site-packages/dp*/**/*.so"))
    modules = [module for library in libraries for module in modules_in(library.read_bytes())]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        errors = set(pool.map(build, enumerate(modules))) - {""}
    yield judge(
        f"the {len(modules)} modules of dpnp", (int(bool(errors) or not modules), "".join(errors))
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cruller", type=Path, help="the command, with its library beside it")
    parser.add_argument("--dpcpp", type=Path, required=True, help="the prefix that has bin/icpx")
    parser.add_argument(
        "--dpnp", type=Path, required=True, help="a virtual environment that has dpnp"
    )
    arguments = parser.parse_args()
    cruller = arguments.cruller.resolve()
    with tempfile.TemporaryDirectory() as folder:
        results = [
            *check_dpcpp(cruller, arguments.dpcpp, Path(folder)),
            *check_dpnp(cruller, arguments.dpnp, Path(folder)),
        ]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
