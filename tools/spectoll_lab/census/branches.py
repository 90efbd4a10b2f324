# SPDX-License-Identifier: GPL-2.0-only
"""Whether every return, or every indirect branch, went through the thunk that is in force."""

import re
from collections import Counter
from dataclasses import dataclass

from spectoll_lab.census import tally
from spectoll_lab.census.code import Code, Instruction
from spectoll_lab.census.file import Check
from spectoll_lab.census.stream import Edges, Marked


@dataclass(frozen=True)
class _Step:
    count: str  # what it protects
    thunks: tuple[str, ...]  # the kinds of thunk that are its own


STEPS = {
    "safe_return": _Step("returns", ("safe_ret",)),
    "counted_return": _Step("returns", ("call_depth",)),
    "thunked_return": _Step("returns", ("retbleed", "its")),
    "retpoline": _Step("indirect_branches", ("retpoline",)),
    "fenced_branch": _Step("indirect_branches", ("lfence",)),
    "its_branch": _Step("indirect_branches", ("its",)),
}
# Call depth tracking counts a retpoline's call and return itself, and so leaves that RET bare.
_COUNTED_RETPOLINE = re.compile(r"__x86_indirect_(call_|jump_)?thunk_\w+")
_UPPER_HALF = 32  # of a cache line, where ITS does not reach


def _last_byte(branch: Instruction) -> int:
    return branch.address + branch.size - 1


def _place(branch: Instruction) -> str:
    return f"{branch.function.name}+{branch.address - branch.function.address:#x}"


def _known_gap(branch: Instruction, for_its: bool) -> str | None:
    """Not by design, but no patch's doing either: these are reported, and fail nothing."""
    if branch.kind == "ret" and branch.function.name == "irqentry_exit":
        return "a static call that the kernel turns into a RET before it chooses its thunk"
    if for_its and branch.kind == "indirect" and branch.operands.isalnum():
        unpadded = 3 if branch.operands[-1].isdigit() else 2
        if (branch.address + unpadded - 1) & _UPPER_HALF:
            return "the prefixes that pad it carry its end into the next cache line"
    return None


class Taken:
    """The branches of every path that one operation ran."""

    def __init__(self, code: Code, marked: Marked) -> None:
        edges: Edges = Counter(marked.edges)
        for windows in marked.passes.values():
            for path in windows.paths:
                edges.update(tally.edges_of(path))
        self.any = bool(edges)
        self._counts = tally.tally(code, edges)
        self._bare: dict[str, list[Instruction]] = {"returns": [], "indirect_branches": []}
        self._fenced: list[Instruction] = []
        for number in sorted({target for _, target in edges}):
            last, fenced = code[number].last, tally.is_fenced(code[number])
            if last.kind == "ret" and last.function.family != "return_thunk":
                self._bare["returns"].append(last)
            elif last.kind == "indirect" and last.function.kind != "its":
                (self._fenced if fenced else self._bare["indirect_branches"]).append(last)

    def _users(self, step: _Step, thunk: str) -> list[str]:
        return sorted(name for name, key in self._counts if key == f"{step.count}.{thunk}")

    def check(self, name: str, check: Check) -> None:
        """Give `check` its outcome."""
        step = STEPS[name]
        noun = "return" if step.count == "returns" else "indirect branch"
        used = [thunk for thunk in step.thunks if self._users(step, thunk)]
        if not check.active:
            if used:
                check.outcome, check.function = "failed", self._users(step, used[0])[0]
                check.reason = f"it is off, but a {noun} in {check.function} uses its thunk"
            return
        bare = self._bare[step.count] + (self._fenced if name == "retpoline" else [])
        if for_its := (used[0] if used else step.thunks[-1]) == "its":
            bare = [each for each in bare if not _last_byte(each) & _UPPER_HALF]
        if name == "counted_return":
            bare = [each for each in bare if not _COUNTED_RETPOLINE.fullmatch(each.function.name)]
        for each in bare:
            if gap := _known_gap(each, for_its):
                check.function = each.function.name
                check.reason = f"a bare {noun} at {_place(each)}: {gap}"
        bare = [each for each in bare if not _known_gap(each, for_its)]
        others = sorted(
            function
            for function, key in self._counts
            if key.startswith("returns.") and key[8:] not in (*step.thunks, "untraining")
        )
        if bare:
            check.outcome, check.function = "failed", bare[0].function.name
            check.reason = f"a bare {noun} at {_place(bare[0])}"
        elif others and step.count == "returns":
            check.outcome, check.function = "failed", others[0]
            check.reason = f"a return in {others[0]} uses another thunk"
