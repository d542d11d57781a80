#!/usr/bin/env python3
"""Builds Cruller's wheel, Debian package and tarball for each architecture.

It is also the build backend that `pip install` calls. That makes a wheel for the machine at hand,
with only Cargo and binutils, and so without an LLVM of its own.
"""

import argparse
import tarfile
from pathlib import Path

import debian
import python_wheel
import toolchain
from prefix import Prefix, field, staged
from toolchain import ARCHITECTURES, TARGET, output


def tarball(prefix: Prefix, folder: Path) -> Path:
    def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    name = f"cruller-{field('version')}-{prefix.architecture.name}-linux"
    path = folder / f"{name}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(prefix.path, name, filter=without_owner)
    return path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    output("cargo", "build", "--release", "--locked", "-p", "cruller", "-p", "cruller-icd")
    built = TARGET / "release"
    with staged(toolchain.host(), built, built / "cruller") as prefix:
        return python_wheel.build(prefix, Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name, path = f"cruller-{field('version')}", Path(sdist_directory).resolve()
    info = f"{name}/PKG-INFO:{python_wheel.metadata()}"
    options = [f"--prefix={name}/", f"--add-virtual-file={info}", f"--output={path / name}.tar.gz"]
    output("git", "archive", *options, "HEAD")
    return f"{name}.tar.gz"


def main() -> None:
    parser = argparse.ArgumentParser(description="Builds the wheel, the .deb and the tarball.")
    parser.add_argument("folder", type=Path, nargs="?", default=TARGET / "packages")
    parser.add_argument("--architecture", choices=ARCHITECTURES, help="only for this one")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    command = toolchain.build(toolchain.host()) / "cruller"
    for name in [arguments.architecture] if arguments.architecture else ARCHITECTURES:
        architecture = ARCHITECTURES[name]
        with staged(architecture, toolchain.build(architecture), command) as prefix:
            for make in [tarball, python_wheel.build, debian.build]:
                print(make(prefix, arguments.folder.resolve()))


if __name__ == "__main__":
    main()
