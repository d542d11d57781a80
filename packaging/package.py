#!/usr/bin/env python3
"""Builds Cruller's wheel, Debian package and tarball: packaging/package.py [FOLDER]

It is also the build backend that `pip install` calls. It needs cargo, objdump, strip and, for the
Debian package, dpkg-deb.
"""

import argparse
import base64
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SUMMARY = "A fast OpenCL implementation, and a command that tests and checks kernels"
COMPLETIONS = {
    "bash": "share/bash-completion/completions/cruller",
    "fish": "share/fish/vendor_completions.d/cruller.fish",
    "zsh": "share/zsh/site-functions/_cruller",
}
LLVM_VERSIONS = range(23, 14, -1)


def output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def metadata() -> Any:
    return json.loads(output("cargo", "metadata", "--no-deps", "--format-version=1"))


def package_field(key: str) -> str:
    return str(next(p[key] for p in metadata()["packages"] if p["name"] == "cruller"))


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@contextmanager
def staged(built: Path | None = None) -> Iterator[Path]:
    """A temporary prefix with the files that every package has, from `built` or a new build."""
    if built is None:
        output("cargo", "build", "--release", "--locked", "-p", "cruller", "-p", "cruller-icd")
        built = Path(metadata()["target_directory"]) / "release"
    os.umask(0o022)  # Every user must be able to read what is installed.
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder) / "prefix"
        for name, place in [("cruller", "bin"), ("libcruller.so", "lib")]:
            (prefix / place).mkdir(parents=True)
            output("strip", "-o", prefix / place / name, built.resolve() / name)
        command = prefix / "bin/cruller"
        write(prefix / "share/man/man1/cruller.1", output(command, "manual"))
        for shell, place in COMPLETIONS.items():
            write(prefix / place, output(command, "completions", shell))
        documents = prefix / "share/doc/cruller"
        shutil.copytree(ROOT / "docs", documents / "docs")
        for file in [*ROOT.glob("README*"), *ROOT.glob("LICENSE*")]:
            shutil.copy(file, documents)
        yield prefix


def needed_glibc(prefix: Path) -> tuple[int, int]:
    headers = output("objdump", "-p", prefix / "bin/cruller", prefix / "lib/libcruller.so")
    return max((int(a), int(b)) for a, b in re.findall(r"GLIBC_(\d+)\.(\d+)", headers))


def tarball(prefix: Path, folder: Path) -> Path:
    name = f"cruller-{package_field('version')}-{platform.machine()}-linux"
    path = folder / f"{name}.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        archive.add(prefix, name)
    return path


def debian(prefix: Path, folder: Path) -> Path:
    version = package_field("version")
    architecture = output("dpkg", "--print-architecture").strip()
    tree = prefix.parent / "debian"
    shutil.copytree(prefix, tree / "usr")
    (tree / "usr/share/zsh/site-functions").rename(tree / "usr/share/zsh/vendor-completions")
    write(tree / "etc/OpenCL/vendors/cruller.icd", "/usr/lib/libcruller.so\n")
    major, minor = needed_glibc(prefix)
    llvm = " | ".join(f"libllvm{number}" for number in LLVM_VERSIONS)
    loader = "ocl-icd-libopencl1 | libopencl1"
    control = {
        "Package": "cruller",
        "Version": version,
        "Architecture": architecture,
        "Maintainer": "The Cruller maintainers",
        "Section": "libs",
        "Depends": f"libc6 (>= {major}.{minor}), libgcc-s1, {loader}, {llvm}",
        "Provides": "opencl-icd",
        "Description": SUMMARY,
    }
    write(tree / "DEBIAN/control", "".join(f"{key}: {text}\n" for key, text in control.items()))
    path = folder / f"cruller_{version}_{architecture}.deb"
    output("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", tree, path)
    return path


def wheel(prefix: Path, folder: Path) -> Path:
    version = package_field("version")
    major, minor = needed_glibc(prefix)
    name, tag = f"cruller-{version}", f"py3-none-manylinux_{major}_{minor}_{platform.machine()}"
    tree = prefix.parent / "wheel"
    data, info = tree / f"{name}.data", tree / f"{name}.dist-info"
    shutil.copytree(prefix, data / "data")
    (data / "data/bin").rename(data / "scripts")
    # $ORIGIN is the folder of PyOpenCL's own loader, which is four levels under lib.
    write(tree / "pyopencl/.libs/cruller.icd", "$ORIGIN/../../../../libcruller.so\n")
    # Conda's loader searches the environment's lib by itself.
    write(data / "data/etc/OpenCL/vendors/cruller.icd", "libcruller.so\n")
    write(
        info / "METADATA",
        f"Metadata-Version: 2.4\nName: cruller\nVersion: {version}\nSummary: {SUMMARY}\n"
        f"License-Expression: {package_field('license')}\n",
    )
    write(info / "WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
    files = sorted(file for file in tree.rglob("*") if file.is_file())
    records = []
    for file in files:
        digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest()).rstrip(b"=")
        records.append(f"{file.relative_to(tree)},sha256={digest.decode()},{file.stat().st_size}\n")
    write(info / "RECORD", "".join(records) + f"{info.name}/RECORD,,\n")
    path = folder / f"{name}-{tag}.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in [*files, info / "RECORD"]:
            archive.write(file, file.relative_to(tree))
    return path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    with staged() as prefix:
        return wheel(prefix, Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    version = package_field("version")
    name, path = f"cruller-{version}", Path(sdist_directory).resolve()
    info = f"{name}/PKG-INFO:Metadata-Version: 2.4\nName: cruller\nVersion: {version}\n"
    options = [f"--prefix={name}/", f"--add-virtual-file={info}", f"--output={path / name}.tar.gz"]
    output("git", "archive", *options, "HEAD")
    return f"{name}.tar.gz"


def main() -> None:
    parser = argparse.ArgumentParser(description="Builds the wheel, the .deb and the tarball.")
    parser.add_argument("folder", type=Path, nargs="?", default=ROOT / "target/packages")
    parser.add_argument("--built", type=Path, help="take the binaries from this folder")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with staged(arguments.built) as prefix:
        for make in [tarball, wheel, debian]:
            print(make(prefix, arguments.folder.resolve()))


if __name__ == "__main__":
    main()
