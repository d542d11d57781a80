"""The Debian package."""

import gzip
import hashlib
import shutil
from pathlib import Path

from prefix import DOCUMENTS, SUMMARY, Prefix, field, write
from toolchain import output

DESCRIPTION = """\
 Cruller runs OpenCL and SYCL programs on the CPU and on NVIDIA GPUs. It is an
 installable client driver, so programs find it through their ICD loader. The
 cruller command tests kernels, finds their bugs and explains their speed."""

LOADER = "ocl-icd-libopencl1 | libopencl1"
ENTRY = "/etc/OpenCL/vendors/cruller.icd"

COPYRIGHT = """\
Copyright: The Cruller maintainers

Cruller is under the MIT licence, below, or under the Apache License 2.0, in
/usr/share/common-licenses/Apache-2.0, as you choose. NOTICES.gz, in this
folder, has the licences of what it bundles.

"""


def compress(file: Path) -> None:
    file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), 9, mtime=0))
    file.unlink()


def mend_documents(documents: Path, version: str, maintainer: str) -> None:
    """Gives them the names and the forms that Debian's policy asks for."""
    write(documents / "copyright", COPYRIGHT + (documents / "LICENSE-MIT").read_text())
    for file in documents.glob("LICENSE*"):
        file.unlink()
    date = output("git", "log", "-1", "--format=%cD").strip()
    entry = f"cruller ({version}) stable; urgency=medium\n\n  * See CHANGELOG.md.\n"
    write(documents / "changelog", f"{entry}\n -- {maintainer}  {date}\n")
    compress(documents / "changelog")
    compress(documents / "NOTICES")


def build(prefix: Prefix, folder: Path) -> Path:
    version, architecture = field("version"), prefix.architecture.debian
    # Whoever made the commit answers for the package.
    maintainer = output("git", "log", "-1", "--format=%cn <%ce>").strip()
    tree = prefix.path.parent / "debian"
    usr = Path(shutil.copytree(prefix.path, tree / "usr", ignore=shutil.ignore_patterns("lib")))
    shutil.copytree(prefix.path / "lib", usr / "lib/cruller")
    (usr / "share/zsh/site-functions").rename(usr / "share/zsh/vendor-completions")
    compress(usr / "share/man/man1/cruller.1")
    mend_documents(usr / DOCUMENTS, version, maintainer)

    contents = {file: file.read_bytes() for file in sorted(usr.rglob("*")) if file.is_file()}
    sums = (f"{hashlib.md5(c).hexdigest()}  {f.relative_to(tree)}\n" for f, c in contents.items())
    major, minor = prefix.needed_glibc()
    control = {
        "Package": "cruller",
        "Version": version,
        "Architecture": architecture,
        "Maintainer": maintainer,
        "Installed-Size": sum(len(content) // 1024 + 1 for content in contents.values()),
        "Section": "libs",
        "Priority": "optional",
        "Depends": f"libc6 (>= {major}.{minor}), libgcc-s1 | libgcc1, {LOADER}",
        "Provides": "opencl-icd",
        "Description": f"{SUMMARY.removeprefix('A ')}\n{DESCRIPTION}",
    }
    write(tree / ENTRY.lstrip("/"), "/usr/lib/cruller/libcruller.so\n")
    write(tree / "DEBIAN/conffiles", f"{ENTRY}\n")
    write(tree / "DEBIAN/md5sums", "".join(sums))
    write(tree / "DEBIAN/control", "".join(f"{key}: {text}\n" for key, text in control.items()))
    path = folder / f"cruller_{version}_{architecture}.deb"
    output("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", tree, path)
    return path
