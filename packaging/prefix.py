"""The files that every package has, laid out as under /usr."""

import functools
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import toolchain
from toolchain import BUNDLED_LLVM, ROOT, Architecture, output

SUMMARY = "A fast OpenCL implementation, and a command that tests and checks kernels"
DOCUMENTS = "share/doc/cruller"
COMPLETIONS = {
    "bash": "share/bash-completion/completions/cruller",
    "fish": "share/fish/vendor_completions.d/cruller.fish",
    "zsh": "share/zsh/site-functions/_cruller",
}


@functools.cache
def crates() -> Any:
    return json.loads(output("cargo", "metadata", "--locked", "--format-version=1"))["packages"]


def field(key: str) -> str:
    """From the command's manifest."""
    return str(next(crate[key] for crate in crates() if crate["name"] == "cruller"))


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@dataclass(frozen=True)
class Prefix:
    """Its parent is a temporary folder, in which a package may be put together."""

    path: Path
    architecture: Architecture

    def needed_glibc(self) -> tuple[int, int]:
        files = [self.path / "bin/cruller", *self.path.glob("lib/*")]
        found = re.findall(r"GLIBC_(\d+)\.(\d+)", output("readelf", "--version-info", *files))
        least = toolchain.GLIBC.split(".")
        return max((int(major), int(minor)) for major, minor in [least, *found])


def notices(architecture: Architecture, *, with_llvm: bool) -> str:
    """The licences of all that is linked in. Each text stands once, under its crates."""
    options = ["--package=cruller", "--edges=normal,no-proc-macro", "--prefix=none"]
    tree = output("cargo", "tree", "--locked", f"--target={architecture.triple}", *options)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    holders: dict[str, list[str]] = {}
    for crate in crates():
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            files = sorted(Path(crate["manifest_path"]).parent.glob("[LC][IO][CP][EY]*"))
            texts = [file.read_text() for file in files if file.is_file()]
            named = f"Licensed under {crate['license']}, by {', '.join(crate['authors'])}."
            for text in texts or [named]:
                holders.setdefault(text.strip(), []).append(f"{crate['name']} {crate['version']}")
    holders["Licensed under MIT OR Apache-2.0, by The Rust Project Developers."] = ["Rust's std"]
    if with_llvm:
        llvm = architecture.llvm_files() / f"usr/share/doc/llvm-{toolchain.LLVM}-dev/copyright"
        gcc = architecture.folder / "gcc"
        exception = next(gcc.glob("share/licenses/*/RUNTIME.LIBRARY.EXCEPTION"))
        holders[llvm.read_text()] = [f"LLVM {toolchain.LLVM}, as Debian builds it"]
        holders[exception.read_text()] = ["libstdc++, under the GPL 3 with this exception"]
    return "\n".join(f"==== {', '.join(names)}\n\n{text}\n" for text, names in holders.items())


@contextmanager
def staged(architecture: Architecture, built: Path, command: Path) -> Iterator[Prefix]:
    """A prefix with the binaries in `built`. `command` is one that runs on this machine."""
    os.umask(0o022)  # Every user must be able to read what is installed.
    with_llvm = (built / BUNDLED_LLVM).exists()
    strip = architecture.tool("strip") if with_llvm else "strip"
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder) / "prefix"
        for name in ["bin/cruller", "lib/libcruller.so", *[f"lib/{BUNDLED_LLVM}"] * with_llvm]:
            file = prefix / name
            file.parent.mkdir(parents=True, exist_ok=True)
            output(strip, "--remove-section=.comment", "-o", file, built / file.name)
            file.chmod(0o644 if file.suffix else 0o755)
        write(prefix / "share/man/man1/cruller.1", output(command, "manual"))
        for shell, place in COMPLETIONS.items():
            write(prefix / place, output(command, "completions", shell))
        shutil.copytree(ROOT / "docs", prefix / DOCUMENTS / "docs")
        for file in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("LICENSE*")]:
            shutil.copy(file, prefix / DOCUMENTS)
        write(prefix / DOCUMENTS / "NOTICES", notices(architecture, with_llvm=with_llvm))
        yield Prefix(prefix, architecture)
