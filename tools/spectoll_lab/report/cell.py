# SPDX-License-Identifier: GPL-2.0-only
"""A cell is the runs of one configuration of one kernel on one machine."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from spectoll_lab.report.document import DISTURBED, EMULATED, STAND_IN, Figure, plain
from spectoll_lab.report.load import Json, Result, figure_at, member, objects

_Item = TypeVar("_Item")

EVENTS = {
    "syscall": ("a system call", "syscall.getppid"),
    "process_switch": ("a process switch", "switch.process"),
    "page_fault": ("a page fault", "fault.minor"),
}


@dataclass(frozen=True)
class Line:
    """All that one mitigation costs in an event. `value` is None where it could not be priced."""

    value: float | None
    count: float | None  # of its steps; None for branches
    what: str
    disturbed: bool
    low: float | None = None
    high: float | None = None
    lower_bound: bool = False
    estimated: bool = False  # its branches were counted on other kernels

    @property
    def figure(self) -> Figure | None:
        return None if self.value is None else Figure(self.value, self.low, self.high)


@dataclass(frozen=True)
class Saving:
    """What the model says that booting with some options would take off an event."""

    ns: Figure | None
    lower_bound: bool
    unknown: list[str]  # what they also change, and nothing prices


@dataclass
class Breakdown:
    total: float
    lines: dict[str, Line]
    marks: tuple[str, ...]
    cost: Figure | None = None
    lower_bound: bool = False
    savings: dict[str, Saving] = field(default_factory=dict)  # by their options
    unknown: list[str] = field(default_factory=list)  # may or may not be in force

    @property
    def rest(self) -> float:
        return self.total - sum(line.value or 0 for line in self.lines.values())


def _quiet_if_any(items: list[_Item], disturbed: Iterable[bool]) -> tuple[list[_Item], bool]:
    quiet = [item for item, spoiled in zip(items, disturbed, strict=True) if not spoiled]
    return quiet or items, not quiet


def _mean(items: list[Json], key: str) -> float | None:
    values = [value for item in items if (value := figure_at(item, key)) is not None]
    return statistics.fmean(values) if values else None


def _estimate(items: list[Json], keys: Iterable[str] = ("value", "low", "high")) -> Figure | None:
    """More runs do not narrow a model's range, so each end is a mean."""
    value, low, high = (_mean(items, key) for key in keys)
    return None if value is None else Figure(value, low, high)


def _any(items: list[Json], key: str) -> bool:
    return any(item.get(key) for item in items)


def _names(items: list[Json], key: str) -> list[str]:
    lists = (found for item in items if isinstance(found := item.get(key), list))
    return list(dict.fromkeys(plain(name) for found in lists for name in found))


def _grouped(items: Iterable[Json], key: str) -> dict[str, list[Json]]:
    groups: dict[str, list[Json]] = {}
    for item in items:
        groups.setdefault(plain(item.get(key)), []).append(item)
    return groups


def _line(parts: list[Json], steps: Json) -> Line:
    priced = [part for part in parts if figure_at(part, "value") is not None]
    priced, spoiled = _quiet_if_any(priced, (bool(part.get("disturbed")) for part in priced))
    return Line(
        _mean(priced, "value"),
        None if "each" in steps else figure_at(steps, "count"),
        plain(steps.get("what")),
        spoiled and bool(priced),
        _mean(priced, "low"),
        _mean(priced, "high"),
        _any(priced, "lower_bound"),
        any(part.get("count_basis") == "reference" for part in priced),
    )


def spread(
    items: list[Json], keys: tuple[str, str, str], marks: tuple[str, ...], geometric: bool = True
) -> Figure | None:
    """One run keeps its own interval; several give their range."""
    values = [value for item in items if (value := figure_at(item, keys[0])) is not None]
    if len(values) > 1:
        # Geometric where it can be, as `spectoll compare` takes it, so that the ratios agree.
        mean = (statistics.geometric_mean if geometric and min(values) > 0 else statistics.fmean)(
            values
        )
        return Figure(mean, min(values), max(values), marks)
    only = next((item for item in items if figure_at(item, keys[0]) is not None), None)
    if only is None:
        return None
    return Figure(values[0], figure_at(only, keys[1]), figure_at(only, keys[2]), marks)


@dataclass(eq=False)
class Cell:
    target: str
    kernel: str
    configuration: str
    results: list[Result] = field(default_factory=list)
    name: str = ""  # as much of the three as tells it from the others
    baseline: "Cell | None" = None
    comparison: Json = field(default_factory=dict)  # with the baseline, by `spectoll compare`
    followers: list["Cell"] = field(default_factory=list, repr=False)  # whose baseline it is

    @cached_property
    def emulated(self) -> bool:
        return any(result.emulated for result in self.results)

    @cached_property
    def stand_in(self) -> bool:
        return any(result.stand_in for result in self.results)

    @property
    def boots(self) -> int:
        return len({str(result.machine.get("boot_id")) for result in self.results})

    @cached_property
    def _measured(self) -> set[tuple[str, str, str]]:
        rows = (row for result in self.results for row in result.rows.values())
        return {(row["id"], row["arm"], str(row.get("unit"))) for row in rows if "value" in row}

    def shares_a_row_with(self, other: "Cell") -> bool:
        return not self._measured.isdisjoint(other._measured)

    def marks(self, disturbed: bool = False) -> tuple[str, ...]:
        return (EMULATED,) * self.emulated + (STAND_IN,) * self.stand_in + (DISTURBED,) * disturbed

    def _pooled(self, bench: str, arm: str) -> tuple[list[Result], float | None]:
        """The runs that `compare` kept for a row, and its mean of them; else all, and no mean."""
        for cell in (self, *self.followers):
            judged, side = cell.judged(bench, arm), "after" if cell is self else "before"
            if runs := judged.get(f"{side}_runs"):
                mean = figure_at(member(judged, "ns") or judged, side)
                return [self.results[index] for index in runs], mean
        return self.results, None

    def rows(self, bench: str, arm: str = "default") -> tuple[list[Json], tuple[str, ...]]:
        """The rows that count, and their marks. Disturbed ones count only if there is no other."""
        found = (result.rows.get((bench, arm), {}) for result in self._pooled(bench, arm)[0])
        rows = [row for row in found if "value" in row]
        rows, disturbed = _quiet_if_any(rows, (row["status"] != "ok" for row in rows))
        return rows, self.marks(disturbed)

    def figure(self, bench: str, arm: str = "default") -> Figure | None:
        """From the same runs as its ratio and its verdict."""
        rows, marks = self.rows(bench, arm)
        figure = spread(rows, ("value", "low", "high"), marks)
        mean = self._pooled(bench, arm)[1] if len(rows) > 1 else None
        return figure if figure is None or mean is None else replace(figure, value=mean)

    @cached_property
    def _judgements(self) -> dict[tuple[str, str], Json]:
        return {(row["id"], row["arm"]): row for row in self.comparison.get("comparisons", [])}

    def judged(self, bench: str, arm: str = "default") -> Json:
        return self._judgements.get((bench, arm), {})

    def change(self, bench: str, arm: str = "default") -> Figure | None:
        """Against the baseline, as a fraction; in ns, like the figures beside it."""
        judged = self.judged(bench, arm)
        if not judged:
            return None
        marks = {*self.rows(bench, arm)[1], *(self.baseline or self).rows(bench, arm)[1]}
        keys = ("change", "low", "high")
        return spread([member(judged, "ns") or judged], keys, tuple(sorted(marks)))

    def start(self, bench: str) -> float | None:
        """The baseline's figure, as that change took it."""
        judged = self.judged(bench)
        return figure_at(member(judged, "ns") or judged, "before")

    def arm_change(self, bench: str, arm: str) -> Figure | None:
        """Against the default arm of the same runs."""
        rows, marks = self.rows(bench, arm)
        pairs = [member(row, "versus_default") for row in rows]
        return spread(pairs, ("change", "change_low", "change_high"), marks, geometric=False)

    def breakdown(self, event: str) -> Breakdown | None:
        return self.breakdowns.get(event)

    @cached_property
    def breakdowns(self) -> dict[str, Breakdown]:
        return {event: found for event in EVENTS if (found := self._pool_breakdowns(event))}

    def _pool_breakdowns(self, event: str) -> Breakdown | None:
        bench = EVENTS[event][1]
        runs = [result for result in self._pooled(bench, "default")[0] if result.breakdown(event)]
        statuses = (run.rows.get((bench, "default"), {}).get("status") for run in runs)
        runs, disturbed = _quiet_if_any(runs, (status == DISTURBED for status in statuses))
        entries = [run.breakdown(event) or {} for run in runs]
        total = _mean(entries, "total")
        if total is None or total <= 0:
            return None
        figure = self.figure(bench)
        parts = (part for entry in entries for part in objects(entry.get("by_mitigation")))
        steps = _grouped(objects(entries[0].get("lines")), "mitigation")
        lines = {
            name: _line(found, steps.get(name, [{}])[0])
            for name, found in _grouped(parts, "mitigation").items()
        }
        listed = (saving for run in runs for saving in objects(run.document.get("savings")))
        savings = _grouped((saving for saving in listed if saving.get("event") == event), "options")
        return Breakdown(
            figure.value if figure and figure.value > 0 else total,
            lines,
            self.marks(disturbed or any(line.disturbed for line in lines.values())),
            _estimate(entries, ("cost", "cost_low", "cost_high")),
            _any(entries, "lower_bound"),
            {
                options: Saving(
                    _estimate(found), _any(found, "lower_bound"), _names(found, "unknown")
                )
                for options, found in savings.items()
            },
            _names(entries, "unknown"),
        )
