# SPDX-License-Identifier: GPL-2.0-only
"""Whether each mitigation ran its steps where the table says, and only if it is in force."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from spectoll_lab.census import branches, visits
from spectoll_lab.census.code import Code
from spectoll_lab.census.file import Check
from spectoll_lab.census.operation import common_paths, per_operation
from spectoll_lab.census.stream import Marked
from spectoll_lab.census.table import Mitigation
from spectoll_lab.census.visits import Visit

_NOUNS = {
    "cr3_write": "CR3 write",
    "spec_ctrl_write": "SPEC_CTRL write",
    "pred_cmd_write": "IBPB",
    "flush_cmd_write": "L1D flush",
    "verw": "VERW",
    "bhb_clear": "BHB clear",
    "swapgs_fence": "LFENCE after SWAPGS",
    "rsb_fill": "RSB fill",
}
_LOADS_ADDRESS_SPACE = re.compile(r"switch_mm\w*|load_new_mm_cr3")


def _noun(mitigation: Mitigation) -> str:
    return _NOUNS.get(mitigation.step or "", mitigation.step or "")


def _expected(mitigation: Mitigation, visit: Visit) -> int:
    syscall, fault = (mitigation.counts.get(event, 0) for event in ("syscall", "page_fault"))
    if visit.entry.kind == "int80":  # a system call that comes in as an exception does
        return max(syscall, fault)
    return syscall if visit.entry.family == "syscalls" else fault


def _ran(mitigation: Mitigation, visit: Visit) -> list[str]:
    early = () if mitigation.step in visits.EXIT_STEPS else visit.on_entry
    return [function for step, function in (*early, *visit.on_exit) if step == mitigation.step]


def _fault(mitigation: Mitigation, active: bool, visit: Visit) -> tuple[str, str] | None:
    """The function at fault, and what is wrong."""
    ran, expected, noun = _ran(mitigation, visit), _expected(mitigation, visit), _noun(mitigation)
    path = f"on the path from {visit.entry.name}"
    if not active:
        return (ran[0], f"it is off, but {ran[0]} runs a {noun} {path}") if ran else None
    if len(ran) >= expected:
        return None
    entered = any(step == mitigation.step for step, _ in visit.on_entry)
    if entered or mitigation.step in visits.EXIT_STEPS:
        return visit.exit.name, f"no {noun} before {visit.exit.name} returns to user mode, {path}"
    return visit.entry.name, f"no {noun} after the entry at {visit.entry.name}"


class _Paths:
    """What one benchmark ran."""

    def __init__(self, code: Code, marked: Marked) -> None:
        find = visits.Visits(code)
        every = {path for each in marked.passes.values() for path in each.paths}
        path, _ = common_paths(marked.passes["batch"])[0]
        self.ops = marked.passes["batch"].ops
        self.usual = list(find(path))
        self.visits = dict.fromkeys([*self.usual, *(v for p in sorted(every) for v in find(p))])
        # A switch's steps are those that no entry or exit accounts for.
        self.within = Counter(visits.steps_of(code, path))
        self.within -= Counter(s for v in self.usual for s in (*v.on_entry, *v.on_exit))
        self.switches = sum(
            each.starts_function and each.function.family == "context_switches"
            for number in path
            for each in code[number].instructions
        )

    def at_crossings(self, mitigation: Mitigation, check: Check) -> None:
        """Every visit of every path must have its steps."""
        active = bool(check.active)
        check.expected = per_operation(
            active * sum(_expected(mitigation, visit) for visit in self.usual), self.ops
        )
        check.found = per_operation(sum(len(_ran(mitigation, v)) for v in self.usual), self.ops)
        faults = (_fault(mitigation, active, visit) for visit in self.visits)
        if fault := next(filter(None, faults), None):
            check.outcome, (check.function, check.reason) = "failed", fault

    def at_switches(self, mitigation: Mitigation, check: Check) -> None:
        """On the commonest path only: a kernel thread that comes between changes the rules."""
        where, switches = "__switch_to_asm", self.switches
        if not mitigation.between_threads:
            where = "switch_mm_irqs_off"
            switches = sum(
                count
                for (step, function), count in self.within.items()
                if step == "cr3_write" and _LOADS_ADDRESS_SPACE.fullmatch(function)
            )
        expected = bool(check.active) * switches * mitigation.counts["process_switch"]
        ran = [function for step, function in self.within.elements() if step == mitigation.step]
        check.expected, check.found = (per_operation(n, self.ops) for n in (expected, len(ran)))
        if len(ran) < expected:
            check.outcome, check.function = "failed", where
            check.reason = f"no {_noun(mitigation)} at a switch in {where}"
        elif ran and not check.active:
            check.outcome, check.function = "failed", ran[0]
            check.reason = f"it is off, but {ran[0]} runs a {_noun(mitigation)}"


def checks_of(
    code: Code, marked: Marked, table: Sequence[Mitigation], states: dict[str, str]
) -> Iterator[Check]:
    """One for each mitigation that has a step where this operation went."""
    paths = _Paths(code, marked) if marked.passes else None
    taken = branches.Taken(code, marked)
    for mitigation in table:
        at_switch = mitigation.counts.get("process_switch")
        if not (mitigation.step and taken.any) or (at_switch and paths and not paths.switches):
            continue
        check = Check(mitigation=mitigation.name, id=marked.id, outcome="ok")
        state = states.get(mitigation.name, "unknown")
        check.active = None if state == "unknown" else state == "on"
        if check.active is None:
            check.outcome, check.reason = "skipped", "the guest's sysfs does not say if it is on"
        elif mitigation.step in branches.STEPS:
            taken.check(mitigation.step, check)
        elif mitigation.step not in visits.STEPS:
            check.outcome, check.reason = "skipped", "the census does not know its instructions"
        elif not paths:
            check.outcome, check.reason = "skipped", "a command's counts keep no order"
        else:
            (paths.at_switches if at_switch else paths.at_crossings)(mitigation, check)
        yield check
