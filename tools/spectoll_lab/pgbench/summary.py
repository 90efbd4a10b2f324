# SPDX-License-Identifier: GPL-2.0-only
"""The tests' results as one, and its table. Every figure and verdict in it is spectoll's."""

import textwrap
from typing import Any

from spectoll_lab.pgbench.plan import MIB
from spectoll_lab.pgbench.study import Result, Study

_HEADINGS = ("mode", "arm", "tps", "relative", "95% interval", "client", "server", "verdict")
_ALIGNMENTS = "<<>><>><"


def merge(study: Study) -> Result:
    """One ordinary result, with a skipped row for each test that could not be set up."""
    rows = [row for result in study.results for row in result["results"]]
    arms = dict.fromkeys(row["arm"] for row in rows)
    rows += [
        {"id": f"app.pgbench.{mode}.{size}", "arm": arm, "status": "skipped", "reason": reason}
        for size, reason in study.skipped.items()
        for mode in study.plan.modes
        for arm in arms
    ]
    warnings = [
        f"{result['results'][0]['id']}: {warning}"
        for result in study.results
        for warning in result.get("warnings", [])
    ]
    return study.results[0] | {"results": rows, "warnings": warnings}


def _relative(change: float | None) -> str:
    return "" if change is None else f"{100 * (1 + change):.1f}%"


def _microseconds(ns: float | None) -> str:
    return "-" if ns is None else f"{ns / 1000:.1f}"


def _cells(row: dict[str, Any]) -> list[str]:
    versus = row.get("versus_default", {})
    low, high = _relative(versus.get("change_low")), _relative(versus.get("change_high"))
    return [
        row["pgbench"]["mode"],
        row["arm"],
        f"{row['value']:.0f}",
        _relative(0 if row["arm"] == "default" else versus.get("change")),
        f"{low[:-1]}-{high}" if low else "",
        _microseconds(row["app"]["client_cpu_ns_per_op"]),
        _microseconds(row["app"]["server_cpu_ns_per_op"]),
        row.get("verdict", ""),
    ]


def _title(facts: dict[str, Any]) -> str:
    limit = facts["memory_limit_bytes"]
    return (
        f"{facts['size']}: scale {facts['scale']}, {facts['database_bytes'] // MIB} MiB"
        + (f" in a cgroup of {limit // MIB} MiB" if limit else "")
        + f"; {facts['clients']} clients, {facts['seconds']} s a round"
    )


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, 80, initial_indent=indent, subsequent_indent=indent, break_long_words=False
    )


def table(result: Result) -> str:
    measured = [row for row in result["results"] if "value" in row]
    cells = [list(_HEADINGS), *map(_cells, measured)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    heading, *body = (
        "".join(
            f"  {cell:{alignment}{width}}"
            for cell, alignment, width in zip(line, _ALIGNMENTS, widths, strict=True)
        ).rstrip()
        for line in cells
    )
    machine, first = result["machine"], result["results"][0]["pgbench"]
    title = f"PostgreSQL {first['server_version']} on {machine.get('cpu')}"
    lines = [
        _wrapped(f"{title}, Linux {machine['kernel']}"),
        "Relative is to the default arm. Client and server: us of CPU for a transaction.",
    ]
    if machine.get("emulated"):
        lines.append("EMULATED: these times mean nothing, and are not costs.")
    for row, line in zip(measured, body, strict=True):
        if _title(row["pgbench"]) not in lines:
            lines += ["", _title(row["pgbench"]), heading]
        lines.append(line)
    doubts: dict[str, list[str]] = {}
    for row in result["results"]:
        if row["status"] != "ok":
            name = f"{row['id'].removeprefix('app.pgbench.')} ({row['arm']})"
            doubts.setdefault(f"{row['status']}: {row['reason']}", []).append(name)
    for doubt, names in doubts.items():
        lines += ["", _wrapped(doubt), _wrapped(", ".join(names), "  ")]
    return "\n".join(lines)
