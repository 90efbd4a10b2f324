# SPDX-License-Identifier: GPL-2.0-only
"""Progress and the time left, on stderr: a line for each boot, and on a terminal a bar."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import rich.progress
from rich.console import Console
from rich.text import Text

from spectoll_lab.sweep.schedule import Boot
from spectoll_lab.sweep.summary import wrapped


def duration(seconds: float) -> str:
    """Such as "3 h 20 min"."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


@dataclass
class _Pace:
    """One machine's boots: how many are left, and what the finished ones took."""

    left: int
    finished: int = 0
    seconds: float = 0.0


class Progress:
    """Safe to call from every host's thread."""

    def __init__(
        self, pending: Mapping[str | None, Sequence[Boot]], total: int, parallel: int
    ) -> None:
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._lock = threading.Lock()
        self._machine_of = {boot: host for host, boots in pending.items() for boot in boots}
        self._paces = {host: _Pace(len(boots)) for host, boots in pending.items()}
        self._parallel = parallel
        self._total = total
        self._done = total - len(self._machine_of)
        self._started: dict[Boot, float] = {}
        self._warned: set[str] = set()
        self._bar = rich.progress.Progress(
            rich.progress.SpinnerColumn(),
            rich.progress.BarColumn(bar_width=20),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=1,  # guests are being timed on this machine
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("preparing", total=total, completed=self._done)

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Keep the bar on the screen for the length of the block."""
        self._bar.start()
        try:
            yield
        finally:
            if self._console.is_terminal:
                self._bar.stop()

    def say(self, line: str, style: str = "") -> None:
        """Print one line."""
        with suppress(OSError):  # the hosts must be put back even if the terminal has gone
            self._console.print(Text(wrapped(line, "  "), style=style))

    def warn(self, line: str) -> None:
        """Print a warning, once."""
        if line not in self._warned:
            self._warned.add(line)
            self.say(f"warning: {line}", "yellow")

    def seconds_left(self) -> float | None:
        """Hosts run side by side, and this machine's guests after them."""
        paces = self._paces
        finished = sum(pace.finished for pace in paces.values())
        if not finished:
            return None
        usual = sum(pace.seconds for pace in paces.values()) / finished
        left = {
            host: pace.left * (pace.seconds / pace.finished if pace.finished else usual)
            for host, pace in paces.items()
        }
        local = left.pop(None, 0.0)
        return local + max([sum(left.values()) / self._parallel, *left.values()])

    def _time_left(self) -> str:
        seconds = self.seconds_left()
        return f"; about {duration(seconds)} left" if seconds else ""

    def start(self, boot: Boot) -> None:
        """A boot begins."""
        with self._lock:
            self._started[boot] = time.monotonic()
            others = f" and {len(self._started) - 1} more" if len(self._started) > 1 else ""
            self._bar.update(self._task, description=f"{boot}{others}{self._time_left()}")

    def finish(self, boot: Boot, counts: bool, failure: str | None) -> None:
        """A boot has ended. One that was repeated only for its guests' sake does not count."""
        with self._lock:
            seconds = time.monotonic() - self._started.pop(boot, time.monotonic())
            if counts:
                pace = self._paces[self._machine_of[boot]]
                pace.left -= 1
                pace.finished += 1
                pace.seconds += seconds
                self._done += 1
            outcome = f"FAILED: {failure}" if failure else f"saved after {duration(seconds)}"
            line = f"[{self._done}/{self._total}] {boot}: {outcome}{self._time_left()}"
            self.say(line, "red" if failure else "")
            self._bar.update(self._task, completed=self._done)

    def abandon(self, host: str, reason: str) -> None:
        """A host is out of the sweep."""
        with self._lock:
            self._paces[host].left = 0
            self.say(f"{host} is left out from here on: {reason}", "red")
