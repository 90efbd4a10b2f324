# SPDX-License-Identifier: GPL-2.0-only
"""All that a local sweep does to this machine: its unit, its agent's steps and its reboots."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from spectoll_lab import atomic
from spectoll_lab.errors import LabError
from spectoll_lab.sweep.job import BootFailed, Job, Refused, last_line

# unit.sh knows these too.
STATE = Path("/var/lib/spectoll-lab")
UNIT = Path("/etc/systemd/system/spectoll-lab-sweep.service")
NOTICE = Path("/run/motd.d/spectoll-lab")  # pam_motd shows it at each login
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

_SCRIPT = Path(__file__).with_name("unit.sh")
# Not Type=oneshot: the sweep waits for the boot to finish, and the boot would wait for the sweep.
# Never Restart=: each start may reboot.
_UNIT_TEXT = """\
[Unit]
Description=Sweep of boot options by spectoll-lab, which reboots this machine
After=remote-fs.target

[Service]
Type=simple
Environment=HOME=/root LC_ALL=C.UTF-8 PATH={path}
ExecStart=/bin/sh {state}/unit.sh resume

[Install]
WantedBy=multi-user.target
"""
_RESUME = """\
import sys
sys.path[:] = {folders!a}
from spectoll_lab.sweep.local import resume
sys.exit(resume.main())
"""
# Firmware that does not report its time, and a shutdown.
_UNSEEN_SECONDS = 30


def _run(*command: str | Path) -> str:
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | {"PATH": PATH},
        check=False,
    )
    if done.returncode:
        said = last_line(done.stdout + done.stderr) or f"status {done.returncode}"
        raise LabError(f"{' '.join(map(str, command))} failed: {said}")
    return done.stdout


class Link:
    """This machine's agent. Nothing polls meanwhile, so a measure has the machine to itself."""

    def run(self, job: Job, step: str, *, seconds: int = 0) -> None:
        """Run one step. The agent itself ends a measure that overruns its `seconds`."""
        job.set("reboot_this_machine", "yes")
        try:
            _run("sh", job.folder / "agent/main.sh", step)
        except LabError:
            if refusal := last_line(job.read("error")):
                raise Refused(refusal) from None
            raise BootFailed(last_line(job.read(f"{step}.log")) or f"{step} failed") from None


def require_root() -> None:
    """Raise unless we may change boot entries and units."""
    if os.geteuid():
        raise LabError("only root may change this machine's boot entries; use sudo")


def require_systemd() -> None:
    """Raise unless systemd runs this very machine: a container's reboot changes no kernel."""
    if not Path("/run/systemd/system").is_dir():
        raise LabError("systemd does not run here; sweep this machine from another, by --inventory")
    for kind in ("container", "chroot"):
        try:
            _run("systemd-detect-virt", f"--{kind}")
        except LabError:
            continue
        raise LabError(f"this is a {kind}; run the sweep on the machine itself")


def require_lasting(path: Path) -> None:
    """Raise if a reboot would lose what is at `path`."""
    real = path.resolve()
    existing = next(part for part in (real, *real.parents) if part.exists())
    kind = _run("stat", "--file-system", "--format=%T", existing).strip()
    if real.is_relative_to("/tmp") or kind in ("tmpfs", "ramfs", "overlayfs"):
        raise LabError(f"{path} may not outlast a reboot; keep it on a disk, outside /tmp")


def reboot_seconds() -> float:
    """What a reboot takes, by the last one."""
    stamps = ("--property=FirmwareTimestampMonotonic", "--property=FinishTimestampMonotonic")
    microseconds = _run("systemctl", "show", "--value", *stamps).split()
    return sum(int(word) for word in microseconds if word.isdigit()) / 1e6 + _UNSEEN_SECONDS


def reboot(by_kexec: bool = False) -> None:
    """Ask for a reboot. It returns at once."""
    os.sync()
    _run("systemctl", "kexec" if by_kexec else "reboot")


def is_stopping() -> bool:
    """Whether the machine is on its way down."""
    return _run("systemctl", "show", "--value", "--property=SystemState").strip() == "stopping"


def tell(text: str) -> None:
    """Set what a user who logs in reads, in this boot and at the start of the next."""
    NOTICE.parent.mkdir(exist_ok=True)
    atomic.write_text(NOTICE, text)
    if STATE.exists():
        atomic.write_text(STATE / "notice", text)


def install(folder: Path, python_folders: Sequence[Path]) -> None:
    """Have the sweep in `folder` resumed after each boot."""
    # Whole or absent, since a power cut may come at any time.
    Job(STATE / "undo.new").set("reboot_this_machine", "yes")
    os.sync()
    (STATE / "undo.new").rename(STATE / "undo")
    shutil.copyfile(_SCRIPT, STATE / "unit.sh")
    (STATE / "folder").symlink_to(folder)
    (STATE / "python").write_text(sys.executable)
    (STATE / "resume.py").write_text(_RESUME.format(folders=list(map(str, python_folders))))
    atomic.write_text(UNIT, _UNIT_TEXT.format(state=STATE, path=PATH))
    _run("systemctl", "enable", "--no-reload", UNIT.name)


def halt_unit() -> None:
    """End whatever the unit is doing."""
    if UNIT.exists():
        _run("systemctl", "stop", UNIT.name)


def remove() -> None:
    """Remove the unit, the boot entry and the state folder."""
    _run("sh", _SCRIPT, "remove")
