"""sibling.* and the nosmt arm, in guests that have two threads on a core."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import guestkit
import places
from harness import rows

CPUS = "/sys/devices/system/cpu"
RUN = "spectoll run --json --cpu 0 --rounds 1 --batches 3"
CHANGE = f"{RUN} --allow-system-changes"
KNOBS = f"cat {CPUS}/online {CPUS}/smt/control {CPUS}/cpu1/cpuidle/state*/disable | xargs"
AS_BOOTED = "0-1 on 0 0 0"
TRACING = "/sys/kernel/tracing"


def traced(event, condition, command):
    """Runs the command, and prints the kernel's record of an event on stderr."""
    return f"""
        echo > {TRACING}/trace; echo '{condition}' > {TRACING}/events/{event}/filter
        echo 1 > {TRACING}/events/{event}/enable; {command}
        echo 0 > {TRACING}/events/{event}/enable
        grep -v '^#' {TRACING}/trace >&2 || true"""


def killed_while(condition, arguments):
    """Stops the run before looking, so that it cannot put things back between look and kill."""
    return f"""
        spectoll run --cpu 0 --rounds 999 --batches 2000 --allow-system-changes {arguments} &
        until kill -STOP $! && {condition}; do kill -CONT $!; sleep 0.1; done
        kill -KILL $!; wait $! || true; sleep 0.5
        {KNOBS}
        spectoll restore >&2
        {KNOBS}"""


def idle_states_entered(state):
    return f"""
        before=$(cat {CPUS}/cpu1/cpuidle/state*/time | xargs)
        {CHANGE} sibling.{state}
        echo $before >&2; cat {CPUS}/cpu1/cpuidle/state*/time | xargs >&2"""


@pytest.fixture(scope="module")
def qemu(tmp_path_factory):
    table = tmp_path_factory.mktemp("acpi") / "idle"
    source = Path(__file__).with_name("idle_states.asl")
    subprocess.run(["iasl", "-p", table, source], check=True, capture_output=True)
    options = ("-acpitable", f"file={table}.aml")
    offline = f"grep -q 0 {CPUS}/cpu1/online"
    steps = {
        "without leave": f"{RUN} sibling",
        "pipes": f"{RUN} 'pipe.*.sibling'",
        "shallow_idle": idle_states_entered("shallow_idle"),
        "deep_idle": idle_states_entered("deep_idle"),
        "offline": traced("cpuhp/cpuhp_enter", "target == 0", f"{CHANGE} sibling.offline"),
        "occupied": f"""
            taskset 2 sh -c 'while :; do :; done' &
            {CHANGE} sibling.deep_idle.direct || true
            kill $!""",
        "nosmt": traced(
            "cpuhp/cpuhp_enter",
            "target == 0",
            f"{CHANGE} --arm nosmt syscall.getppid sibling.busy.direct",
        ),
        "afterwards": KNOBS,
        "killed offline": killed_while(offline, "sibling.offline.direct"),
        "killed nosmt": killed_while(
            f"grep -q off {CPUS}/smt/control", "--arm nosmt sibling.busy.direct syscall.getppid"
        ),
        "killed shallow": killed_while(
            f"grep -q 1 {CPUS}/cpu1/cpuidle/state2/disable", "sibling.shallow_idle.direct"
        ),
        "killed deep": killed_while(
            f"grep -q 1 {CPUS}/cpu1/cpuidle/state1/disable", "sibling.deep_idle.direct"
        ),
    }
    return guestkit.boot(
        steps, machine=replace(guestkit.MACHINES["qemu-siblings"], options=options)
    )


@pytest.mark.xdist_group("sibling-qemu")
class TestInQemu:
    def test_its_benchmarks_give_figures(self, qemu):
        steps = "without leave", "pipes", "shallow_idle", "deep_idle", "offline"
        places.check("qemu-siblings", *(qemu[step].json() for step in steps))

    def test_only_the_busy_sibling_needs_nothing(self, qemu):
        for name, row in rows(qemu["without leave"].json()).items():
            state = name.split(".")[1]
            if state == "busy":
                assert "value" in row, row
                assert row["cpus"] == [0, 1]
            else:
                assert row["status"] == "skipped"
                assert ("no SPEC_CTRL" if "ibrs" in state else "--allow-system-changes") in row[
                    "reason"
                ]

    @pytest.mark.parametrize(("state", "index"), [("shallow_idle", 1), ("deep_idle", 2)])
    def test_the_sibling_sleeps_in_the_state_named(self, qemu, state, index):
        assert all("value" in row for row in rows(qemu[state].json()).values()), qemu[state].stdout
        before, after = (line.split() for line in qemu[state].stderr.splitlines()[-2:])
        # Two rows of three batches, each after 20 ms of settling.
        assert int(after[index]) - int(before[index]) > 6 * 0.9 * 20000

    def test_the_sibling_goes_offline(self, qemu):
        assert ["value" in row for row in rows(qemu["offline"].json()).values()] == [True, True]
        assert "cpu: 0001 target:   0" in qemu["offline"].stderr

    def test_a_sibling_with_work_to_do_is_not_called_idle(self, qemu):
        (row,) = json.loads(qemu["occupied"].stdout)["results"]
        assert row["status"] == "skipped"
        assert "of a span in C2" in row["reason"]

    def test_the_nosmt_arm_takes_the_sibling_away(self, qemu):
        without = rows(qemu["nosmt"].json(), "nosmt")
        assert "value" in without["syscall.getppid"]
        assert "CPU 1 is offline" in without["sibling.busy.direct"]["reason"]
        assert "cpu: 0001 target:   0" in qemu["nosmt"].stderr

    def test_everything_is_put_back(self, qemu):
        assert qemu["afterwards"].output().strip() == AS_BOOTED

    @pytest.mark.parametrize(
        ("step", "changed"),
        [
            ("offline", "0 on"),
            ("nosmt", "0 off"),
            ("shallow", "0-1 on 1 0 1"),
            ("deep", "0-1 on 1 1 0"),
        ],
    )
    def test_restore_puts_right_what_a_killed_run_left(self, qemu, step, changed):
        left, restored = qemu[f"killed {step}"].output().splitlines()[-2:]
        assert left.startswith(changed)
        assert restored == AS_BOOTED


@pytest.mark.deep
def test_a_held_batch_counts_only_inside_one_window():
    held = f"{RUN} 'sibling.ibrs_*' || true"
    # An emulated batch is over 1,000 instructions, and Bochs runs 500 in 10 us.
    steps = {"long": held, "short": f"rmmod spectoll; {guestkit.INSMOD} window_us=10; {held}"}
    # Without this the kernel believes the model's nominal clock, and windows last far longer.
    guest = guestkit.boot(steps, machine="siblings", cmdline="tsc_early_khz=50000", timeout=1800)
    places.check("held-sibling", guest["long"].json())
    for row in rows(guest["short"].json()).values():
        assert "value" not in row
        assert "no batch could be timed" in row["reason"]
