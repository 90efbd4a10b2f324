# SPDX-License-Identifier: GPL-2.0-only
"""What the mitigations cost in all and one by one, and what each boot option would save."""

from collections.abc import Iterable, Mapping, Sequence

from spectoll_lab.report.cell import EVENTS, Breakdown, Cell, Saving
from spectoll_lab.report.document import (
    EMULATED,
    REST,
    Chart,
    Figure,
    Section,
    Table,
    marked,
    number,
    plain,
    share,
)
from spectoll_lab.report.study import Study, unique

_MOST_MACHINES = 4
_SHARES = "% of the time"


def event_names(events: Iterable[str]) -> list[str]:
    return [EVENTS[event][0].removeprefix("a ") for event in events]


def saving_text(saving: Saving | None, whole: float) -> str:
    if saving is None:
        return "-"
    # What it adds must not stand alone where what it removes has no price.
    if saving.unknown and saving.ns and saving.ns.value <= 0:
        return "?"
    if saving.ns and not (saving.ns.value or saving.ns.low or saving.ns.high):
        return "-"
    return share(saving.ns, whole, saving.lower_bound)


def caveats(breakdowns: Sequence[Breakdown]) -> list[str]:
    """What must be said beside any saving that these predict."""
    unpriced = unique(
        n for b in breakdowns for saving in b.savings.values() for n in saving.unknown
    )
    notes = ["Direct costs; >= is a lower bound. Each option gives up a protection."]
    if any(line.estimated for b in breakdowns for line in b.lines.values()):
        notes.append("An estimate: the branches were counted on other kernels.")
    if unpriced:
        notes.append(f"Also changed, but not priced: {', '.join(unpriced)}.")
    return notes


def _stacked(caption: str, unit: str, bars: Mapping[str, Breakdown], study: Study) -> list[Chart]:
    """No chart, if nothing in it has a price."""
    names = unique(n for b in bars.values() for n, line in b.lines.items() if line.value)
    series: dict[str, list[Figure | None]] = {name: [] for name in [*names, REST]}
    for bar in bars.values():
        scale = 100 / bar.total if unit == _SHARES else 1
        values = {name: line.value for name, line in bar.lines.items()} | {REST: bar.rest}
        for name, figures in series.items():
            value = values.get(name)
            figures.append(None if value is None else Figure(scale * value, marks=bar.marks))
    labels = {name: study.titles.get(name, name) for name in names}
    labels[REST] = "The work, and what has no price"
    if any(line.estimated for bar in bars.values() for line in bar.lines.values()):
        unit += ", at the middle estimates"
    return [Chart("stacked", caption, unit, list(bars), series, labels)] if names else []


def _cost(breakdown: Breakdown) -> str:
    if breakdown.lower_bound and not (breakdown.cost and breakdown.cost.value):
        return "?"
    return share(breakdown.cost, breakdown.total, breakdown.lower_bound)


def _sentence(name: str, cell: Cell) -> str:
    shares = [
        f"{_cost(b)} of {EVENTS[event][0]}".replace(">=", "at least").replace(
            "?", "an unknown part"
        )
        for event, b in cell.breakdowns.items()
        if not b.marks
    ]
    if not shares:
        return f"{name} was too noisy for a total. Measure again when it is quiet."
    listed = ", ".join(shares[:-1]) + " and " * (len(shares) > 1) + shares[-1]
    return f"On {name}, mitigations take {listed}."


def _columns(first: str, cell: Cell) -> list[str]:
    pairs = zip(event_names(cell.breakdowns), cell.breakdowns.values(), strict=True)
    return [first, *(marked(name, breakdown.marks) for name, breakdown in pairs)]


def _savings(cell: Cell, suffix: str) -> list[Table]:
    found = list(cell.breakdowns.values())
    rows = [
        [options, *(saving_text(b.savings.get(options), b.total) for b in found)]
        for options in unique(options for b in found for options in b.savings)
    ]
    caption = f"What a reboot would save{suffix}"
    return [Table(caption, _columns("with", cell), rows, notes=caveats(found))] * bool(rows)


def _parts(cell: Cell, suffix: str, study: Study) -> Table:
    found = list(cell.breakdowns.values())
    rows = [
        ["Time, ns", *(number(b.total) for b in found)],
        ["All mitigations", *map(_cost, found)],
    ]
    weights: dict[str, float] = {}
    for b in found:
        for name, line in b.lines.items():
            weights[name] = weights.get(name, 0) + (line.value or 0) / b.total
    estimated = {name for b in found for name, line in b.lines.items() if line.estimated}
    for name in sorted(weights, key=lambda name: -weights[name]):
        cells = [
            share(part.figure, b.total, part.lower_bound) if (part := b.lines.get(name)) else "-"
            for b in found
        ]
        rows.append([f"  {study.titles.get(name, name)}{' *' * (name in estimated)}", *cells])
    notes = ["* An estimate, counted on other kernels."] * bool(estimated)
    if any("?" in row for row in rows):
        notes.append("? Not priced, and in no total.")
    if unknown := unique(name for b in found for name in b.unknown):
        notes.append(f"May be in force too, and in no total: {', '.join(unknown)}.")
    if any(result.rebuilt for result in cell.results):
        notes.append("The results had no totals, so spectoll rebuild worked these out.")
    return Table(f"Where the time goes{suffix}", _columns("", cell), rows, notes=notes)


def _weight(cell: Cell) -> float:
    return sum(b.cost.value / b.total for b in cell.breakdowns.values() if b.cost)


def _subjects(study: Study) -> list[Cell]:
    """For each machine, the baseline; or, where that has nothing on, the costliest other."""
    machines: dict[str, list[Cell]] = {}
    for cell in study.cells:
        if not cell.marks() and any(b.lines for b in cell.breakdowns.values()):
            machines.setdefault(cell.target, []).append(cell)
    return [
        next((cell for cell in cells if not cell.baseline), None) or max(cells, key=_weight)
        for cells in machines.values()
    ]


def section(study: Study) -> Section:
    found = Section("Total and savings", leading=True)
    cells = _subjects(study)
    for cell in cells[:_MOST_MACHINES]:
        suffix = f": {cell.name}" if len(study.cells) > 1 else ""
        name = f"{cell.target}, Linux {cell.results[0].machine.get('kernel') or 'unknown'}"
        name = (
            cell.name
            if len(study.targets) > 1
            else marked(plain(name), (cell.name,) * bool(suffix))
        )
        found.paragraphs.append(_sentence(name, cell))
        bars = dict(zip(event_names(cell.breakdowns), cell.breakdowns.values(), strict=True))
        found.parts += _stacked(f"Time spent on mitigations{suffix}", _SHARES, bars, study)
        found.parts += [*_savings(cell, suffix), _parts(cell, suffix, study)]
    if cells[_MOST_MACHINES:]:
        found.paragraphs.append("The other machines are under 'The breakdown'.")
    return found


def _row(name: str, breakdown: Breakdown) -> list[str]:
    lines = breakdown.lines.items()
    priced = [
        f"{n} {'>= ' * line.lower_bound}{number(line.value)}{'*' * line.estimated}"
        for n, line in lines
        if line.value is not None
    ]
    return [
        marked(name, breakdown.marks),
        number(breakdown.total),
        ", ".join(priced) or "-",
        number(breakdown.rest),
        ", ".join(n for n, line in lines if line.value is None) or "-",
        "-" if EMULATED in breakdown.marks else _cost(breakdown),
    ]


def breakdowns(study: Study) -> Section:
    found = Section(
        "The breakdown",
        [
            "Each mitigation's direct cost; a process switch includes its system calls. "
            "A figure with * is an estimate, and >= marks a lower bound. The rest is the work "
            "itself, refilling caches and predictors, and what has no price."
        ],
    )
    columns = ["configuration", "total", "mitigations", REST, "not priced", "share"]
    for event, (what, _) in EVENTS.items():
        if bars := {cell.name: b for cell in study.cells if (b := cell.breakdown(event))}:
            # One bar would only repeat the first section's.
            if len(study.cells) > 1:
                found.parts += _stacked(what.capitalize(), "ns", bars, study)
            rows = [_row(name, breakdown) for name, breakdown in bars.items()]
            found.parts.append(Table(f"{what.capitalize()}, ns", columns, rows))
    return found
