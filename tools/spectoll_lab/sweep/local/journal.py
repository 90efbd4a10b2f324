# SPDX-License-Identifier: GPL-2.0-only
"""What a local sweep remembers across its reboots, and the rule that makes them finite."""

import os
import pickle
from dataclasses import dataclass, field
from pathlib import Path

from spectoll_lab.plan.model import Kernel
from spectoll_lab.sweep.schedule import Boot


@dataclass
class Journal:
    """Each reboot first takes a boot off `queue`, or sets `returning`, and is first saved.

    Nothing puts either back. So a sweep of N boots asks for at most N + 1 reboots, whatever
    happens in them, and whatever happens to the plan or to the results meanwhile.
    """

    folder: Path
    plan_name: str
    boots: tuple[Boot, ...]
    queue: list[Boot]
    modules: dict[Kernel, Path] = field(default_factory=dict)
    default: dict[str, str] = field(default_factory=dict)
    loader: str = ""
    seconds_a_boot: float = 0.0  # a guess, until boots have been timed
    timed: list[float] = field(default_factory=list)
    current: Boot | None = None
    armed_at: float = 0.0
    armed_in: str = ""  # the id of the boot that set up `current`
    reached_in: str = ""  # the id of the boot that passed its checks
    returning: bool = False

    def advance(self, boot_id: str, now: float) -> Boot | None:
        """Make the next boot the current one, if there is any."""
        # The clock may be set anew in each boot.
        if self.current and now > self.armed_at:
            self.timed.append(now - self.armed_at)
        self.current = self.queue.pop(0) if self.queue else None
        self.armed_in, self.armed_at, self.reached_in = boot_id, now, ""
        return self.current

    def turn_home(self) -> bool:
        """Whether the one reboot into the default kernel is still to be had. This uses it up."""
        was_returning, self.returning = self.returning, True
        return not was_returning

    def interruption(self, boot_id: str) -> str | None:
        """Why the boot `boot_id` cannot be the current one, whatever its kernel."""
        if boot_id == self.armed_in:
            return "the machine did not reboot"
        if self.reached_in not in ("", boot_id):
            return "the machine crashed, lost power or was rebooted while it measured"
        return None

    def seconds_left(self) -> float:
        """For the boots in the queue and the current one."""
        usual = sum(self.timed) / len(self.timed) if self.timed else self.seconds_a_boot
        return usual * (len(self.queue) + bool(self.current))

    def save(self, state: Path) -> None:
        """Return only once a power cut cannot undo it."""
        (state / "journal.new").write_bytes(pickle.dumps(self))
        os.sync()
        (state / "journal.new").replace(state / "journal")
        os.sync()


def load(state: Path) -> Journal:
    """Only root can write to `state`, which makes a pickle safe."""
    journal: Journal = pickle.loads((state / "journal").read_bytes())
    return journal
