# SPDX-License-Identifier: GPL-2.0-only
"""What the results were measured on, and where that differed."""

import json

from spectoll_lab.plan import cmdline
from spectoll_lab.report.document import Section, Table, plain
from spectoll_lab.report.load import Result, member
from spectoll_lab.report.study import Study, unique

IDENTITY = ("cpu", "microcode", "kernel")
SETTINGS = ("compiler", "cmdline", "hypervisor", "emulator", "smt", "governor", "clocksource")
MOST_NAMED = 8
# These find the kernel and its root, or are a sweep's own.
_PLUMBING = ("BOOT_IMAGE=", "init=", "initrd=", "rdinit=", "root=", "virtme", "spectoll_lab")


def boot_options(result: Result) -> list[str]:
    words = cmdline.split(plain(result.machine.get("cmdline") or ""))
    return [word for word in words if not word.startswith(_PLUMBING)]


def _word(value: object) -> str:
    return plain(json.dumps(value) if isinstance(value, bool | list | dict) else value)


def _facts(result: Result, common_options: set[str]) -> dict[str, object]:
    machine, sweep = result.machine, result.sweep
    facts = {
        **member(machine, "mitigations"),
        **{key: machine.get(key) for key in IDENTITY + SETTINGS},
    }
    facts |= {f"task {key}": value for key, value in member(machine, "task").items()}
    facts |= {f"host {k}": v for k, v in member(member(sweep, "host"), "mitigations").items()}
    facts["module"] = "loaded" if machine.get("module") else "not loaded"
    own = [word for word in boot_options(result) if word not in common_options]
    facts["cmdline"] = " ".join(own) or "only what all share"
    facts["kexec"] = sweep.get("kexec")
    return facts


def _some(names: list[str]) -> str:
    more = len(names) - MOST_NAMED
    return "; ".join(names[:MOST_NAMED]) + (f"; and {more} more" if more > 0 else "")


def section(study: Study) -> Section:
    seen: dict[str, dict[str, dict[str, None]]] = {}
    shared = set.intersection(*(set(boot_options(result)) for result in study.loaded.results))
    for cell in study.cells:
        for result in cell.results:
            for fact, value in _facts(result, shared).items():
                seen.setdefault(fact, {}).setdefault(_word(value), {})[cell.name] = None
    common = [f"{fact} {next(iter(seen[fact]))}" for fact in IDENTITY if len(seen[fact]) == 1]
    differing = [
        [fact, value, _some(list(names))]
        for fact, values in seen.items()
        if len(values) > 1
        for value, names in values.items()
    ]
    sampled = [[cell.name, str(len(cell.results)), str(cell.boots)] for cell in study.cells]
    notes = unique(plain(n) for cell in study.compared for n in cell.comparison.get("notes", []))
    notes += unique(
        f"{cell.name}: {plain(warning)}"
        for cell in study.cells
        for result in cell.results
        if isinstance(warnings := result.document.get("warnings"), list)
        for warning in warnings
    )
    found = Section("What differed between the machines", points=notes)
    found.paragraphs += [f"Throughout: {'; '.join(common)}."] * bool(common)
    found.parts += [Table("Differences", ["what", "value", "in"], differing)] * bool(differing)
    found.parts.append(Table("Samples", ["configuration", "results", "boots"], sampled))
    return found
