"""The wheel. Its binaries are within site-packages, since installers differ on other folders."""

import base64
import hashlib
import shutil
import zipfile
from pathlib import Path

from prefix import DOCUMENTS, SUMMARY, Prefix, field, write
from toolchain import ROOT

# The wheel suits every Python, but conda's loader needs the path of the one at hand.
PYTHONS = [f"python3.{minor}" for minor in range(8, 17)]


def metadata() -> str:
    fields = {
        "Metadata-Version": "2.4",
        "Name": "cruller",
        "Version": field("version"),
        "Summary": SUMMARY,
        "License-Expression": field("license"),
        "Requires-Python": ">=3.8",
        "Description-Content-Type": "text/markdown",
    }
    header = "".join(f"{key}: {text}\n" for key, text in fields.items())
    return f"{header}\n{(ROOT / 'README.md').read_text()}"


def build(prefix: Prefix, folder: Path) -> Path:
    major, minor = prefix.needed_glibc()
    name = f"cruller-{field('version')}"
    tag = f"py3-none-manylinux_{major}_{minor}_{prefix.architecture.name}"
    tree = prefix.path.parent / "wheel"
    data, info = tree / f"{name}.data/data", tree / f"{name}.dist-info"
    for part in ["bin", "lib"]:
        shutil.copytree(prefix.path / part, tree / "cruller" / part)
    shutil.copytree(prefix.path / "share", data / "share")
    shutil.copy(ROOT / "packaging/python/launcher.py", tree / "cruller/__init__.py")
    shutil.copy(ROOT / "packaging/python/absent_pyopencl.py", tree / "pyopencl.py")
    # $ORIGIN is the folder of the loader: PyOpenCL's own, or conda's.
    write(tree / "pyopencl/.libs/cruller.icd", "$ORIGIN/../../cruller/lib/libcruller.so\n")
    for python in PYTHONS:
        library = f"$ORIGIN/{python}/site-packages/cruller/lib/libcruller.so\n"
        write(data / f"etc/OpenCL/vendors/cruller-{python}.icd", library)

    write(info / "METADATA", metadata())
    write(info / "WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
    write(info / "entry_points.txt", "[console_scripts]\ncruller = cruller:main\n")
    (info / "licenses").mkdir()
    for file in [*(data / DOCUMENTS).glob("LICENSE*"), data / DOCUMENTS / "NOTICES"]:
        file.rename(info / "licenses" / file.name)
    files = sorted(file for file in tree.rglob("*") if file.is_file())
    records = []
    for file in files:
        digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest()).rstrip(b"=")
        records.append(f"{file.relative_to(tree)},sha256={digest.decode()},{file.stat().st_size}\n")
    write(info / "RECORD", "".join(records) + f"{info.name}/RECORD,,\n")
    path = folder / f"{name}-{tag}.whl"
    with zipfile.ZipFile(
        path, "w", zipfile.ZIP_DEFLATED, compresslevel=9, strict_timestamps=False
    ) as archive:
        for file in [*files, info / "RECORD"]:
            archive.write(file, file.relative_to(tree))
    return path
