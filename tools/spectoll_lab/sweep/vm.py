# SPDX-License-Identifier: GPL-2.0-only
"""Boots under virtme-ng, on this machine or on a host of the sweep."""

import os
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from spectoll_lab.plan import kernels
from spectoll_lab.plan.model import Measure, VmTarget
from spectoll_lab.sweep.collect import Collector, Machine
from spectoll_lab.sweep.context import Context
from spectoll_lab.sweep.job import Job, last_line, new_job, stem
from spectoll_lab.sweep.schedule import Boot

_MOUNT = "/run/spectoll-lab"
# The guest times its own measures. This is how much longer we wait for one that cannot.
GRACE_SECONDS = 60


def tool_path() -> str:
    """PATH, with the folder where pip put our dependencies' programs, and depmod's."""
    folders = (os.environ.get("PATH", ""), Path(sys.executable).parent, "/usr/sbin", "/sbin")
    return os.pathsep.join(str(folder) for folder in folders if folder)


def panic_in(console: str) -> str | None:
    """The kernel's own account of a panic."""
    found = re.search(r"Kernel panic - not syncing: (.*)", console)
    return f"the kernel panicked: {last_line(found[1])}" if found else None


class Guest:
    """One boot's job, and the watch over its output."""

    def __init__(self, context: Context, boot: Boot, job: Job, host: Machine) -> None:
        assert isinstance(boot.cell.target, VmTarget)
        self._context = context
        self._boot = boot
        self._job = job
        self._target = boot.cell.target
        self._collector = Collector(context, boot, "virtme-ng", host)
        self._waiting: list[Measure] = context.store.missing(boot)
        self._deadline = time.monotonic() + self._target.boot_timeout_seconds

    @property
    def most_seconds(self) -> int:
        """How long the whole boot may take."""
        measuring = sum(measure.timeout_seconds + GRACE_SECONDS for measure in self._waiting)
        return self._target.boot_timeout_seconds + measuring

    def prepare(self, kernel: Sequence[str | Path], python: str, directory: Path) -> None:
        """Fill the job. `kernel` is virtme-run's options for it and its modules."""
        cell, target = self._boot.cell, self._target
        arguments = [
            *kernel,
            *("--verbose", "--show-boot-console", f"--rwdir={_MOUNT}=."),
            f"--cpus={target.cpus},threads={target.threads}",
            f"--memory={target.memory_mib}M",
            # With KVM and virtiofsd, virtme-ng would choose its microvm, which has other devices.
            "--disable-microvm",
            # An emulated timer fails the kernel's check whenever this machine is busy.
            "--kopt=no_timer_check",
            *(f"--kopt={option}" for option in (*cell.configuration.options, cell.marker)),
            f"--script-sh=sh {_MOUNT}/agent/main.sh guest",
            *("--qemu-opts", "-machine", "q35", "-nic", "none"),
            *(["-cpu", target.cpu_model] if target.cpu_model else []),
        ]
        self._job.set("step", "vm")
        self._job.set("kvm", "yes" if target.kvm else "no")
        self._job.add_arguments("vm", arguments)
        self._job.add("spectoll", self._context.spectoll)
        self._job.add_measures(self._waiting, python, directory)
        self._context.add_module(self._job, cell.kernel)

    def collect(self) -> bool:
        """Take whatever has arrived. True when there is nothing more to wait for."""
        job, collector = self._job, self._collector
        before = (collector.state, len(self._waiting))
        if not collector.state and (job.out / "ready").exists():
            collector.check_state(job)
        while collector.state and self._waiting and job.read(f"{stem(self._waiting[0])}.exit"):
            collector.take(job, self._waiting.pop(0))
        if self._waiting and before != (collector.state, len(self._waiting)):
            self._deadline = time.monotonic() + self._waiting[0].timeout_seconds + GRACE_SECONDS
        return not self._waiting or time.monotonic() > self._deadline

    def finish(self, timed_out: bool) -> None:
        """The guest is gone. Raise unless every result is in."""
        self.collect()
        if self._waiting:
            console = self._job.read("console.log")
            stage = f"in {self._waiting[0].name}" if self._collector.state else "while booting"
            self._collector.problems.append(
                panic_in(console)
                or last_line(self._job.read("error"))
                or (f"the guest hung {stage}" if timed_out else None)
                or f"the guest stopped {stage}: {last_line(console)}"
            )
        self._collector.finish()


def run_here(context: Context, boot: Boot, host: Machine, directory: Path) -> None:
    """Boot a guest of this machine, whose state is `host`."""
    logs = context.store.log_folder(boot)
    kernel = kernels.installed_here(boot.cell.kernel)
    with new_job(context.scratch, logs) as job:
        guest = Guest(context, boot, job, host)
        source = f"--kdir={kernel.tree}" if kernel.tree else f"--kimg={kernel.image}"
        guest.prepare([source, "--mods=auto"], sys.executable, directory)
        command = ["sh", str(job.folder / "agent/main.sh")]
        env = {"PATH": tool_path()}
        with context.children.running(command, job.out / "vm.log", env) as child:
            status = context.children.wait(child, guest.collect)
        guest.finish(timed_out=status is None)
