# SPDX-License-Identifier: GPL-2.0-only
"""Saving a file so that a kill or a full disk leaves the old one or the new, never half.

This behaves as user/base/file.c does, and tests/result/test_saving.py holds both to one table.
"""

import errno
import fcntl
import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_MAX_LINKS = 40


def _refusal(code: int, cause: str | None = None) -> OSError:
    return OSError(code, cause or os.strerror(code))


def _lstat(path: Path) -> os.stat_result | None:
    try:
        return path.lstat()
    except FileNotFoundError:
        return None


def _is_in_proc(found: os.stat_result) -> bool:
    proc = _lstat(Path("/proc/self"))
    return proc is not None and proc.st_dev == found.st_dev


def _check_link(link: Path, found: os.stat_result) -> None:
    """The rule of fs.protected_symlinks, which the kernel cannot apply to a link that we read."""
    folder, shared = link.parent.stat(), stat.S_ISVTX | stat.S_IWOTH
    if folder.st_mode & shared == shared and found.st_uid not in (os.geteuid(), folder.st_uid):
        raise _refusal(errno.EACCES, f"{link} is another user's link in a shared folder")


def _follow_links(path: Path) -> Path:
    """Even a dangling one. Those in /proc are no paths, and are left to the kernel."""
    done, rest, links = Path(), list(path.parts), 0
    while rest:
        step = done / rest.pop(0)
        found = _lstat(step)
        if not found or not stat.S_ISLNK(found.st_mode) or _is_in_proc(found):
            done = step
            continue
        links += 1
        if links > _MAX_LINKS:
            raise _refusal(errno.ELOOP)
        _check_link(step, found)
        rest[:0] = step.readlink().parts
    return done


class _Destination:
    def __init__(self, path: Path) -> None:
        self.path = _follow_links(path)
        self.old = _lstat(self.path)
        self.in_place = self.old is not None and not stat.S_ISREG(self.old.st_mode)
        self.descriptor: int | None = None
        if not self.old:
            return
        if stat.S_ISLNK(self.old.st_mode) and self.path.parent.samefile("/proc/self/fd"):
            self.descriptor = int(self.path.name)
            if fcntl.fcntl(self.descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
                raise _refusal(errno.EBADF, "it is not open for writing")
        elif self.path.is_dir():
            raise _refusal(errno.EISDIR, "it is a directory; name a file")
        elif not os.access(self.path, os.W_OK):
            raise _refusal(errno.EACCES)
        elif not self.in_place:
            folder = self.path.parent.stat()
            owners = (0, folder.st_uid, self.old.st_uid)
            if folder.st_mode & stat.S_ISVTX and os.geteuid() not in owners:
                raise _refusal(errno.EPERM, "it is another user's file in a shared folder")

    def open_in_place(self) -> int:
        if self.descriptor is not None:
            sys.stdout.flush()
            return os.dup(self.descriptor)
        is_link = self.old and stat.S_ISLNK(self.old.st_mode)
        return os.open(self.path, os.O_WRONLY | (os.O_APPEND if is_link else os.O_NOFOLLOW))

    def _inherit(self, fd: int) -> None:
        """As far as this user and this file system allow."""
        if self.old:
            mode = self.old.st_mode & 0o777
            for ids in ((-1, self.old.st_gid), (self.old.st_uid, -1)):
                with suppress(OSError):
                    os.fchown(fd, *ids)
        else:
            mask = os.umask(0o077)
            os.umask(mask)
            mode = 0o666 & ~mask
        with suppress(OSError):
            os.fchmod(fd, mode)

    @contextmanager
    def draft(self, data: bytes) -> Iterator[Path]:
        # Hidden, and not *.json, so that nothing that reads a folder of results picks it up.
        fd, name = tempfile.mkstemp(prefix=".spectoll-", dir=self.path.parent)
        try:
            with open(fd, "wb") as file:
                file.write(data)
                file.flush()
                self._inherit(fd)
                os.fsync(fd)
            yield Path(name)
        finally:
            Path(name).unlink(missing_ok=True)


@contextmanager
def _destination(path: Path) -> Iterator[_Destination]:
    try:
        yield _Destination(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, f"cannot write {path}") from error


def check_writable(path: Path) -> None:
    """Find out before the work whether `write_text` could write there. It leaves nothing behind."""
    with _destination(path) as to:
        if not to.in_place:
            with to.draft(b"\n"):  # a full disk still takes an empty file
                pass


def would_be_lost(path: Path) -> bool:
    """Whether `write_text` would take the place of something."""
    with _destination(path) as to:
        return not to.in_place and to.old is not None and to.old.st_size > 0


def write_text(path: Path, text: str) -> None:
    """Replace `path` with `text`, in UTF-8. A device, a pipe or /dev/stdout is written in place."""
    with _destination(path) as to:
        if to.in_place:
            with open(to.open_in_place(), "wb") as file:
                file.write(text.encode())
        else:
            with to.draft(text.encode()) as draft:
                draft.replace(to.path)
