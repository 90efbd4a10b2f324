# SPDX-License-Identifier: GPL-2.0-only
"""What a history says: for people, as a report's sections, and for programs, as JSON."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from spectoll_lab.history.changes import Change, Trend
from spectoll_lab.history.machines import Machine, started
from spectoll_lab.report.document import Figure, Report, Section, number, percent, plain
from spectoll_lab.report.load import Json, Result

Trends = Mapping[Machine, Sequence[Trend]]
MOST_NAMED = 5


def _path(result: Result, given: Sequence[Path]) -> str:
    """As the user would write it, from the PATH that led to it."""
    top = next(path for path in given if result.path.is_relative_to(path.absolute()))
    return str(top / result.path.relative_to(top.absolute()))


def _changes(trends: Sequence[Trend]) -> list[Change]:
    found = (change for trend in trends for change in trend.changes)
    return sorted(found, key=lambda change: (change.first, change.last_before))


def as_json(trends: Trends, warnings: list[str], given: Sequence[Path]) -> Json:
    def describe(machine: Machine, change: Change) -> Json:
        first = machine.results[change.first]
        keys = ("id", "arm", "change", "low", "high", "verdict", "before", "after", "unit")
        return {key: change.judged.get(key) for key in keys} | {
            "machine": machine.name,
            "first": _path(first, given),
            "last_before": _path(machine.results[change.last_before], given),
            "started": first.document["run"]["started"],
            "differences": change.differences,
            "breakdown": change.lines,
        }

    return {
        "changes": [describe(m, change) for m, rows in trends.items() for change in _changes(rows)],
        "odd": [
            {"id": bench, "arm": arm, "result": _path(machine.results[position], given)}
            for machine, rows in trends.items()
            for trend in rows
            for bench, arm in [trend.series.key]
            for position in trend.odd
        ],
        "warnings": warnings,
    }


def _some(words: Sequence[str], joint: str = ", ") -> str:
    more = len(words) - MOST_NAMED
    return joint.join(words[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _fact(value: object) -> str:
    return plain(value if isinstance(value, str | None) else json.dumps(value))[:60]


def _row_sentence(change: Change) -> str:
    judged = change.judged
    text = f"{change.series.name} got {judged['verdict']}"
    if judged.get("change") is not None:
        text += f": {percent(Figure(judged['change'], judged.get('low'), judged.get('high')))}"
    text += f", from {number(judged['before'])} to {number(judged['after'])} {judged['unit']}."
    if change.series.is_floor:
        text += " It times only the method's own floor."
    moved = [f"{plain(line['part'])} {number(line['difference'], '+')} ns" for line in change.lines]
    return text + (f" In its breakdown: {_some(moved)}." if moved else "")


def _points(machine: Machine, trends: Sequence[Trend], given: Sequence[Path]) -> Iterator[str]:
    for _, group in groupby(_changes(trends), lambda change: (change.first, change.last_before)):
        changes = list(group)
        first = machine.results[changes[0].first]
        day = f" ({time:%Y-%m-%d})" if (time := started(first)) else ""
        facts = [
            f"{plain(fact['name'])} from {_fact(fact['before'])} to {_fact(fact['after'])}"
            for fact in changes[0].differences
        ]
        yield " ".join(
            [
                f"From {plain(_path(first, given))}{day} on,",
                *map(_row_sentence, changes),
                f"Since the result before it, these changed: {_some(facts, '; ')}."
                if facts
                else "Nothing that is recorded about the machine changed then.",
            ]
        )
    latest = len(machine.results) - 1
    if names := [trend.series.name for trend in trends if latest in trend.odd]:
        yield (
            f"The latest result, {plain(_path(machine.results[latest], given))}, stands apart in "
            f"{_some(names)}. One result cannot tell a change from a bad night: measure again."
        )


def _section(machine: Machine, trends: Sequence[Trend], given: Sequence[Path]) -> Section:
    searched = sum(trend.was_searched for trend in trends)
    changed = sum(bool(trend.changes) for trend in trends)
    text = f"{_count(len(machine.results), 'result')}. "
    if searched:
        text += f"Of {_count(searched, 'row')}, {changed or 'none'} can be shown to have changed."
    else:
        text += "Finding a change takes at least 4 in which a row is ok."
    if odd := {position for trend in trends for position in trend.odd}:
        text += f" In {_count(len(odd), 'result')}, a value stood alone and was left out."
    return Section(machine.name, [text], list(_points(machine, trends, given)))


def write(trends: Trends, warnings: list[str], given: Sequence[Path]) -> Report:
    """A section for each machine, in the order of `trends`."""
    rows = [trend for machine in trends.values() for trend in machine]
    slower = sum(trend.got_slower for trend in rows)
    if slower:
        title = f"The latest change of {_count(slower, 'row')} is a slowdown"
    elif any(trend.was_searched for trend in rows):
        title = "No row's latest change is a slowdown"
    else:
        title = "Too few results to find a change"
    return Report(title, warnings, [_section(*item, given) for item in trends.items()])
