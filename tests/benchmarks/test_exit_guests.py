"""VM exits and interrupts, as a guest's own kernel counts them."""

from dataclasses import replace

import pytest

import guestkit
import places
from harness import rows

OPS = 500
EXITS = ["vm_exit.kernel", "vm_exit.user", "vm_exit.none"]
TRACING = "/sys/kernel/tracing"
RUN = "spectoll run --json --rounds 1 --batches 2"
# kvm/exits adds up the guests that exist, so it is read while one does.
KVM_EXITS = """
    spectoll exercise vm_exit.kernel 4000000000 &
    until [ "$(cat /sys/kernel/debug/kvm/exits)" -gt 1000 ]; do kill -0 $!; sleep 0.1; done
    kill -STOP $!; sleep 0.2
    cat /sys/kernel/debug/kvm/exits /sys/kernel/debug/kvm/io_exits
    kill -KILL $!"""


def count_exits(name):
    """Prints CPUIDs handled in the kernel, then port writes, then returns to user space."""
    return f"""
        cd {TRACING}; echo > trace; echo kvm_cpuid kvm_pio kvm_userspace_exit > set_event
        spectoll exercise {name} {OPS}
        echo > set_event
        for event in kvm_cpuid: kvm_pio: 'kvm_userspace_exit: reason KVM'; do
            grep -c "$event" trace || true
        done"""


def count_interrupts(name):
    calls = "awk '/CAL:/ { print $3 }' /proc/interrupts"
    return f"{calls}; spectoll exercise --cpu 1 {name} {OPS}; {calls}"


def kvm_steps():
    return {name: count_exits(name) for name in EXITS} | {
        "debugfs": KVM_EXITS,
        "run": f"{RUN} vm_exit",
    }


def check_exits(guest):
    counts = {name: [int(count) for count in guest[name].output().split()] for name in EXITS}
    assert counts["vm_exit.kernel"][:2] == [OPS, 0]
    assert counts["vm_exit.user"][:2] == [0, OPS]
    assert counts["vm_exit.none"][:2] == [0, 0]
    assert [counts[name][2] for name in EXITS] == [1, OPS, 1]
    exits, port_exits = map(int, guest["debugfs"].output().split())
    assert exits > 1000
    assert port_exits == 0
    assert ["value" in row for row in rows(guest["run"].json()).values()] == [True] * 3


@pytest.fixture(scope="module")
def amd():
    steps = kvm_steps() | {
        "irq.entry": count_interrupts("irq.entry"),
        "irq.none": count_interrupts("irq.none"),
        "two cores": f"{RUN} irq 'pipe.*.other_core'",
        "lacking": f"{RUN} insn",
        "no device": f"rm /dev/kvm; {RUN} vm_exit.user || true",
    }
    machine = replace(guestkit.MACHINES["qemu-amd"], cores=2, cpu="EPYC,+svm,-avx2,-rdrand")
    return guestkit.boot(steps, machine=machine, stock_modules=["kvm_amd"], module=False)


@pytest.mark.xdist_group("exits-amd")
class TestOnAmd:
    def test_its_benchmarks_give_figures(self, amd):
        places.check("qemu-amd", amd["run"].json(), amd["two cores"].json())

    def test_one_operation_is_one_exit_of_the_kind_named(self, amd):
        check_exits(amd)

    @pytest.mark.parametrize(("name", "each"), [("irq.entry", 1), ("irq.none", 0)])
    def test_one_operation_is_one_interrupt_on_the_measuring_cpu(self, amd, name, each):
        before, after = map(int, amd[name].output().split())
        assert (after - before) / OPS == pytest.approx(each, abs=0.1)

    def test_what_the_machine_lacks_is_named(self, amd):
        lacking = rows(amd["lacking"].json())
        assert "no AVX2" in lacking["insn.gather"]["reason"]
        assert "no RDRAND" in lacking["insn.rdrand"]["reason"]
        assert "load kvm_intel or kvm_amd" in amd["no device"].json()["results"][0]["reason"]


@pytest.mark.deep
def test_the_same_exits_on_intel():
    check_exits(
        guestkit.boot(kvm_steps(), machine="legacy-ibrs", stock_modules=["kvm_intel"], module=False)
    )
