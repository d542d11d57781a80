#!/usr/bin/env python3
"""Run already built suites of the Khronos conformance tests against one OpenCL ICD.

Each test runs in its own process, in every mode that a submission needs, but for the
exhaustive suites. The output names the tests that did not pass, and ends with a table
in Markdown. With the same --logs, library and tier, a later run leaves out what has passed.

Exit status: 0 if every test passed or was skipped, 1 if not, 2 for bad usage.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

VERDICTS = ("passed", "failed", "skipped", "timed out")

# By a suite's folder: the options of each of its runs, unless it has one run with none.
FULL_MODES = {
    "allocations": ["single 5", "multiple 5"],
    "conversions": ["-w"],
    "images/clCopyImage": ["", "small_images", "max_images"],
    "images/clFillImage": ["", "use_pitches", "max_images"],
    "images/clReadWriteImage": ["", "use_pitches", "max_images"],
    "images/kernel_read_write": ["", "use_pitches", "max_images"],
    "images/samplerlessReads": ["", "use_pitches", "max_images"],
    "math_brute_force": ["-w -[1024]"],
}

# With --quick, every suite gets -w. These are the further options that shorten one.
QUICK_MODES = {
    "allocations": ["5%"],
    "c11_atomics": ["-internalIterations", "100"],
    "images/clCopyImage": ["small_images"],
    "images/clFillImage": ["small_images"],
    "images/clGetInfo": ["small_images"],
    "images/clReadWriteImage": ["small_images"],
    "images/kernel_read_write": ["no_offsets"],
    "math_brute_force": ["-[1024]"],
    "thread_dimensions": ["-n", "1024", "-b", "16777216"],
}


def conversions() -> list[str]:
    """That suite lists one test, but takes these names, and passes if it is given any other."""
    integers = [sign + name for name in ("char", "short", "int", "long") for sign in ("u", "")]
    floats = ["half", "float", "double"]
    results = [*integers, *(f"{name}_sat" for name in integers), *floats]
    roundings = ["", "_rte", "_rtp", "_rtn", "_rtz"]
    return [f"{to}{how}_{of}" for to in results for how in roundings for of in integers + floats]


@dataclass(frozen=True)
class Runner:
    environment: dict[str, str]
    logs: Path
    seconds: int
    subject: str
    """Tells the library and its tier from any other."""

    def tests(self, program: Path) -> list[str]:
        if program.name == "test_conversions":
            return conversions()
        listing = subprocess.run(
            [program, "--list"], env=self.environment, capture_output=True, text=True, check=False
        )
        return re.findall(r"^\t(\w+)$", listing.stdout, re.MULTILINE)

    def run(self, suite: str, program: Path, test: str, mode: str) -> str:
        name = re.sub(r"\W+", "-", f"{suite} {test} {mode} {self.subject}")
        log, record = self.logs / f"{name}.log", self.logs / f"{name}.verdict"
        if record.exists() and (earlier := record.read_text()) in ("passed", "skipped"):
            return earlier
        command = [str(program), test, *mode.split()]
        with log.open("wb") as output:
            try:
                status = subprocess.run(
                    command,
                    cwd=program.parent,
                    env=self.environment,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    timeout=self.seconds,
                    check=False,
                ).returncode
            except subprocess.TimeoutExpired:
                status = None
        text = log.read_bytes()
        if status == 0 and b"Unable to parse" not in text:
            reported = suite if suite == "conversions" else test
            verdict = "passed" if f"{reported} passed".encode() in text else "skipped"
            record.write_text(verdict)
            return verdict
        verdict = "timed out" if status is None else "failed"
        print(f"{verdict}: {suite} {test} ({log})", flush=True)
        return verdict


def only_platform(icd: Path, vendors: Path) -> dict[str, str]:
    """An environment in which any loader finds this library and no other.

    Khronos's loader takes only a folder, and would quietly test what is installed instead.
    """
    vendors.mkdir(exist_ok=True)
    (vendors / "tested.icd").write_text(f"{icd.absolute()}\n")
    kept = {name: value for name, value in os.environ.items() if name != "OCL_ICD_FILENAMES"}
    return {**kept, "OCL_ICD_VENDORS": f"{vendors.absolute()}/", "CRULLER_CACHE": "off"}


def modes(suite: str, quick: bool) -> list[str]:
    return [" ".join(["-w", *QUICK_MODES.get(suite, [])])] if quick else FULL_MODES.get(suite, [""])


def find_suites(build: Path) -> dict[str, Path]:
    programs = (path for path in build.rglob("test_*") if path.is_file() and not path.suffix)
    return {str(path.parent.relative_to(build)): path for path in sorted(programs)}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("icd", type=Path, metavar="ICD_PATH", help="the ICD shared library to test")
    add("build", type=Path, metavar="FOLDER", help="the built test_conformance folder")
    add("suites", nargs="*", metavar="SUITE", help="folders of suites (default all)")
    add("--quick", action="store_true", help="use reduced modes, which test far less")
    add("--match", default="", metavar="REGEX", help="only tests whose name contains a match")
    add("--jobs", type=int, default=1, metavar="N", help="tests run at once (default 1)")
    add("--timeout", type=int, default=3600, metavar="S", help="per test (default 3600)")
    add("--logs", type=Path, metavar="FOLDER", help="where each test's output goes")
    args = parser.parse_intermixed_args()

    found = find_suites(args.build.absolute())
    if not found or not found.keys() >= set(args.suites):
        parser.error(f"the suites in {args.build} are: {' '.join(found) or 'none'}")
    logs = args.logs or Path(tempfile.mkdtemp(prefix="cts-"))
    logs.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(args.icd.read_bytes()).hexdigest()[:8]
    subject = f"{digest} {os.environ.get('CRULLER_TIER', 'auto')}"
    environment = only_platform(args.icd, logs / f"vendors-{digest}")
    runner = Runner(environment, logs.absolute(), args.timeout, subject)

    results: dict[tuple[str, str], Counter[str]] = {}
    with ThreadPoolExecutor(args.jobs) as pool:
        for suite in args.suites or found:
            tests = [test for test in runner.tests(found[suite]) if re.search(args.match, test)]
            for mode in modes(suite, args.quick):
                jobs = [pool.submit(runner.run, suite, found[suite], test, mode) for test in tests]
                results[suite, mode] = Counter(job.result() for job in jobs)
                print(f"{suite} {mode}: {dict(results[suite, mode])}", flush=True)

    print(f"\n| Suite | Mode | {' | '.join(verdict.capitalize() for verdict in VERDICTS)} |")
    print("| --- " * (2 + len(VERDICTS)) + "|")
    for (suite, mode), counts in results.items():
        print(f"| {suite} | {mode or 'full'} | {' | '.join(str(counts[v]) for v in VERDICTS)} |")
    total = sum(results.values(), Counter[str]())
    return 0 if total["passed"] and not total["failed"] + total["timed out"] else 1


if __name__ == "__main__":
    sys.exit(main())
