"""ssb.*, insn.* and irq.* run what they name, and their controls do not."""

import os
import re
from pathlib import Path

import pytest
from stepper import matching, mnemonics, steps

from witness import calls_per_op, runs_here, traced

OPS = 24
INDEXED_STORE = r"mov %r\w+,(0x0)?\(%r\w+,%rax,1\)"


def test_the_late_store_takes_its_address_from_the_multiplies(spectoll):
    ran = steps(spectoll, "x86_late_store_loop", "ssb.late_store", OPS)
    assert mnemonics(ran)["imul"] == 4 * OPS
    assert [registers.rax for registers in matching(ran, INDEXED_STORE)] == [0] * OPS


def test_the_early_store_takes_only_its_data_from_them(spectoll):
    ran = steps(spectoll, "x86_early_store_loop", "ssb.early_store", OPS)
    assert mnemonics(ran)["imul"] == 4 * OPS
    assert len(matching(ran, r"mov %rax,(0x0)?\(%r\w+\)")) == OPS
    assert not matching(ran, INDEXED_STORE)


@pytest.mark.parametrize(
    ("name", "control", "instruction", "feature"),
    [("gather", "scalar_loads", "vpgatherdd", "AVX2"), ("rdrand", "xorshift", "rdrand", "RDRAND")],
)
def test_one_operation_is_one_instruction(spectoll, name, control, instruction, feature):
    if runs_here(spectoll, f"insn.{name}", feature):
        ran = steps(spectoll, f"x86_{name}_loop", f"insn.{name}", OPS)
        assert mnemonics(ran)[instruction] == OPS
    function = "loop_xorshift" if control == "xorshift" else f"x86_{control}_loop"
    ran = steps(spectoll, function, f"insn.{control}", OPS)
    assert len(ran) > 8 * OPS
    assert instruction not in mnemonics(ran)


@pytest.mark.parametrize("name", ["ssb.late_store", "insn.scalar_loads", "insn.xorshift"])
def test_the_loops_stay_in_user_space(spectoll, name):
    assert calls_per_op(spectoll, name) == {}


@pytest.mark.parametrize(
    ("name", "command"), [("irq.entry", "PRIVATE_EXPEDITED"), ("irq.none", "QUERY")]
)
def test_one_interrupt_is_one_request_from_the_other_cpu(spectoll, name, command):
    if not runs_here(spectoll, name, "core|membarrier"):
        return
    few, many = (
        sum(f"(MEMBARRIER_CMD_{command}," in line for line in traced(spectoll, name, ops))
        for ops in (1, 1 + OPS)
    )
    assert many - few == OPS


def test_the_interrupt_is_skipped_on_one_cpu(spectoll):
    cpu = min(os.sched_getaffinity(0))
    listing = spectoll.json("list", "irq.entry", prefix=["taskset", "-c", cpu])
    assert re.search("core", listing["benchmarks"][0]["reason"])


@pytest.mark.parametrize("name", ["vm_exit.kernel", "vm_exit.user", "vm_exit.none"])
def test_a_vm_exit_needs_kvm(spectoll, name):
    in_hardware = {"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split())
    usable = bool(in_hardware) and os.access("/dev/kvm", os.R_OK | os.W_OK)
    assert runs_here(spectoll, name, "/dev/kvm") == usable
