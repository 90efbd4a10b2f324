"""Kernel trees made from Debian's source, for what its stock kernels cannot show."""

import functools
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from . import build, cache, debian, host
from .kernels import Kernel, stock

SERIES = "6.12"
CONFIG = Path(__file__).with_name("debug.config")
SMALL_CONFIG = Path(__file__).with_name("small.config")
_IMAGE = "arch/x86/boot/bzImage"


def _fetch(tree: Path) -> None:
    debian.Suite("bookworm").unpack([f"linux-source-{SERIES}"], tree)


def _extract(tree: Path, *folders: str) -> None:
    source = cache.entry(f"sources/{SERIES}", _fetch) / f"usr/src/linux-source-{SERIES}.tar.xz"
    members = [f"linux-source-{SERIES}/{folder}" for folder in folders]
    host.run(["tar", "-xf", source, "-C", tree, "--strip-components=1", *members])


def source_folder(folder: str) -> Path:
    """One folder of the kernel's source."""
    name = f"sources/{SERIES}-{folder.replace('/', '-')}"
    return cache.entry(name, lambda tree: _extract(tree, folder)) / folder


def _build(config: Path, targets: Sequence[str], tree: Path) -> None:
    _extract(tree)
    host.run([*build.MAKE, "tinyconfig"], tree)
    host.run(["scripts/kconfig/merge_config.sh", "-m", ".config", config], tree)
    host.run([*build.MAKE, "olddefconfig"], tree)
    # Kconfig silently drops an option whose dependencies are unmet, and with it a checker.
    wanted = {line for line in config.read_text().splitlines() if line.startswith("CONFIG_")}
    if dropped := wanted - set((tree / ".config").read_text().splitlines()):
        raise host.GuestError(f"the kernel made from {config.name} lacks {' '.join(dropped)}")
    host.run([*build.MAKE, *targets], tree)


def _tree(config: Path, *targets: str) -> Path:
    name = f"kernels/{config.stem}-{cache.digest([SERIES, config.read_bytes()])}"
    return cache.entry(name, functools.partial(_build, config, targets))


def _prepare_for_clang(tree: Path) -> None:
    _extract(tree)
    for name in (".config", "Module.symvers"):
        shutil.copy(stock(SERIES).headers / name, tree)
    host.run(["scripts/config", "--disable", "DEBUG_INFO_BTF"], tree)
    for target in ("olddefconfig", "modules_prepare"):
        host.run([*build.MAKE, "CC=clang", target], tree)


def clang_headers() -> Kernel:
    """Debian's kernel, with its configuration redone for clang. What it builds does not load."""
    return replace(
        stock(SERIES), headers=cache.entry(f"kernels/clang-{SERIES}", _prepare_for_clang)
    )


@functools.cache
def debug_kernel() -> Kernel:
    """A small kernel with KASAN, UBSAN, lockdep, kmemleak and fault injection."""
    tree = _tree(CONFIG, "bzImage", "modules")
    release = (tree / "include/config/kernel.release").read_text().strip()
    return Kernel(release, tree / _IMAGE, tree, tree)


def small_tree() -> Path:
    """The build tree of the least kernel that a census can count."""
    return _tree(SMALL_CONFIG, "bzImage")


def small_kernel(file: str, pattern: str, replacement: str) -> Path:
    """The small kernel's image, rebuilt with the first match of `pattern` in `file` replaced."""
    tree = small_tree()

    def rebuild(folder: Path) -> None:
        with cache.locked(tree):
            # An earlier edit stays until now, so that even a killed build leaves none behind.
            for saved in (tree / "unedited").glob("*"):
                shutil.copyfile(saved, tree / saved.name.replace("%", "/"))
                saved.unlink()
            (tree / "unedited").mkdir(exist_ok=True)
            text = (tree / file).read_text()
            edited, found = re.subn(pattern, replacement, text, count=1, flags=re.DOTALL)
            if not found:
                raise host.GuestError(f"nothing in {file} matches {pattern}")
            shutil.copyfile(tree / file, tree / "unedited" / file.replace("/", "%"))
            (tree / file).write_text(edited)
            host.run([*build.MAKE, "bzImage"], tree)
            shutil.copy(tree / _IMAGE, folder)

    name = f"{tree.name}-{cache.digest([file, pattern, replacement])}"
    return cache.entry(f"kernels/{name}", rebuild) / "bzImage"


def small_source(file: str) -> str:
    """A file of the small kernel, without the edit that may be left in its tree."""
    tree = small_tree()
    with cache.locked(tree):
        saved = tree / "unedited" / file.replace("/", "%")
        return (saved if saved.exists() else tree / file).read_text()
