# SPDX-License-Identifier: GPL-2.0-only
"""Building spectoll.ko for a kernel of the plan."""

import hashlib
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from spectoll_lab.errors import LabError
from spectoll_lab.plan.model import Kernel

# A link to kmod/ in the repository, and a copy of it in an installed package.
_SOURCES = Path(__file__).parent / "kmod"
_WAY_OUT = "mend that, or set module = false for the kernel"


def digest(path: Path) -> str:
    """A short name for a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _sources() -> list[Path]:
    return [
        path
        for path in sorted(_SOURCES.rglob("*"))
        if path.name == "Kbuild" or (path.suffix in (".c", ".h", ".S") and ".mod" not in path.name)
    ]


def copy_sources(folder: Path) -> None:
    """The module's source, without whatever a build in the repository left beside it."""
    for path in _sources():
        copy = folder / path.relative_to(_SOURCES)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def _config(kernel: Kernel) -> str:
    config = kernel.headers / ".config" if kernel.headers else None
    return config.read_text(errors="replace") if config and config.exists() else ""


def why_not(kernel: Kernel) -> str | None:
    """Why this machine cannot build the module for `kernel`."""
    if not kernel.headers:
        if kernel.tree:
            return "its tree has no Module.symvers: enable CONFIG_MODULES, and run `make modules`"
        return "its headers were not found: name them with headers = in the plan"
    if "# CONFIG_MODULES is not set" in _config(kernel):
        return "it loads no modules: enable CONFIG_MODULES"
    return None


def cached(kernel: Kernel, cache: Path) -> Path:
    """Where the module for this build of the kernel, and this source of ours, is kept."""
    assert kernel.image
    inputs = "".join(digest(path) for path in (kernel.image, *_sources()))
    return cache / f"{hashlib.sha256(inputs.encode()).hexdigest()[:16]}.ko"


def _debian_flags(headers: Path, scratch: Path) -> list[str]:
    """Debian's headers name each other by their installed paths, and gcc by its version."""
    flags = []
    if headers.parent.parts[-2:] == ("usr", "src"):
        root = headers.absolute().parents[2]
        text = (headers / "Makefile").read_text(errors="replace")
        moved = re.sub(r"(?<=[ =])/usr/src/", lambda _: f"{root / 'usr/src'}/", text)
        if moved != text:
            (scratch / "moved.mk").write_text(moved)
            flags.append(f"--file={scratch}/moved.mk")
    variables = headers / ".kernelvariables"
    compiler = re.search(r"\bgcc-\d+", variables.read_text()) if variables.exists() else None
    if compiler and not shutil.which(compiler[0]):
        flags.append("CC=gcc")
    return flags


def build(kernel: Kernel, module: Path, log: Path) -> None:
    """Build the file `module`, with the compiler's output in `log`."""
    assert kernel.headers
    config = _config(kernel)
    flags = ["CONFIG_DEBUG_INFO_BTF_MODULES="]  # BTF needs a vmlinux, which headers lack
    if "CONFIG_CC_IS_CLANG=y" in config:
        flags.append("LLVM=1" if "CONFIG_LD_IS_LLD=y" in config else "CC=clang")
    for path in (log, module):
        path.parent.mkdir(parents=True, exist_ok=True)
    if not shutil.which("make"):
        raise LabError(f"make is not installed, so the module cannot be built; {_WAY_OUT}")
    with tempfile.TemporaryDirectory(prefix="spectoll-kmod-") as folder, log.open("w") as output:
        copy_sources(Path(folder))
        flags += _debian_flags(kernel.headers, Path(folder))
        command = ["make", "-C", str(kernel.headers), f"M={folder}", *flags, "-j4", "modules"]
        # MAKEFLAGS from an enclosing make would carry its O= into Kbuild.
        command = ["env", "-u", "MAKEFLAGS", "-u", "O", *command]
        if subprocess.run(command, stdout=output, stderr=output, check=False).returncode:
            raise LabError(f"the module does not build for {kernel.name}: see {log}; {_WAY_OUT}")
        built = Path(folder, "spectoll.ko")
        check_fits(kernel, built)
        Path(shutil.copyfile(built, module.with_suffix(".new"))).replace(module)


def check_fits(kernel: Kernel, module: Path) -> None:
    """With CONFIG_MODVERSIONS the kernel itself overlooks a wrong release, so look here."""
    found = re.search(rb"vermagic=([!-~]+)", module.read_bytes())
    if not found:
        raise LabError(f"{module} is not a kernel module; {_WAY_OUT}")
    if kernel.release not in (None, found[1].decode()):
        raise LabError(
            f"the module is for Linux {found[1].decode()} and kernel {kernel.name} is "
            f"{kernel.release}; {_WAY_OUT}"
        )
