# SPDX-License-Identifier: GPL-2.0-only
"""Census files: what each kernel executed, and what changed since the first."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from spectoll_lab.census import against
from spectoll_lab.census.file import Census, Counts
from spectoll_lab.census.text import TITLES, change_lines
from spectoll_lab.report.document import Section, Table, counted, plain

_COLUMNS = {
    "instructions": "instr.",
    "returns": "RET",
    "indirect_branches": "indirect",
    "cr3_writes": "CR3",
    "msr_writes": "MSR",
    "verw": "VERW",
    "lfence": "LFENCE",
}


def _table(caption: str, first: str, counts: Mapping[str, Counts], folded: bool) -> Table:
    rows = [
        [plain(name), *(f"{each.get(key, 0):.2f}".rstrip("0").rstrip(".") for key in _COLUMNS)]
        for name, each in counts.items()
    ]
    return Table(caption, [first, *_COLUMNS.values()], rows, folded)


def _notes(census: Census) -> Iterator[str]:
    yield f"In force: {plain(', '.join(census.active) or 'no mitigation')}."
    if census.unmatched:
        names = ", ".join(each.mitigation for each in census.unmatched)
        yield f"The guest could not match the real machine in: {plain(names)}."
    for each in census.operations:
        if not each.counts:
            yield plain(f"{each.id} was not counted: {each.reason}")
    if outcomes := [check.outcome for check in census.checks or []]:
        yield (
            f"Checks that each mitigation ran: {outcomes.count('ok')} passed, "
            f"{outcomes.count('failed')} failed, {outcomes.count('skipped')} skipped. "
            "They cover only the paths that ran, and are no proof of safety."
        )


def _tables(name: str, census: Census) -> Iterator[Table]:
    cpu = f" on an emulated {census.guest.cpu}" if census.guest else ""
    totals = {TITLES.get(bench, bench): each.counts for bench, each in census.counted.items()}
    table = _table(plain(f"{name}: Linux {census.kernel}{cpu}"), "operation", totals, False)
    table.notes += _notes(census)
    yield table
    for bench, each in census.counted.items():
        if each.functions:
            yield _table(plain(f"{name}: {bench}, by function"), "function", each.functions, True)


def section(censuses: Mapping[Path, Census]) -> Section:
    found = Section("Instructions counted", leading=bool(censuses))
    found.paragraphs.append("What the kernel executed for one operation. These are not times.")
    stems = [path.stem for path in censuses]
    first = next(iter(censuses.values()), None)
    failures = []
    for path, census in censuses.items():
        name = census.label or (path.stem if stems.count(path.stem) == 1 else str(path))
        failures += [
            plain(f"FAILED in {name}: {check.mitigation}, {check.id}: {check.reason}")
            for check in census.checks or []
            if check.outcome == "failed"
        ]
        found.parts += _tables(name, census)
        if first and census is not first and census.counted.keys() & first.counted.keys():
            changes = against.changes(first, census, 0)
            moved = len({(change.id, change.count) for change in changes if not change.undecided})
            found.points.append(
                f"{plain(name)}: {counted(moved, 'count')} changed since the first census."
            )
            lines = change_lines(first, msgspec.structs.replace(census, changes=changes), False)
            found.verbatim += [""] * bool(found.verbatim) + list(lines)
    found.points[:0] = failures
    return found
