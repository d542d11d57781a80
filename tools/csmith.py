#!/usr/bin/env python3
"""Check Cruller's C semantics against gcc with random programs from Csmith.

Each program is run as C under gcc, and then as a kernel of one work-item, and both must
give the same checksum. Programs that fail stay in the output folder as files for
`cruller test`. CRULLER_TIER and CRULLER_WIDTH apply as usual.

Needs gcc, and Debian's csmith and libcsmith-dev.
Exit status: 0 if every program agreed, 1 if not, 2 for bad usage.
"""

from __future__ import annotations

import argparse
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import takewhile
from pathlib import Path

# OpenCL C has no bit-fields. Csmith takes six times as long without the limits.
CSMITH_OPTIONS = [
    *("--no-argc", "--no-bitfields", "--concise"),
    *("--max-funcs", "5", "--max-block-depth", "3", "--max-array-len-per-dim", "5"),
]
KERNEL_SECONDS = 120

C_PRELUDE = """
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/time.h>
"""

OPENCL_PRELUDE = """
typedef char int8_t; typedef uchar uint8_t; typedef short int16_t; typedef ushort uint16_t;
typedef int int32_t; typedef uint uint32_t; typedef long int64_t; typedef ulong uint64_t;
""" + "".join(
    f"#define INT{bits}_MIN {name}_MIN\n#define INT{bits}_MAX {name}_MAX\n"
    f"#define UINT{bits}_MAX U{name}_MAX\n"
    for bits, name in ((8, "CHAR"), (16, "SHRT"), (32, "INT"), (64, "LONG"))
)

# What stands in for csmith.h in both languages.
RUNTIME = """
#define STATIC static inline
#define UNDEFINED(value) (value)
#define LOG_INDEX
#define LOG_EXEC
#define FUNC_NAME(name) safe_##name
#define fabsf(x) 0
#define ldexpf(x, n) 0
#include "safe_math.h"
static uint64_t checksum = 0;
#define transparent_crc(value, name, verbose) (checksum = checksum * 1099511628211ul + (value))
#define platform_main_begin()
#define platform_main_end(value, verbose)
#define crc32_gentab()
#define main run_program
"""

# Some of Csmith's programs never end, so each gets 50 ms of processor time.
C_ENTRY = """
#undef main
int main(void) {
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 50000}, 0);
    run_program();
    printf("%lu", checksum);
}
"""

OPENCL_ENTRY = """
kernel void k(global ulong *result) { run_program(); *result = checksum; }
"""

DESCRIPTION = """/*!
[config]
name: Csmith program {seed}
kernel_name: k
build_options: -cl-std=CL3.0 -w -I {include}

[test]
arg_out: 0 buffer ulong[1] {checksum}
!*/
"""


def output_of(*command: str | Path, cwd: Path) -> str:
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True).stdout


def try_seed(seed: int, args: argparse.Namespace, scratch: Path) -> str:
    """Return the verdict on one program."""
    program = output_of("csmith", "--seed", str(seed), *CSMITH_OPTIONS, cwd=scratch)
    # `long long` is wider in OpenCL C than under gcc, and `long` is the same in both.
    program = re.sub(r"(?<=[0-9A-FU])LL\b(?<!NULL)", "L", program)
    program = program.replace('#include "csmith.h"', RUNTIME)
    (scratch / "native.c").write_text(C_PRELUDE + program + C_ENTRY)
    output_of("gcc", "-w", "-fsigned-char", "-I", args.include, "native.c", cwd=scratch)
    try:
        checksum = output_of("./a.out", cwd=scratch)
    except subprocess.CalledProcessError as error:
        if error.returncode != -signal.SIGVTALRM:
            raise
        return "too slow under gcc"

    test = args.out / f"csmith-{seed}.cl"
    description = DESCRIPTION.format(seed=seed, include=args.include, checksum=checksum)
    test.write_text(description + OPENCL_PRELUDE + program + OPENCL_ENTRY)
    command = [args.cruller, "test", "--timeout", str(KERNEL_SECONDS), test]
    if subprocess.run(command, capture_output=True, check=False).returncode != 0:
        print(f"seed {seed} fails: {test}", flush=True)
        return "failed"
    test.unlink()
    return "agreed"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cruller", type=Path, help="the cruller command")
    parser.add_argument("--from", dest="first", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="the number of programs")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after this long")
    parser.add_argument("--out", type=Path, default=Path("target/csmith"), help="for failures")
    parser.add_argument(
        "--include", type=Path, default=Path("/usr/include/csmith"), help="Csmith's headers"
    )
    args = parser.parse_args()
    if not (args.include / "safe_math.h").is_file():
        parser.error(f"Csmith's headers are not in {args.include}")
    args.out.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory(prefix="csmith-") as scratch:
        deadline = time.monotonic() + args.seconds
        all_seeds = range(args.first, args.first + args.count)
        seeds = takewhile(lambda _: time.monotonic() < deadline, all_seeds)
        verdicts = Counter(try_seed(seed, args, Path(scratch)) for seed in seeds)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
    print(f"{verdicts.total()} programs from seed {args.first}: {counts}")
    return 1 if verdicts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
