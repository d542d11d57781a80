"""Builds Cruller and its LLVM for any Linux with glibc 2.28, on either architecture.

It needs Debian, micromamba and rustup. What it fetches stays under target/toolchains.
"""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
GLIBC = "2.28"
LLVM = "22"
BUNDLED_LLVM = "libcruller-llvm.so"


def output(*command: str | Path, folder: Path = ROOT, env: Mapping[str, str] | None = None) -> str:
    variables = {**os.environ, **(env or {})}
    return subprocess.check_output(command, cwd=folder, env=variables, text=True)


@dataclass(frozen=True)
class Architecture:
    """One, by the names that each tool has for it."""

    name: str
    debian: str
    conda: str
    llvm_targets: tuple[str, ...]

    @property
    def triple(self) -> str:
        return f"{self.name}-unknown-linux-gnu"

    @property
    def folder(self) -> Path:
        return TARGET / "toolchains" / self.name

    def tool(self, name: str) -> Path:
        """A program of GCC or binutils that makes code for it."""
        prefix = self.folder / "gcc"
        if not prefix.exists():
            packages = [f"gxx_impl_{self.conda}=14", f"sysroot_{self.conda}={GLIBC}"]
            output("micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", *packages)
        # These would write the toolchain's own folder into what it links.
        for specs in prefix.glob("lib/gcc/*/*/specs"):
            specs.unlink()
        return prefix / "bin" / f"{self.name}-conda-linux-gnu-{name}"

    def unpack(self, name: str, packages: Sequence[str], *, dependencies: bool = False) -> Path:
        """A folder with the files of Debian's packages for it. Nothing is installed."""
        root, state = self.folder / name, self.folder / "apt"
        if root.exists():
            return root
        shutil.rmtree(state, ignore_errors=True)
        for folder in ["lists", "archives"]:
            (state / folder / "partial").mkdir(parents=True)
        settings = {
            "Dir::State::Lists": state / "lists",
            "Dir::State::status": os.devnull,
            "Dir::Cache": state,
            "Dir::Cache::Archives": state / "archives",
            "APT::Architecture": self.debian,
            "APT::Architectures": self.debian,
            "APT::Sandbox::User": "root",
            "Debug::NoLocking": "true",
        }
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        output(*apt, "update")
        whole = ["install", "--download-only", "--no-install-recommends"]
        output(
            *apt, *(whole if dependencies else ["download"]), *packages, folder=state / "archives"
        )
        for package in state.glob("archives/*.deb"):
            output("dpkg-deb", "--extract", package, state / "files")
        (state / "files").rename(root)
        shutil.rmtree(state)
        return root

    def llvm_files(self) -> Path:
        return self.unpack("llvm", [f"llvm-{LLVM}-dev"])


ARCHITECTURES = {
    "x86_64": Architecture("x86_64", "amd64", "linux-64", ("X86", "AArch64", "NVPTX")),
    "aarch64": Architecture("aarch64", "arm64", "linux-aarch64", ("AArch64", "NVPTX")),
}


def host() -> Architecture:
    return ARCHITECTURES[platform.machine()]


def rust_sysroot() -> Path:
    return Path(output("rustc", "--print", "sysroot").strip())


def build(architecture: Architecture) -> Path:
    """Builds the workspace and links LLVM, and gives the folder that has the results."""
    if not (rust_sysroot() / "lib/rustlib" / architecture.triple).exists():
        output("rustup", "target", "add", architecture.triple)
    cargo_home = os.environ.get("CARGO_HOME", Path.home() / ".cargo")
    # The last that matches counts.
    places = {rust_sysroot(): "rust", cargo_home: "cargo", ROOT: "cruller", TARGET: "target"}
    flags = [f"--remap-path-prefix={path}={name}" for path, name in places.items()]
    env = {
        "CARGO_ENCODED_RUSTFLAGS": "\x1f".join([*flags, f"-Clinker={architecture.tool('gcc')}"]),
        "CRULLER_TOOLCHAIN_LIBRARIES": "",
    }
    output("cargo", "build", "--release", "--locked", "--target", architecture.triple, env=env)
    built = TARGET / architecture.triple / "release"
    link_llvm(architecture, built / BUNDLED_LLVM)
    return built


def link_llvm(architecture: Architecture, library: Path) -> None:
    """Links the part of LLVM that Cruller calls into a library that keeps to itself."""
    api, glue = ROOT / "crates/llvm/src/library/api.rs", ROOT / "packaging/llvm.c"
    newest_input = max(path.stat().st_mtime for path in [api, glue, Path(__file__)])
    if library.exists() and library.stat().st_mtime > newest_input:
        return
    parts = ["TargetInfo", "Target", "TargetMC", "AsmPrinter"]
    exports = [
        *re.findall(r"^ +(LLVM\w+)\(", api.read_text(), re.MULTILINE),
        *(
            f"LLVMInitialize{target}{part}"
            for target in architecture.llvm_targets
            for part in parts
        ),
        "LLVMGetVersion",
        "cruller_on_failure",
    ]
    script = architecture.folder / "exports"
    archives = sorted(architecture.llvm_files().glob(f"usr/lib/llvm-{LLVM}/lib/libLLVM*.a"))
    script.write_text(f"{{ global: {'; '.join(exports)}; local: *; }};\n")
    # Cruller has LLVM compress nothing, so the library needs neither zlib nor Zstandard.
    compressors = output(
        "nm",
        "--undefined-only",
        "--just-symbols",
        "--quiet",
        archives[0].with_name("libLLVMSupport.a"),
    )
    unused = set(
        re.findall(
            r"^(?:ZSTD_\w+|compress2|compressBound|uncompress|crc32)$", compressors, re.MULTILINE
        )
    )
    options = [
        f"--version-script={script}",
        f"--script={ROOT / 'packaging/llvm.ld'}",
        "--no-eh-frame-hdr",
        "--gc-sections",
        "--icf=all",
        "--no-undefined",
        "--strip-all",
        f"-soname={BUNDLED_LLVM}",
        *(f"--undefined={name}" for name in exports),
        *(f"--wrap={name}" for name in ["abort", "exit", "__cxa_throw", "__cxa_atexit"]),
        *(f"--defsym={name}=__wrap_abort" for name in sorted(unused)),
    ]
    lld = rust_sysroot() / "lib/rustlib" / host().triple / "bin/gcc-ld"
    flags = ["-shared", "-fPIC", "-O2", "-static-libstdc++", "-fuse-ld=lld", f"-B{lld}"]
    inputs = ["-xc", str(glue), "-xnone", *map(str, archives), "-lpthread", "-ldl"]
    linker = [f"-Wl,{option}" for option in options]
    output(architecture.tool("g++"), *flags, "-o", library, *inputs, *linker)
