# SPDX-License-Identifier: GPL-2.0-only
"""A path, cut into visits to the kernel, with the steps of mitigations that each one ran.

The names of steps are those of ``spectoll mitigations --json``.
"""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from spectoll_lab.census.code import Code, Instruction, msr_written
from spectoll_lab.census.stream import Trace
from spectoll_lab.census.symbols import Function

_MSR_STEPS = {"0x48": "spec_ctrl_write", "0x49": "pred_cmd_write", "0x10b": "flush_cmd_write"}
_KIND_STEPS = {"cr3_write": "cr3_write", "verw": "verw", "div": "division"}
_RSB_ENTRIES = 32
# These protect only if nothing follows them but the return to user mode.
EXIT_STEPS = ("verw", "division")
STEPS = {*_MSR_STEPS.values(), *_KIND_STEPS.values()}
STEPS |= {"bhb_clear", "untraining", "swapgs_fence", "rsb_fill"}

Steps = tuple[tuple[str, str], ...]  # each with its function


@dataclass(frozen=True)
class Visit:
    """From an entry from user mode to the next return to it, which may be another task's."""

    entry: Function
    exit: Function
    on_entry: Steps
    on_exit: Steps


def steps_of(code: Code, path: Trace) -> Steps:
    """Every step, in order."""
    ran: list[Instruction] = [i for n in path for i in code[n].instructions if i.kind != "nop"]
    found = []
    calls = 0
    for index, (before, this) in enumerate(itertools.pairwise([*ran[:1], *ran])):
        function = this.function
        step = _KIND_STEPS.get(this.kind)
        if this.kind == "wrmsr":
            step = _MSR_STEPS.get(msr_written(ran[max(index - 32, 0) : index]))
        elif (before.kind, this.kind) == ("swapgs", "lfence"):
            step = "swapgs_fence"
        elif function.family == "bhb_clear" and before.function.family != "bhb_clear":
            step = "bhb_clear" if before.kind == "call" else None
        elif function.kind == "untraining" and not before.function.is_thunk:
            step = "untraining"
        elif function.family == "context_switches":
            calls = (calls if before.function is function else 0) + (this.kind == "call")
            step = "rsb_fill" if this.kind == "call" and calls % _RSB_ENTRIES == 0 else None
        if step:
            found.append((step, function.name))
    return tuple(found)


class Visits:
    """Finds them in any path of one boot."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._visit = functools.cache(self._make_visit)

    def _swaps_gs(self, path: Trace) -> list[Function]:
        return [i.function for n in path for i in self._code[n].instructions if i.kind == "swapgs"]

    def _make_visit(self, head: Trace, tail: Trace) -> Visit:
        entry = self._code[head[0]].first.function
        on_entry, on_exit = steps_of(self._code, head), steps_of(self._code, tail)
        if not tail:  # it never left the entry code
            on_exit = tuple(each for each in on_entry if each[0] in EXIT_STEPS)
            on_entry = tuple(each for each in on_entry if each[0] not in EXIT_STEPS)
        return Visit(entry, self._swaps_gs(tail or head)[-1], on_entry, on_exit)

    def __call__(self, path: Trace) -> Iterator[Visit]:
        """The visits that the path holds whole. It starts in user mode."""
        start = tail = 0
        head = None
        for index, number in enumerate(path):
            stretch = self._code[number]
            if not stretch.at_boundary:
                head = index if head is None else head
                tail = index + 1
            # A return that does not swap GS is that of an interrupt taken in the kernel.
            elif stretch.last.kind == "leave" and self._swaps_gs(path[tail : index + 1]):
                if head is None:
                    yield self._visit(path[start : index + 1], ())
                else:
                    yield self._visit(path[start : max(head, start + 1)], path[tail : index + 1])
                start = tail = index + 1
                head = None
