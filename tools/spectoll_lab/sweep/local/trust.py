# SPDX-License-Identifier: GPL-2.0-only
"""The unit runs as root with nobody watching, so only root may be able to change what it runs."""

import os
import re
import shlex
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import spectoll_lab
from spectoll_lab.errors import LabError
from spectoll_lab.plan.model import Kernel, Measure

_MAX_LINKS = 40  # the kernel's limit
_IN_SCRIPT = re.compile(r"""[^\s;&|<>()"'=]+""")
_MOVE_IT = "keep it where only root can write, such as /root or /opt"


def _other_writer(status: os.stat_result, passing_through: bool = False) -> str | None:
    if status.st_uid not in (0, os.geteuid()):
        return f"user {status.st_uid}"
    # In a sticky folder, others can add files but cannot replace root's.
    if stat.S_ISLNK(status.st_mode) or (passing_through and status.st_mode & stat.S_ISVTX):
        return None
    if status.st_mode & stat.S_IWOTH:
        return "any user"
    # An access control list that lets someone write shows in this bit too.
    return f"group {status.st_gid}" if status.st_mode & stat.S_IWGRP else None


def _on_the_way(path: Path, links: int = 0) -> Iterator[tuple[Path, str | None]]:
    """Each folder and link that decides what `path` is, and who else can change it."""
    here = Path("/")
    for name in path.absolute().parts[1:]:
        step = here / name
        exists = os.path.lexists(step)
        yield here, _other_writer(here.lstat(), passing_through=exists)
        if not exists:
            return
        if step.is_symlink():
            yield step, _other_writer(step.lstat())
            if links < _MAX_LINKS:
                yield from _on_the_way(here / step.readlink(), links + 1)
        here = Path(os.path.realpath(step))
        if not os.path.exists(here):
            return
    yield here, _other_writer(here.lstat(), passing_through=links > 0 and here.is_dir())


def _inside(folder: str | Path) -> Iterator[tuple[Path, str | None]]:
    """Links to folders are followed only as far as the folder."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                if os.path.exists(entry.path) and os.path.realpath(entry.path) != os.devnull:
                    yield from _on_the_way(Path(entry.path))
            elif writer := _other_writer(entry.stat()):
                yield Path(entry.path), writer
            elif entry.is_dir():
                yield from _inside(entry.path)


def require(what: str, path: Path, way_out: str = _MOVE_IT, *, contents: bool = True) -> None:
    """Raise if anyone but root can change `path`, its `contents`, or the way to it."""
    found = _on_the_way(path)
    for places in (found, _inside(path)) if contents and path.is_dir() else (found,):
        for place, writer in places:
            if writer:
                raise LabError(
                    f"{writer} can write to {place}, and root would use {what} {path} after each "
                    f"reboot; {way_out}"
                )


def require_search_path(search_path: str) -> None:
    """Whoever can add a file to one of these folders chooses what the unit's commands are."""
    for folder in search_path.split(":"):
        require("the programs in", Path(folder), "let only root write there", contents=False)


def require_headers(kernels: Iterable[Kernel], modules: Path = Path("/lib/modules")) -> None:
    """The agent runs make in an installed kernel's headers, which may be a developer's own tree."""
    for kernel in kernels:
        if kernel.module is True and not kernel.image:
            require(
                "the headers",
                modules / (kernel.release or os.uname().release) / "build",
                "set the kernel's module to the path of a built spectoll.ko, or to false",
            )


def python_folders() -> list[Path]:
    """Where the unit's Python finds its modules: where ours does, but not where it was started."""
    ours = Path(spectoll_lab.__file__).parents[1]
    folders = [Path(entry).absolute() for entry in sys.path[0 if sys.flags.safe_path else 1 :]]
    return list(dict.fromkeys(folder for folder in (*folders, ours) if folder.exists()))


def python_files() -> Iterator[Path]:
    """All that decides what that Python runs."""
    yield Path(sys.executable)
    if sys.prefix != sys.base_prefix:
        yield Path(sys.prefix, "pyvenv.cfg")
    # In a checkout, the module's source lies outside the package.
    yield Path(spectoll_lab.__file__).with_name("sweep") / "kmod"
    folders = python_folders()
    yield from (folder for folder in folders if not set(folder.parents) & set(folders))


def _commands(measure: Measure) -> Iterator[list[str]]:
    end = measure.arguments.index("--")
    for option in measure.arguments[:end]:
        name, _, value = option.partition("=")
        if name in ("--setup", "--teardown"):
            yield shlex.split(value)
    yield list(measure.arguments[end + 1 :])


def measure_files(measure: Measure, search_path: str) -> Iterator[Path]:
    """An app's programs, the files that its words name, and the folder that it works in."""
    if measure.tool != "app":
        return
    directory = Path(measure.directory or "/")
    if measure.directory:
        yield directory
    for program, *words in _commands(measure):
        # A setup may build the program, or be the shell's own.
        found = directory / program if "/" in program else shutil.which(program, path=search_path)
        if found:
            yield Path(found)
        # A word may be a whole script, as after `sh -c`.
        named = dict.fromkeys(name for word in words for name in (word, *_IN_SCRIPT.findall(word)))
        yield from (directory / name for name in named if os.path.isfile(directory / name))
