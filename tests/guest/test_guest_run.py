"""`make run-guest`, as a user runs it but with fewer rounds."""

import json
import subprocess

import pytest

import places
from guest_tools import syscall_lines
from harness import ROOT, rows
from result_schema import schema_errors

pytestmark = pytest.mark.xdist_group("guest-run")

SEQUENCES = "verw lfence bhb_clear rsb_fill call_direct call_indirect retpoline"
OTHERS = """
    entry exit entry.traced exit.traced ibpb l1d_flush invpcid
    spec_ctrl.ibrs spec_ctrl.stibp spec_ctrl.ssbd spec_ctrl.rewrite
    cr3.noflush cr3.flush cr3.switch path.all path.without_pti path.without_ibrs"""
KERNEL_IDS = [f"kernel.seq.{name}" for name in SEQUENCES.split()] + [
    f"kernel.{name}" for name in OTHERS.split()
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """What it printed, and what it saved."""
    out = tmp_path_factory.mktemp("run-guest")
    done = subprocess.run(
        ["make", "run-guest", f"GUEST_OUT={out}", "GUEST_ARGS=--rounds 1 --batches 2"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout, json.loads((out / "guest-run.json").read_text())


def test_the_guest_has_pti_and_legacy_ibrs(run):
    mitigations = run[1]["machine"]["mitigations"]
    assert (mitigations["pti"], mitigations["spectre_v2"]) == (True, "ibrs")


def test_every_kernel_benchmark_has_a_value(run):
    measured = rows(run[1])
    assert [name for name in KERNEL_IDS if not measured[name].get("value", 0) > 0] == []


def test_the_benchmarks_that_need_its_cpu_give_figures(run):
    places.check("run-guest", run[1])


def test_no_benchmark_fails(run):
    assert [row for row in run[1]["results"] if row["status"] == "failed"] == []


@pytest.mark.parametrize("mitigation", ["pti", "ibrs"])
def test_the_module_prices(run, mitigation):
    line = syscall_lines(run[1])[mitigation]
    assert (line["active"], line["count"], line["basis"]) == (True, 2, "module")
    assert 0 < line["value"] < rows(run[1])["syscall.getppid"]["value"]
    assert f"\n  {mitigation} " in run[0]


def test_every_per_branch_line_has_a_count(run):
    lines = [line for entry in run[1]["breakdown"] for line in entry["lines"] if "each" in line]
    assert any(line["active"] for line in lines)
    assert [line for line in lines if line["count"] is None or not line["count_basis"]] == []


def test_it_says_that_it_is_emulated(run):
    assert run[1]["machine"]["emulated"] is True
    assert "EMULATED" in run[0]


def test_the_saved_result_follows_the_schema(run):
    assert schema_errors(run[1]) == []
