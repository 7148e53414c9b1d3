"""Packs a built extension as a manylinux wheel. Usage: make_wheel.py EXTENSION FOLDER

auditwheel copies in every library that the wheel's files link to, under names that nothing else in
a process has, and finds the oldest tag that they all allow. It cannot see the libraries that are
loaded on first use. So each of those gets a stub that does nothing but link to it, and the
extension loads the stub (python/native/bundled.c). Licences come from Debian's packages.
"""

import base64
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Compiled in, so that no file of the wheel shows them.
HEADER_PACKAGES = ["libdragonbox-dev"]


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def unpack(wheel: Path, folder: Path) -> Path:
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return next(folder.glob("*.dist-info"))


def pack(info: Path, wheel: Path) -> None:
    """The record of the files is made anew, and comes last."""
    folder, record = info.parent, []
    (info / "RECORD").unlink()
    files = sorted(
        filter(Path.is_file, folder.rglob("*")), key=lambda path: (info in path.parents, path)
    )
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in files:
            digest = base64.urlsafe_b64encode(hashlib.sha256(path.read_bytes()).digest())
            name = path.relative_to(folder).as_posix()
            record.append(f"{name},sha256={digest.decode().rstrip('=')},{path.stat().st_size}\n")
            archive.write(path, name)
        archive.writestr(f"{info.name}/RECORD", "".join([*record, f"{info.name}/RECORD,,\n"]))


def loaded_on_first_use(extension: Path) -> list[Path]:
    """The sonames in the extension's text that are those of the libraries it was built with."""
    linked = run("patchelf", "--print-needed", extension).split()
    found = []
    for name in sorted(set(re.findall(rb"lib[\w+-]+\.so(?:\.\d+)+(?=\0)", extension.read_bytes()))):
        soname = name.decode()
        path = Path(run("cc", f"-print-file-name={soname.partition('.so')[0]}.so").strip())
        if soname not in linked and path.is_absolute() and soname_of(path) == soname:
            found.append(path)
    return found


def soname_of(library: Path) -> str:
    return run("patchelf", "--print-soname", library).strip()


def add_extension(extension: Path, package: Path) -> None:
    run("strip", "--strip-unneeded", "-o", package / extension.name, extension)
    (package / "bundled").mkdir()
    for library in loaded_on_first_use(extension):
        stub = package / "bundled" / f"load-{soname_of(library)}"
        run("cc", "-shared", "-nostdlib", "-Wl,--no-as-needed", library, "-o", stub)


def linked_files(package: Path) -> set[Path]:
    listed = run("ldd", *package.rglob("*.so*"))
    return {Path(path).resolve() for path in re.findall(r"=> (/\S+)", listed)}


def owner_of(library: Path) -> str:
    """dpkg may know a file under /lib rather than /usr/lib."""
    return run("dpkg-query", "--search", f"*/{library.parent.name}/{library.name}").split(":")[0]


def add_licences(info: Path, originals: set[Path]) -> None:
    by_name = {path.name: path for path in originals}
    bundled = (re.sub(r"-[0-9a-f]{8}", "", each.name) for each in info.parent.glob("*.libs/*"))
    packages = sorted({owner_of(by_name[name]) for name in bundled} | set(HEADER_PACKAGES))
    folder = info / "licenses" / "bundled"
    folder.mkdir(parents=True)
    for package in packages:
        text = Path("/usr/share/doc", package, "copyright").read_bytes()
        (folder / f"{package}.txt").write_bytes(text)
        for name in re.findall(rb"/usr/share/common-licenses/([\w.+-]*\w)", text):
            if (common := Path("/usr/share/common-licenses", name.decode())).exists():
                shutil.copy(common, folder)
    form = "${Package}: ${source:Package} ${source:Version}\n"
    sources = run("dpkg-query", "--show", "--showformat", form, *packages)
    system = Path("/etc/os-release").read_text().partition('PRETTY_NAME="')[2].partition('"')[0]
    (folder / "README").write_text(
        f"The libraries in this wheel are those of {system}, changed only in their names and\n"
        "search paths. Each is a shared library that you may replace, apart from Dragonbox, which\n"
        "is a header. `apt-get source NAME=VERSION` there gives the source of each package:\n\n"
        + sources
    )


def main(extension: Path, output: Path, scratch: Path) -> None:
    os.environ["SKBUILD_WHEEL_CMAKE"] = "false"
    os.environ["SKBUILD_WHEEL_PLATLIB"] = "true"
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", scratch, ROOT)
    (plain,) = scratch.glob("*.whl")
    info = unpack(plain, scratch / "plain")
    add_extension(extension, info.parent / "lakesift")
    originals = linked_files(info.parent / "lakesift")
    pack(info, plain)

    run("auditwheel", "repair", "--zip-compression-level", 0, "-w", scratch / "repaired", plain)
    (repaired,) = (scratch / "repaired").iterdir()
    info = unpack(repaired, scratch / "whole")
    add_licences(info, originals)
    output.mkdir(exist_ok=True)
    for earlier in output.glob("lakesift-*.whl"):
        earlier.unlink()
    pack(info, output / repaired.name)
    print(output / repaired.name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(temporary))
