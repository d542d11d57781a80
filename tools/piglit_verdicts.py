#!/usr/bin/env python3
"""Compare the verdicts of `cruller test --piglit-compat` with those of Piglit's own runner.

Both run on the same library, over the given files or every kernel test file of Debian's Piglit.
Exit status: 0 if they agree on each file and each subtest, 1 if not.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import piglit

# A file's verdict, and the name and verdict of each subtest.
Verdicts = tuple[str, list[tuple[str, str]]]


def kernel_files(root: Path) -> list[Path]:
    found = [*root.glob("*tests/cl/**/*.cl"), *root.glob("*tests/cl/**/*.program_test")]
    return sorted(found)


def piglit_verdicts(file: Path, root: Path, env: Mapping[str, str]) -> Verdicts:
    command = [root / "bin/cl-program-tester", file]
    done = subprocess.run(command, cwd=root, env=env, capture_output=True)
    output = done.stdout.decode(errors="replace")
    results = piglit.RESULT_LINE.findall(output)
    return results[-1] if results else "crash", piglit.SUBTEST_LINE.findall(output)


def cruller_verdicts(
    command: Path, icd: Path, files: list[Path], root: Path, env: Mapping[str, str]
) -> list[Verdicts]:
    options: list[str | Path] = ["--piglit-compat", "--format=json", "--icd", icd]
    done = subprocess.run(
        [command, "test", *options, *files], cwd=root, env=env, stdout=subprocess.PIPE
    )
    return [
        (
            "warn" if file["verdict"] == "malformed" else file["verdict"],
            [(test["name"], test["verdict"]) for test in file["tests"]],
        )
        for file in json.loads(done.stdout)["files"]
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the cruller command")
    parser.add_argument("icd", type=Path, help="the library that both run on")
    parser.add_argument("files", type=Path, nargs="*")
    args = parser.parse_args()
    root, icd = piglit.find_piglit(), args.icd.resolve()
    files = [file.resolve() for file in args.files] or kernel_files(root)
    env = piglit.child_environment(icd, root)
    our_verdicts = cruller_verdicts(args.command.resolve(), icd, files, root, env)
    differences = subtests = 0
    for file, ours in zip(files, our_verdicts, strict=True):
        theirs = piglit_verdicts(file, root, env)
        subtests += len(theirs[1])
        if ours != theirs:
            differences += 1
            print(f"{file}: Piglit says {theirs[0]}, Cruller {ours[0]}", flush=True)
            for name, verdict in sorted(set(theirs[1]) - set(ours[1])):
                print(f"    only Piglit: {verdict} {name}", flush=True)
    print(f"{len(files)} files, {subtests} subtests: {differences} files differ")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
