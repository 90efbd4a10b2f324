"""The module's limits and rarer paths. Under Bochs a TSC tick is one instruction."""

import errno
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import guestkit
import places
from harness import rows
from result_schema import schema_errors

DEBUGFS = "/sys/kernel/debug/spectoll"
ONCE = "--json --rounds 1 --batches 1"
# Eight nanoseconds an instruction, whatever the load on the host.
ICOUNT = ("-icount", "shift=3,sleep=off", "-rtc", "clock=vm")
# Rows that are other ioctls than SAMPLE, or a probe under another name.
NOT_PROBES = ("kernel.entry", "kernel.exit", "kernel.dispatch", "kernel.weakened", "kernel.tlb")


def state(step):
    return dict(line.split(": ") for line in step.output().splitlines())


def instructions(step):
    """Of one operation, from the last sample in a debugfs file."""
    ops, ticks, baseline = map(int, step.output().splitlines()[-1].split()[1:4])
    return round((ticks - baseline) / ops)


def reload_with(parameters):
    return f"rmmod spectoll || :; insmod /spectoll.ko {parameters}"


@pytest.fixture(scope="module")
def qemu():
    return guestkit.boot(
        {
            "probes": f"ls {DEBUGFS}/probes",
            "list": "spectoll list --json",
            "run": "echo madvise >/sys/kernel/mm/transparent_hugepage/enabled\n"
            + places.step("qemu"),
            "selftest": "spectoll selftest --json",
            "limit": f"{reload_with('op_limit_us=1')}; cat {DEBUGFS}/probes/kernel.cr3.switch",
            "no_limit": reload_with("op_limit_us=0"),
            "long_window": reload_with("window_us=1001"),
            "endless_window": reload_with("op_limit_us=1000000 window_us=10001"),
        },
        machine=replace(guestkit.MACHINES["qemu"], memory_mib=768, options=ICOUNT),
    )


@pytest.mark.xdist_group("module-qemu")
class TestUnderQemu:
    def test_every_probe_has_a_benchmark_and_the_reverse(self, qemu):
        ids = {each["id"] for each in qemu["list"].json()["benchmarks"]}
        ours = {name for name in ids if name.startswith("kernel.")}
        assert {name for name in ours if not name.startswith(NOT_PROBES)} == set(
            qemu["probes"].output().split()
        )

    def test_its_benchmarks_give_figures(self, qemu):
        places.check("qemu", qemu["run"].json())

    @pytest.mark.parametrize("step", ["run", "selftest"])
    def test_the_schema_describes_the_result(self, qemu, step):
        assert schema_errors(qemu[step].json()) == []

    def test_a_slow_operation_is_refused(self, qemu):
        assert qemu["limit"].output().startswith("skipped: one operation keeps interrupts off")

    @pytest.mark.parametrize(
        ("step", "words"),
        [
            ("no_limit", "op_limit_us is 0"),
            ("long_window", "window_us is 1001; give 10 to 1000, or raise op_limit_us"),
            ("endless_window", "window_us is 10001; give 10 to 10000"),
        ],
    )
    def test_a_bad_parameter_is_named(self, qemu, step, words):
        assert qemu[step].status != 0
        assert words in qemu[step].kernel_log


@pytest.mark.deep
def test_a_failed_restore_is_mended_and_disables_every_probe(tmp_path):
    source = tmp_path / "kmod"
    shutil.copytree(guestkit.build.KMOD, source)
    probe = source / "probes/spec_ctrl.c"
    right, wrong = "write_pairs(other, found, pairs)", "write_pairs(found, other, pairs)"
    assert right in probe.read_text()
    probe.write_text(probe.read_text().replace(right, wrong))

    guest = guestkit.boot(
        {
            "before": f"cat {DEBUGFS}/state",
            "broken": f"cat {DEBUGFS}/probes/kernel.spec_ctrl.ssbd",
            "after": f"cat {DEBUGFS}/state",
            "other": f"cat {DEBUGFS}/probes/kernel.seq.lfence",
            "selftest": "spectoll selftest",
        },
        # Nothing rewrites SPEC_CTRL on this boot, so a value that was left would still be there.
        machine="eibrs",
        files={"/spectoll.ko": guestkit.build.module(guestkit.stock("6.1"), source).path},
    )
    assert "Input/output error" in guest["broken"].stderr
    assert "SPEC_CTRL 0x1 became 0x5" in guest["broken"].kernel_log
    assert state(guest["after"])["spec_ctrl"] == state(guest["before"])["spec_ctrl"]
    assert state(guest["after"])["disabled"] == "1"
    assert "Input/output error" in guest["other"].stderr
    assert guest["selftest"].status == 2


@pytest.mark.deep
def test_weakening_needs_the_parameter_and_an_id_of_its_own():
    run = f"spectoll run 'kernel.*spec_ctrl.*' 'kernel.*ibrs_clear' {ONCE}"
    guest = guestkit.boot(
        {
            "without": run,
            "with": f"{reload_with('op_limit_us=1000000 allow_weaken=1')}; {run}",
            "debugfs": f"cat {DEBUGFS}/probes/kernel.spec_ctrl.ibrs",
            "state": f"cat {DEBUGFS}/state",
        },
        machine="eibrs",
    )
    without, allowed = rows(guest["without"].json()), rows(guest["with"].json())
    for probe in "spec_ctrl.ibrs", "call_indirect.ibrs_clear":
        assert "allow_weaken=1" in without[f"kernel.weakened.{probe}"]["reason"]
        assert "value" in allowed[f"kernel.weakened.{probe}"]
        assert allowed[f"kernel.{probe}"]["status"] == "skipped"
    assert allowed["kernel.weakened.spec_ctrl.ssbd"]["status"] == "skipped"
    assert guest["debugfs"].output().startswith("skipped:")
    assert state(guest["state"])["spec_ctrl"] == "0x1"


@pytest.mark.deep
@pytest.mark.parametrize(
    ("kernel", "machine", "cmdline", "least"),
    [
        # No emulated CPU asks for the last two. 7.x exports neither routine, so replicas run.
        (
            "7.x",
            "legacy-ibrs",
            "setcpuid=673,362",
            {"pti": 8, "ibrs": 12, "verw": 1, "bhi": 100, "entry_ibpb": 4},
        ),
        ("6.12", "qemu-amd", "", {"untrain_ret": 4, "div0": 4}),
    ],
)
def test_leaving_a_step_out_leaves_out_its_instructions(kernel, machine, cmdline, least):
    names = ["all", *(f"without_{step}" for step in least)]
    steps = {name: f"cat {DEBUGFS}/probes/kernel.path.{name}" for name in names}
    machine = guestkit.MACHINES[machine]
    if machine.emulator == "qemu":
        machine = replace(machine, options=guestkit.MACHINES["qemu-icount"].options)
    guest = guestkit.boot(steps, machine=machine, kernel=kernel, cmdline=cmdline, harness=False)
    for step, count in least.items():
        assert instructions(guest["all"]) - instructions(guest[f"without_{step}"]) >= count, step


@pytest.mark.deep
def test_the_loader_patches_what_it_should_and_no_replica():
    names = "return.patched", "return.bare", "call.patched", "seq.call_indirect", "seq.retpoline"
    steps = {name: f"cat {DEBUGFS}/probes/kernel.{name}" for name in names}
    plain, stuffed = (
        guestkit.boot(steps, machine="qemu-icount", kernel="6.12", cmdline=cmdline, harness=False)
        for cmdline in ("mitigations=off", "spectre_v2=retpoline retbleed=stuff")
    )
    for name in names:
        added = instructions(stuffed[name]) - instructions(plain[name])
        assert added > 0 if name.endswith("patched") else added == 0, name


@pytest.mark.deep
def test_the_aliased_untraining_still_runs():
    """The module reaches it by a jump, since a call would oops a 7.x boot with retbleed=stuff."""
    machine = guestkit.MACHINES["qemu-icount"]
    guest = guestkit.boot(
        {"untrain": f"cat {DEBUGFS}/probes/kernel.native.untrain_ret"},
        machine=replace(machine, cpu="EPYC-Milan"),
        kernel="7.x",
        cmdline="spec_rstack_overflow=safe-ret",
        harness=False,
    )
    # Our call and jump; a NOP, LFENCE and a jump; then safe RET's call, LEA and RET.
    assert instructions(guest["untrain"]) == 8


@pytest.mark.deep
def test_the_replayed_history_clear_returns_through_the_boots_thunk():
    """7.x does not export its routine, so the replica runs. 673 is X86_FEATURE_CLEAR_BHB_LOOP."""
    steps = {name: f"cat {DEBUGFS}/probes/kernel.path.{name}" for name in ("all", "without_bhi")}

    def clear(retbleed):
        cmdline = f"setcpuid=673 spectre_v2=retpoline retbleed={retbleed}"
        guest = guestkit.boot(
            steps, machine="qemu-icount", kernel="7.x", cmdline=cmdline, harness=False
        )
        return instructions(guest["all"]) - instructions(guest["without_bhi"])

    # Call depth tracking adds a jump, a shift and a test to each of seven returns.
    assert clear("stuff") - clear("off") >= 7 * 3


@pytest.mark.deep
def test_a_span_counts_only_inside_one_held_window():
    guest = guestkit.boot(
        {"set": "hold set", "clear": "hold clear"},
        machine="siblings",
        files={"/bin/hold": guestkit.build.program(Path(__file__).with_name("hold.c"))},
        harness=False,
    )
    for name, ibrs in ("set", 1), ("clear", 0):
        answers = guest[name].json()
        assert answers.pop("short") > 0
        assert answers == {
            "outside_mask": errno.EINVAL,
            "again": errno.EBUSY,
            "before": 0,
            "long": 0,
            "after": 0,
            "spec_ctrl": [1, ibrs, 1],
        }
