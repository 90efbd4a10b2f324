# SPDX-License-Identifier: GPL-2.0-only
"""The breakdown's claim, held against what rebooting really changed."""

from dataclasses import dataclass, replace

from spectoll_lab.report.cell import EVENTS, Breakdown, Cell, Saving
from spectoll_lab.report.differences import boot_options
from spectoll_lab.report.document import (
    Figure,
    Section,
    Table,
    marked,
    number,
    plain,
    scaled,
    with_interval,
)
from spectoll_lab.report.study import Study

# The line for a switch's own system calls. It is a measured total, so no prediction holds it.
SYSCALLS = "syscalls"


@dataclass
class Net:
    """By how many ns the model says that an event moves: by boot option, or by mitigation."""

    priced: dict[str, float]
    unpriced: list[str]

    @property
    def value(self) -> float:
        return sum(self.priced.values())


@dataclass
class Check:
    cell: Cell
    event: str
    measured: Figure
    net: Net
    options: str = ""  # if the baseline predicted a saving for just these

    @property
    def error(self) -> str:
        if not self.net.priced:
            return "-"
        error = self.net.value - self.measured.value
        low, high = self.measured.low, self.measured.high
        # A share of a difference that may be zero means nothing.
        resolved = low is not None and high is not None and low * high > 0
        share = f", {100 * error / abs(self.measured.value):+z.0f}%" if resolved else ""
        return number(error, "+") + share


def _net(before: Breakdown, after: Breakdown) -> Net:
    """Of the mitigations that came, went, or take another number of steps."""
    net = Net({}, [])
    for name in before.lines | after.lines:
        old, new = before.lines.get(name), after.lines.get(name)
        if old and new and old.count == new.count:
            continue
        start, end = old.value if old else 0, new.value if new else 0
        if start is None or end is None:
            net.unpriced.append(name)
        else:
            net.priced[name] = end - start
    return net


def _saved(options: str, saving: Saving) -> Net:
    return Net({options: -saving.ns.value} if saving.ns else {}, saving.unknown)


def _asked(cell: Cell) -> set[str]:
    first = cell.results[0]
    return set(
        plain(first.sweep.get("cmdline") or "").split() if first.sweep else boot_options(first)
    )


def _options(cell: Cell, baseline: Cell, before: Breakdown) -> str:
    """Those of the baseline's savings that are all that this configuration adds."""
    added = _asked(cell) - _asked(baseline)
    return next((options for options in before.savings if set(options.split()) == added), "")


def _difference(cell: Cell, bench: str, marks: set[str]) -> Figure | None:
    change, start = cell.change(bench), cell.start(bench)
    if change is None or start is None:
        return None
    return replace(scaled(change, start), marks=tuple(sorted(marks | set(change.marks))))


def checks(study: Study) -> list[Check]:
    found = []
    for cell in study.cells:
        # Two kernels differ by more than their mitigations.
        if not cell.baseline or cell.baseline.kernel != cell.kernel:
            continue
        for event, before in cell.baseline.breakdowns.items():
            if not (after := cell.breakdown(event)):
                continue
            options = _options(cell, cell.baseline, before)
            net = _saved(options, before.savings[options]) if options else _net(before, after)
            marks = {*before.marks, *(() if options else after.marks)}
            measured = _difference(cell, EVENTS[event][1], marks)
            if measured and (net.priced or net.unpriced):
                found.append(Check(cell, event, measured, net, options))
    return found


def _cells(check: Check) -> list[str]:
    lines = ", ".join(f"{name} {number(value, '+')}" for name, value in check.net.priced.items())
    net = f"{number(check.net.value, '+')} = {lines}"
    return [
        check.cell.name,
        with_interval(check.measured, "+"),
        marked(net, check.measured.marks) if lines else "-",
        marked(check.error, check.measured.marks) if lines else "-",
        ", ".join(check.net.unpriced) or "-",
    ]


def section(found: list[Check]) -> Section:
    result = Section(
        "The check on our model",
        [
            "What rebooting changed against the baseline, beside what the breakdown predicts. "
            "The error is the prediction less the measurement. A prediction holds only direct "
            "costs, so refilling caches and predictors shows as error, as does what has no price."
        ],
    )
    for event, (what, _) in EVENTS.items():
        if rows := [_cells(check) for check in found if check.event == event]:
            columns = ["configuration", "measured", "predicted", "error", "not priced"]
            result.parts.append(Table(f"Change in {what}, ns", columns, rows))
    return result
