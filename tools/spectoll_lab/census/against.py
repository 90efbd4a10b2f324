# SPDX-License-Identifier: GPL-2.0-only
"""What changed between two censuses, and in which functions."""

import re
from collections.abc import Iterator, Mapping

from spectoll_lab.census.file import Census, Change, Counts, Operation

# In the order of their weight in a cover letter. Each is a count of its own, not part of another.
_COMPARED = (
    "verw",
    "lfence",
    "cr3_writes",
    "msr_writes",
    "returns",
    "thunked_returns",
    "indirect_branches",
    "thunked_indirect_branches",
    "instructions",
)
# Whether a branch takes an ITS thunk depends on where in a cache line it happens to lie.
_ITS = ("returns.its", "indirect_branches.its")
_ITS_THUNKS = re.compile(r"its_return_thunk|__x86_indirect_its_thunk_\w+|\(ITS thunk\)")
_USUAL_SHARE = 0.5


def _steady(counts: Counts, function: str | None, key: str, its: set[str]) -> float:
    """The count, less what addresses alone can move."""
    value = counts.get(key, 0)
    if (thunked := f"{key.removeprefix('thunked_')}.its") in its and key.startswith("thunked_"):
        return value - counts.get(thunked, 0)
    if key == "instructions" and its:
        if function and _ITS_THUNKS.fullmatch(function):
            return 0
        # A thunk is one instruction, and an indirect branch without one is padded with a NOP.
        value -= sum(counts.get(each, 0) for each in its) if function is None else 0
        value -= counts.get("nops", 0) if "indirect_branches.its" in its else 0
    return value


def repeats(operation: Operation) -> bool:
    """Whether most of its runs took one path, so that a change in its counts is the kernel's."""
    return operation.id != "command" and (operation.share is None or operation.share > _USUAL_SHARE)


def _whole(number: float) -> int | float:
    number = round(number, 4)
    return int(number) if number == int(number) else number


def _largest_first(parts: Mapping[str, float]) -> dict[str, int | float]:
    ordered = sorted(parts.items(), key=lambda item: (-abs(item[1]), item[0]))
    return {name: _whole(part) for name, part in ordered if _whole(part)}


def _changes(
    before: Operation, after: Operation, threshold: float, its: set[str]
) -> Iterator[Change]:
    names = before.functions.keys() | after.functions.keys()
    varies = not (repeats(before) and repeats(after))
    registers = sorted(
        {k for s in (before, after) for k in s.counts if k.startswith("msr_writes.")}
    )
    for key in _COMPARED:
        for count in registers if key == "msr_writes" and registers else [key]:
            old, new = before.counts.get(count, 0), after.counts.get(count, 0)
            base = _steady(before.counts, None, count, its)
            steady = _whole(_steady(after.counts, None, count, its) - base)
            functions = _largest_first(
                {
                    name: _steady(after.functions.get(name, {}), name, count, its)
                    - _steady(before.functions.get(name, {}), name, count, its)
                    for name in names
                }
            )
            if steady or functions:
                yield Change(
                    id=after.id,
                    count=count,
                    before=old,
                    after=_whole(old + steady),
                    functions=functions,
                    grew=not varies and steady > base * threshold / 100,
                    undecided="paths" if varies else None,
                )
            if _whole(new - old - steady):
                yield Change(
                    id=after.id,
                    count=count,
                    before=_whole(old + steady),
                    after=new,
                    functions={},
                    grew=False,
                    undecided="addresses",
                )


def changes(before: Census, after: Census, threshold: float) -> list[Change]:
    """For the operations that both counted. `threshold` is in percent."""
    # Thunks on one side only were turned on or off, which is no accident of addresses.
    its = {
        key
        for key in _ITS
        if all(any(each.counts.get(key) for each in side.operations) for side in (before, after))
    }
    return [
        change
        for name, operation in after.counted.items()
        if name in before.counted
        for change in _changes(before.counted[name], operation, threshold, its)
    ]
