# SPDX-License-Identifier: GPL-2.0-only
"""What a local sweep tells people: before it begins, at each login, and at its end."""

import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from spectoll_lab.plan import cmdline, known
from spectoll_lab.plan.model import Measure
from spectoll_lab.sweep import summary
from spectoll_lab.sweep.local import system
from spectoll_lab.sweep.local.journal import Journal
from spectoll_lab.sweep.progress import duration
from spectoll_lab.sweep.store import Store

_RUN_SECONDS = 20  # `spectoll run` without a budget


def command() -> str:
    """How to call us from a fresh login, or through sudo."""
    script = Path(sys.executable).with_name("spectoll-lab")
    found = shutil.which("spectoll-lab", path=system.PATH)
    is_on_path = found and Path(found).resolve() == script.resolve()
    return shlex.quote(str(script)) if script.exists() and not is_on_path else "spectoll-lab"


def measuring_seconds(measures: Sequence[Measure]) -> float:
    """What one boot's measures take, as far as the plan says."""
    seconds = 0.0
    for measure in (measure for measure in measures if measure.tool == "run"):
        options = dict(word.partition("=")[::2] for word in measure.arguments)
        seconds += float(options.get("--budget", _RUN_SECONDS))
    return seconds


def proposal(journal: Journal, store: Store) -> str:
    """The boots, their time and their risk."""
    cells = {boot.cell for boot in journal.queue}
    apps = sorted({m.name for cell in cells for m in cell.measures if m.tool != "run"})
    more = f", plus {' and '.join(apps)} in each boot" if apps else ""
    text = (
        f"This machine will reboot {len(journal.queue) + 1} times, starting now, and end in its "
        f"default kernel. Expect about {duration(journal.seconds_left())}{more}."
    )
    asked = {name for cell in cells for name in cmdline.settings(cell.configuration.options)}
    if asked & set(known.table().options):
        text += (
            " Some boots run with protections against CPU vulnerabilities turned off, so keep "
            "untrusted users and code away until the end."
        )
    return "\n".join(
        [
            summary.listing(journal.boots, store),
            "",
            summary.wrapped(text),
            f"  Progress: {command()} sweep --status",
            f"  To stop:  {command()} sweep --stop",
        ]
    )


def under_way(journal: Journal, store: Store) -> str:
    """For someone who logs in during the sweep."""
    states = Counter(map(store.state, journal.boots))
    now = "returning to the default kernel, and writing the report"
    if boot := journal.current:
        now = f"{boot} ({' '.join(boot.cell.configuration.options) or 'no options'})"
    left = f"; about {duration(journal.seconds_left())} left" if journal.current else ""
    lines = [
        "spectoll-lab is measuring this machine, and will REBOOT it without warning.",
        "CPU protections may be off. Anything that you run disturbs the figures.",
        summary.wrapped(f"  Now:      {now}", " " * 12),
        f"  So far:   {states['done']} of {len(journal.boots)} boots saved, "
        f"{states['failed']} failed{left}",
        f"  Folder:   {journal.folder}",
        f"  Progress: {command()} sweep --status",
        f"  To stop:  {command()} sweep --stop",
    ]
    return "\n".join([*lines, ""])


def finished(journal: Journal, store: Store, report: str) -> str:
    """For someone who logs in afterwards."""
    done = sum(store.state(boot) == "done" for boot in journal.boots)
    return (
        f"spectoll-lab has finished its sweep: {done} of {len(journal.boots)} boots saved.\n"
        f"  Report: {report}\n"
        f"  Log:    {journal.folder}/logs/sweep.log\n"
    )
