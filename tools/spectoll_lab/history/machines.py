# SPDX-License-Identifier: GPL-2.0-only
"""Sorting results into machines, and each machine's results by time."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from spectoll_lab.binary import Spectoll
from spectoll_lab.report.document import plain
from spectoll_lab.report.load import Json, Result, figure_at, load, member

RowKey = tuple[str, str]  # id and arm
_ROW_KEYS = ("id", "arm", "status", "unit", "clock", "value", "cycles", "floor")


def _slim(document: Json) -> Json:
    """A year of whole results would take gigabytes, and `compare` reads the files itself."""
    machine = member(document, "machine")
    return {
        "machine": {key: machine.get(key) for key in ("emulated", "stand_in")},
        "run": {"started": member(document, "run").get("started")},
        "sweep": member(document, "sweep"),
        "results": [{k: row[k] for k in _ROW_KEYS if k in row} for row in document["results"]],
    }


def started(result: Result) -> datetime | None:
    try:
        time = datetime.fromisoformat(str(member(result.document, "run").get("started")))
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


@dataclass
class Series:
    """One row on one machine: the results in which it is `ok`, and its value in each."""

    key: RowKey
    unit: str
    positions: list[int]  # among the machine's results
    values: list[float]
    is_floor: bool

    @property
    def name(self) -> str:
        return plain(self.key[0] if self.key[1] == "default" else "{} ({})".format(*self.key))

    @property
    def levels(self) -> list[float]:
        """Logarithms where they exist, so that a step counts by its ratio."""
        return [math.log(value) for value in self.values] if min(self.values) > 0 else self.values


@dataclass(eq=False)
class Machine:
    name: str
    results: list[Result] = field(default_factory=list)

    @property
    def is_dated(self) -> bool:
        return all(map(started, self.results))

    def sort(self) -> None:
        """By time; by name, with 9 before 10, for a tie or where any result gives no time."""
        self.results.sort(
            key=lambda result: re.sub(r"\d+", lambda n: n[0].zfill(20), str(result.path))
        )
        if self.is_dated:
            self.results.sort(key=lambda result: started(result) or datetime.min)

    def _series(self, key: RowKey) -> Series:
        rows = {
            position: row
            for position, result in enumerate(self.results)
            if (row := result.rows.get(key, {})).get("status") == "ok"
        }
        last = rows[max(rows)]
        rows = {position: row for position, row in rows.items() if row["unit"] == last["unit"]}
        # As `compare` does, so that a change of the clock is no step.
        in_cycles = all(
            row["clock"] == "core" and figure_at(row, "cycles") is not None for row in rows.values()
        )
        values = [float(row["cycles" if in_cycles else "value"]) for row in rows.values()]
        unit = "cycles" if in_cycles else plain(last["unit"])
        return Series(key, unit, list(rows), values, last.get("floor") is True)

    @cached_property
    def series(self) -> list[Series]:
        rows = (item for result in self.results for item in result.rows.items())
        keys = dict.fromkeys(key for key, row in rows if row["status"] == "ok")
        return [self._series(key) for key in keys]


def _identity(result: Result, paths: Sequence[Path]) -> tuple[str, ...]:
    """A sweep's kernels go by their place in the plan, since a nightly build changes its name."""
    sweep = result.sweep
    if sweep.get("target") is not None:
        place = figure_at(sweep, "kernel_order") or 0
        kernel = [f"kernel {place + 1:.0f}"] * bool(place)
        return plain(sweep["target"]), *kernel, plain(sweep.get("configuration"))
    folders = (path for path in paths if result.path.is_relative_to(path.absolute()))
    folder = next((path for path in folders if path.is_dir()), None)
    return (plain(folder or "the files named"),)


def gather(paths: Sequence[Path], spectoll: Spectoll) -> tuple[list[Machine], list[str]]:
    """The machines, and a warning for whatever was left out or assumed."""
    results = load(paths, spectoll, _slim).results
    machines: dict[tuple[str, ...], Machine] = {}
    for result in results:
        if not result.emulated:
            identity = _identity(result, paths)
            machines.setdefault(identity, Machine(", ".join(identity))).results.append(result)
    warnings = []
    if emulated := sum(result.emulated for result in results):
        warnings.append(f"Emulated results were left out ({emulated}): their times mean nothing.")
    for machine in machines.values():
        if any(result.machine["stand_in"] for result in machine.results):
            warnings.append(f"{machine.name}: SPECTOLL_ROOT made up the machine of some results.")
        machine.sort()
        if not machine.is_dated:
            warnings.append(
                f"{machine.name}: not every result says when it was measured, "
                "so they are in order of file name."
            )
    return list(machines.values()), warnings
