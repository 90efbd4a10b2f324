"""What the total leaves out is said, and withholds the class where it could raise it."""

import json
import subprocess
from dataclasses import replace

import pytest
from profiling import LOAD, line, prices, running

import guestkit
from guestkit.machines import MACHINES
from harness import ROOT
from spectoll_lab.census import cpus

SPIN = (LOAD, "spin", 100_000_000)
CALLS = (LOAD, "steady", 20_000)


@pytest.fixture
def priced(profile, tmp_path):
    """Profiles with these lines in every event, each of which takes `total` ns."""

    def run(lines, *words, total=400.0, **kwargs):
        costs = prices()
        for event in costs["breakdown"]:
            event.update(lines=lines, total=total)
        (tmp_path / "costs.json").write_text(json.dumps(costs))
        return profile("--costs", tmp_path / "costs.json", *words, **kwargs)

    return run


@pytest.mark.parametrize(
    "unpriced",
    [
        line("pti", None, 2, reason="needs the module"),
        line("safe_ret", None, 11, count_low=9, count_high=13, reason="too noisy"),
        line("eibrs", None, None, reason="always on"),
    ],
    ids=lambda each: each["mitigation"],
)
def test_unpriced_kernel_work_matters_as_far_as_the_workload_enters_the_kernel(priced, unpriced):
    name = unpriced["mitigation"]
    busy = priced([line("verw", 0.01), unpriced], *CALLS)
    assert busy["direct_cost"] < 0.01
    assert (busy["class"], busy["class_withheld"]) == (None, [name])
    assert name in busy["caveats"][0]
    calm = priced([line("verw", 0.01), unpriced], *SPIN, total=10.0)
    assert calm["class"] == "minimal"
    assert f"Not priced: {name} ({unpriced['reason']})." in calm["caveats"]
    assert priced([line("verw", 1000.0), unpriced], *CALLS)["class"] == "measurable"


def test_kernel_time_that_no_event_explains_withholds_the_class(priced):
    cheap = [line("safe_ret", 0.011, 11, each=0.001, each_least=0.001, each_most=0.001)]
    found = priced(cheap, "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=150")
    assert found["kernel_share"] > 0.5
    assert (found["class"], found["class_withheld"]) == (None, ["other_kernel_work"])


def test_an_older_files_class_is_not_repeated_where_most_had_no_price(spectoll):
    text = spectoll("show", ROOT / "tests/released/0.1.0/files/profile.json").stdout
    assert ">= 0.69%" in text
    assert "minimal" not in text


def with_file(path, over):
    return ["unshare", "-m", "sh", "-c", f'mount --bind {path} {over} && exec "$@"', "sh"]


@pytest.mark.parametrize(
    ("wording", "state", "words"),
    [
        ("thread force mitigated", "forced", "SSBD is forced on for the workload"),
        ("thread mitigated", "on", "SSBD is on for the workload"),
        ("thread vulnerable", None, ""),
    ],
)
def test_the_workloads_own_ssbd_is_named(priced, tmp_path, wording, state, words):
    status = tmp_path / "status"
    status.write_text(f"Name:\tload\nSpeculation_Store_Bypass:\t{wording}\n")
    with running(LOAD, "spin", 10**12) as load:
        prefix = with_file(status, f"/proc/{load.pid}/task/{load.pid}/status")
        found = priced([line("verw", 0.01)], "-p", load.pid, "-d", 0.1, prefix=prefix)
    assert found.get("controls", {}).get("ssbd") == state
    assert found["class"] == (None if state else "minimal")
    assert words in " ".join(found["caveats"])


def test_a_control_of_whoever_measured_the_costs_is_not_the_workloads(profile, tmp_path):
    costs = prices(mitigations={"ibpb": "conditional"})
    (tmp_path / "costs.json").write_text(json.dumps(costs))
    found = profile("--costs", tmp_path / "costs.json", LOAD, "pingpong", 100, 1)
    assert ("ibpb" in [each["name"] for each in found["lines"]]) == (
        "ib" in found.get("controls", {})
    )


@pytest.mark.deep
def test_real_controls_of_a_short_lived_grandchild_are_seen():
    steps = {
        name: f"spectoll profile --json -- sh -c 'load control {how}; true'"
        for name, how in {"forced": "0 8", "on": "0 4", "ib": "1 4", "off": "0 2"}.items()
    }
    machine = replace(MACHINES["qemu"], cpu=cpus.find("skylake").model)
    out = guestkit.boot(steps, machine=machine, module=False, files={"/bin/load": LOAD})
    found = {name: out[name].json()["profile"] for name in steps}
    assert {name: each.get("controls") for name, each in found.items()} == {
        "forced": {"ssbd": "forced"},
        "on": {"ssbd": "on"},
        "ib": {"ib": "on"},
        "off": None,
    }
    assert "SSBD is forced on" in found["forced"]["caveats"][0]


@pytest.mark.parametrize(("row", "missed"), [("HVS", True), ("TLB", False)])
def test_interrupts_without_a_tracepoint_are_reported(profile, tmp_path, row, missed):
    listed = tmp_path / "interrupts"
    text = f"  CPU0 CPU1\n  0: 5 5 IO-APIC 2-edge timer\n{row}: {{0}} {{0}} 9 things\nERR: 0\n"
    listed.write_text(text.format(0))
    command = ["sh", "-c", f"printf '{text.format(10**6)}' >{listed}"]
    found = profile(*command, prefix=with_file(listed, "/proc/interrupts"))
    assert found["events"]["missed_interrupts"] == pytest.approx(2e6 * missed, rel=0.01)
    assert any("interrupts is incomplete" in each for each in found["caveats"]) == missed


def test_this_machines_interrupts_are_held_against_proc(profile):
    found = profile(*SPIN)
    vendor = subprocess.getoutput("lscpu | grep 'Hypervisor vendor'")
    if "Microsoft" in vendor or "Xen" in vendor:
        assert found["events"]["missed_interrupts"] >= 0
    else:
        assert found["events"]["missed_interrupts"] == 0
