"""The benchmarks and arms that need a CPU, a boot option or memory that few machines have."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import guestkit
import places
from harness import rows

pytestmark = [pytest.mark.deep, pytest.mark.timeout(3600)]

WEAKEN = f"rmmod spectoll; {guestkit.INSMOD} allow_weaken=1"
HUGE_PAGES = "echo madvise >/sys/kernel/mm/transparent_hugepage/enabled"
CONTROLS = {
    "ssbd": "Store_Bypass:.*thread mitigated",
    "ib": "IndirectBranch:.*conditional disabled",
}


def boot(place, before=":", steps=None, **options):
    return guestkit.boot({"run": f"{before}; {places.step(place)}"} | (steps or {}), **options)


def test_the_largest_working_sets():
    machine = replace(guestkit.MACHINES["qemu"], memory_mib=2048)
    places.check("much-memory", boot("much-memory", HUGE_PAGES, machine=machine)["run"].json())


def test_amds_steps():
    places.check("amd-module", boot("amd-module", machine="qemu-amd", kernel="6.12")["run"].json())


def test_barriers_at_kernel_entry():
    # No emulated CPU asks for them, so their feature bits are set by hand.
    guest = boot("entry-barriers", machine="legacy-ibrs", kernel="7.x", cmdline="setcpuid=673,362")
    places.check("entry-barriers", guest["run"].json())


def test_clearing_enhanced_ibrs():
    places.check("eibrs", boot("eibrs", WEAKEN, machine="eibrs")["run"].json())


def test_clearing_controls_that_the_kernel_keeps_set():
    forced = "spectre_v2=retpoline retbleed=off spectre_v2_user=on spec_store_bypass_disable=on"
    machine = replace(guestkit.MACHINES["siblings"], cmdline=f"idle=halt {forced}")
    guest = boot("controls-forced-on", WEAKEN, machine=machine)
    places.check("controls-forced-on", guest["run"].json())


@pytest.fixture(scope="module")
def controls():
    """Unlike some machines that run the tests, it lets a task ask for SSBD and for IBPB."""
    arms = " ".join(f"--arm {arm}" for arm in CONTROLS)
    steps = {
        "arms": f"spectoll run --json --rounds 1 --batches 2 {arms} syscall.getppid",
        "app": f"spectoll app --rounds 1 {arms} -- sh -c 'cp /proc/self/status $SPECTOLL_ARM'",
    }
    steps |= {arm: f"grep -l '{state}' default ssbd ib" for arm, state in CONTROLS.items()}
    for series in ("ibpb", "control"):
        steps[series] = f"strace -f -e trace=prctl spectoll exercise predictor.{series}.16 1"
    files = guestkit.with_libraries(Path(shutil.which("strace")))
    return boot("task-controls", steps=steps, machine="legacy-ibrs", files=files)


@pytest.mark.xdist_group("rare-controls")
class TestWithSpeculationControls:
    def test_its_benchmarks_give_figures(self, controls):
        places.check("task-controls", controls["run"].json())

    @pytest.mark.parametrize("arm", CONTROLS)
    def test_an_arm_gives_a_figure_and_reaches_the_command(self, controls, arm):
        assert "value" in rows(controls["arms"].json(), arm)["syscall.getppid"]
        assert controls[arm].output().split() == [arm]

    @pytest.mark.parametrize(("series", "requests"), [("ibpb", 1), ("control", 0)])
    def test_only_the_barriers_peer_asks_for_one(self, controls, series, requests):
        controls[series].output()
        assert controls[series].stderr.count("INDIRECT_BRANCH, PR_SPEC_DISABLE") == requests
