"""Counts and checks, on paths through a kernel of a few instructions."""

from collections import Counter

import pytest

from spectoll_lab.census import checks
from spectoll_lab.census.code import Code
from spectoll_lab.census.operation import operation_of
from spectoll_lab.census.stream import Marked, Pass
from spectoll_lab.census.symbols import Symbols
from spectoll_lab.census.table import Mitigation

SWAPGS, SYSRET, IRET = "0f01f8", "480f07", "48cf"
RET, JMP, CALL, CALL_RAX, JMP_RAX = "c3", "e900000000", "e800000000", "ffd0", "ffe0"
VERW, LFENCE, WRITE_CR3, WRMSR, NOP = "0f002d00000000", "0faee8", "0f22d8", "0f30", "90"
ECX_48, EDI_49, ECX_EDI, ECX_LOADED = "b948000000", "bf49000000", "89f9", "8b08"
TEXT = 0xFFFFFFFF81000000
ENTRY_CODE = ["entry_SYSCALL_64", "asm_sysvec_apic_timer_interrupt", "leave", "clear_bhb_loop"]
OTHER_CODE = [
    *("work", "helper.isra.0", "schedule", "__schedule", "__switch_to_asm", "irqentry_exit"),
    *("srso_return_thunk", "srso_safe_ret", "its_return_thunk", "srso_untrain_ret"),
    "__x86_indirect_thunk_rax",
]
ADDRESS = {name: TEXT + 0x100 * index for index, name in enumerate(ENTRY_CODE + OTHER_CODE)}
KALLSYMS = [
    # Linux 7.3 lists an alias first at many addresses.
    *(
        f"{address:x} T {prefix}{name}"
        for name, address in ADDRESS.items()
        for prefix in ("__pi_", "")
    ),
    f"{TEXT:x} T __entry_text_start",
    f"{ADDRESS['work'] - 1:x} T __entry_text_end",
    f"{TEXT + 0x10000:x} T _einittext",
]
ENTER, LEAVE = ("entry_SYSCALL_64", SWAPGS, CALL), ("leave", SWAPGS, SYSRET)
SAFE_RET = [("srso_return_thunk", CALL), ("srso_safe_ret", RET)]


def run(*paths):
    """Each path is a number of times, then blocks: a place, and the instructions there."""
    blocks, numbers, windows = [], {}, Counter()
    for times, *path in paths:
        for place, *code in path:
            if (place, *code) not in numbers:
                name, _, offset = place.partition("+")
                address = ADDRESS.get(name, 0xFFFFFFFFC0000000) + int(offset or 0)
                blocks.append((address, [bytes.fromhex(each) for each in code]))
                numbers[place, *code] = sum(len(each) for _, each in blocks)
        windows[tuple(numbers[block] for block in path)] = times
    passes = {name: Pass(windows) for name in ("batch", "default")}
    return Code(blocks, Symbols(KALLSYMS)), Marked("test", 1, "call", passes=passes)


def counted(*path):
    return operation_of(*run((1, *path)))


def checked(step, state, *paths, syscall=0, switch=0):
    events = {"syscall": syscall, "page_fault": syscall, "process_switch": switch}
    row = Mitigation("it", "It", "step", step, True, events)
    (check,) = checks.checks_of(*run(*paths), [row], {"it": state})
    return check


def test_each_return_is_counted_once_and_belongs_to_the_function_that_took_it():
    operation = counted(
        ENTER,
        *[("srso_untrain_ret", LFENCE, CALL), ("srso_safe_ret", RET)],
        *[("work", CALL), ("__x86_indirect_thunk_rax", CALL), ("__x86_indirect_thunk_rax+8", JMP)],
        *SAFE_RET,
        *[("helper.isra.0", JMP), *SAFE_RET],
        *[("clear_bhb_loop", RET), ("work+8", CALL_RAX), ("work+16", RET)],
        LEAVE,
    )
    kinds = ("function_returns", "retpoline_returns", "untrain_returns", "bhb_returns")
    assert [operation.counts[key] for key in kinds] == [2, 1, 1, 1]
    assert (operation.counts["returns"], operation.counts["thunked_returns"]) == (5, 3)
    assert operation.functions["helper"]["returns.safe_ret"] == 1
    assert operation.functions["work"]["indirect_branches"] == 2
    assert operation.functions["work"]["thunked_indirect_branches"] == 1
    assert operation.functions["srso_safe_ret"] == {"instructions": 3}


@pytest.mark.parametrize(
    ("thunk", "thunked"),
    [(("generated", JMP_RAX), 1), (("__x86_indirect_thunk_rax", JMP_RAX), 0)],
    ids=["ITS's, outside the text", "a plain jump"],
)
def test_a_branch_through_a_jump_is_one_branch(thunk, thunked):
    counts = counted(("work", CALL), thunk, ("helper.isra.0", RET)).counts
    assert (counts["indirect_branches"], counts["thunked_indirect_branches"]) == (1, thunked)


@pytest.mark.parametrize(
    ("before", "register"),
    [
        ([ECX_48], "0x48"),
        ([ECX_EDI], "0x49"),
        ([ECX_48, ECX_LOADED], "unknown"),
    ],
)
def test_an_msr_is_named_only_where_a_constant_shows_it(before, register):
    counts = counted(("work", EDI_49, CALL), ("helper.isra.0", *before, WRMSR)).counts
    assert counts["msr_writes"] == counts[f"msr_writes.{register}"] == 1


def test_counts_are_the_commonest_path_and_the_mean_leaves_out_ticks():
    tick = ("asm_sysvec_apic_timer_interrupt", *[NOP] * 50, IRET)
    operation = operation_of(
        *run((6, ("work", RET)), (2, ("work", NOP, NOP, NOP, NOP, RET)), (2, ("work", RET), tick))
    )
    assert (operation.counts["instructions"], operation.share) == (1, 0.6)
    assert operation.mean_counts["instructions"] == 2
    assert operation.varying == ["asm_sysvec_apic_timer_interrupt", "work"]


@pytest.mark.parametrize("returns", [[], SAFE_RET], ids=["bare", "thunked"])
def test_the_part_under_schedule_ends_with_its_return_in_the_next_task(returns):
    last = JMP if returns else RET
    operation = counted(
        *[("helper.isra.0", last), *returns, ("work", CALL), ("schedule", CALL)],
        *[("__schedule", CALL), ("helper.isra.0", last), *returns, ("__schedule+8", CALL)],
        *[("__switch_to_asm", last), *returns, ("__schedule+16", last), *returns],
        *[("schedule+8", last), *returns, ("work+8", CALL_RAX), ("work+16", last), *returns],
    )
    assert (operation.counts["returns"], operation.schedule_counts["returns"]) == (6, 4)
    assert operation.schedule_counts["indirect_branches"] == 0


GOOD = (99, ENTER, ("work", RET), ("leave", SWAPGS, VERW, SYSRET))


def test_a_verw_that_is_missing_on_a_rare_path_fails():
    assert checked("verw", "on", GOOD, syscall=1).outcome == "ok"
    check = checked("verw", "on", GOOD, (1, ENTER, ("work", RET), LEAVE), syscall=1)
    assert (check.outcome, check.function) == ("failed", "leave")
    assert "entry_SYSCALL_64" in check.reason


@pytest.mark.parametrize("place", ["entry_SYSCALL_64+8", "work+8"])
def test_a_verw_that_the_kernels_work_follows_does_not_count(place):
    path = (1, ENTER, (place, VERW, CALL), ("work", RET), LEAVE)
    assert checked("verw", "on", path, syscall=1).outcome == "failed"


def test_a_step_that_runs_while_off_fails_and_an_unknown_state_is_skipped():
    assert checked("verw", "off", GOOD, syscall=1).function == "leave"
    assert checked("verw", "unknown", GOOD, syscall=1).outcome == "skipped"


def test_an_interrupt_in_the_kernel_needs_no_verw():
    path = (1, ENTER, ("work", CALL), ("asm_sysvec_apic_timer_interrupt", IRET), *GOOD[2:])
    assert checked("verw", "on", path, syscall=1).outcome == "ok"


def test_the_cr3_write_of_a_switch_does_not_pass_for_ptis():
    path = (1, ("entry_SYSCALL_64", SWAPGS, WRITE_CR3), ("work", WRITE_CR3), LEAVE)
    check = checked("cr3_write", "on", path, syscall=2)
    assert (check.outcome, check.function, check.found) == ("failed", "leave", 1)


@pytest.mark.parametrize(("calls", "outcome"), [(32, "ok"), (30, "failed")])
def test_an_rsb_fill_has_32_calls(calls, outcome):
    fill = [("__switch_to_asm", NOP, CALL), *[("__switch_to_asm+8", CALL)] * (calls - 1)]
    assert checked("rsb_fill", "on", (1, ENTER, *fill, LEAVE), switch=1).outcome == outcome


@pytest.mark.parametrize(
    ("step", "state", "path", "outcome", "function"),
    [
        ("safe_return", "on", [("work", JMP), *SAFE_RET], "ok", None),
        ("safe_return", "off", [("work", JMP), *SAFE_RET], "failed", "work"),
        ("safe_return", "on", [("work+40", RET)], "failed", "work"),
        ("safe_return", "on", [("work", JMP), ("its_return_thunk", RET)], "failed", "work"),
        ("safe_return", "on", [("irqentry_exit", RET)], "ok", "irqentry_exit"),
        ("thunked_return", "on", [("work+40", RET)], "ok", None),
        ("thunked_return", "on", [("work+8", RET)], "failed", "work"),
        ("retpoline", "on", [("work", CALL_RAX)], "failed", "work"),
        ("retpoline", "on", [("work", LFENCE, CALL_RAX)], "failed", "work"),
        ("fenced_branch", "on", [("work", LFENCE, CALL_RAX)], "ok", None),
        ("its_branch", "on", [("work+31", CALL_RAX)], "ok", None),
        ("its_branch", "on", [("work+60", f"2e2e2e{CALL_RAX}")], "ok", "work"),
        ("its_branch", "on", [("work+63", f"2e2e2e{CALL_RAX}")], "failed", "work"),
        ("its_branch", "on", [("work+30", CALL_RAX)], "failed", "work"),
    ],
)
def test_every_branch_must_take_the_thunk_in_force(step, state, path, outcome, function):
    check = checked(step, state, (1, *path))
    assert (check.outcome, check.function) == (outcome, function)
