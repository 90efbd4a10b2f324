"""What each of the kernel's wordings says is running, and what turns that off."""

import fnmatch
import re

import pytest
from machine_samples import (
    CASCADE_LAKE,
    CLEAR,
    EIBRS,
    ITS,
    MODES,
    SRSO,
    UNAFFECTED,
    ZEN3,
    as_flat,
    as_grep,
)

from fakeroot import SKYLAKE
from harness import ROOT

V2 = "spectre_v2"
ATTEMPTED = "Vulnerable: Clear CPU buffers attempted, no microcode"


def inventory(status):
    return {entry["name"]: entry for entry in status["inventory"]}


def active(status):
    return {entry["name"] for entry in status["inventory"] if entry["active"]}


@pytest.mark.parametrize(
    ("file", "text", "running"),
    [
        (V2, "Mitigation: IBRS (kernel), IBPB", "ibrs ibrs_branch"),
        (V2, "Mitigation: IBRS (kernel and user space), IBPB", "ibrs ibrs_branch user_ibrs"),
        (V2, "Mitigation: Full retpoline and IBRS (user space)", "retpoline user_ibrs"),
        (V2, "Vulnerable: Retpoline on Skylake+", "retpoline"),
        (V2, "Vulnerable: Retpoline with unsafe module(s)", "retpoline"),
        (V2, "Mitigation: Retpolines, IBRS_FW - vulnerable module loaded", "retpoline firmware"),
        (V2, EIBRS + " + Retpolines; IBPB: always-on", "eibrs retpoline ibpb"),
        (V2, EIBRS + " + LFENCE", "eibrs retpoline_lfence"),
        (V2, EIBRS + "; IBPB: conditional; STIBP: always-on", "autoibrs stibp"),
        (V2, "Vulnerable: eIBRS with unprivileged eBPF", "eibrs"),
        (V2, "Vulnerable: eIBRS+LFENCE with unprivileged eBPF and SMT", "eibrs retpoline_lfence"),
        (V2, "Vulnerable: LFENCE" + MODES, "retpoline_lfence rsb_fill"),
        (V2, EIBRS + "; BHI: Vulnerable, KVM: SW loop", "eibrs bhi_vm"),
        (V2, EIBRS + "; BHI: BHI_DIS_S", "eibrs bhi_dis_s"),
        (V2, "Vulnerable; IBPB: disabled; STIBP: disabled; BHI: Vulnerable", ""),
        ("retbleed", "Mitigation: Stuffing", "call_depth"),
        ("retbleed", "Mitigation: IBPB; SMT disabled", "entry_ibpb vm_ibpb"),
        ("retbleed", "Mitigation: untrained return thunk", "return_thunk untrain_ret"),
        (SRSO, "Mitigation: safe RET, no microcode", "safe_ret untrain_ret"),
        (SRSO, "Vulnerable: Safe RET, no microcode", "safe_ret untrain_ret"),
        (SRSO, "Vulnerable: Microcode, no safe RET", ""),
        (SRSO, "Mitigation: IBPB", "entry_ibpb vm_ibpb"),
        (SRSO, "Mitigation: IBPB on VMEXIT only", "vm_ibpb"),
        (SRSO, "Mitigation: Reduced Speculation", "srso_reduce"),
        (SRSO, "Mitigation: SMT disabled", ""),
        (ITS, "Mitigation: Aligned branch/return thunks", "its_thunk return_thunk"),
        (ITS, "Mitigation: Retpolines, Stuffing RSB", "call_depth"),
        (ITS, "Mitigation: Vulnerable, KVM: Not affected", ""),
        ("mds", ATTEMPTED + "; SMT Host state unknown", "verw verw_vm"),
        ("mmio_stale_data", CLEAR + "; SMT vulnerable", "verw_vm"),
        ("reg_file_data_sampling", "Mitigation: Clear Register File", "verw verw_vm"),
        ("reg_file_data_sampling", "Vulnerable: No microcode", ""),
        ("tsa", CLEAR + ": VM", "verw_vm"),
        ("tsa", CLEAR + ": user/kernel boundary", "verw"),
        ("l1tf", "Mitigation: PTE Inversion; VMX: cache flushes, SMT disabled", "l1tf"),
        ("l1tf", "Mitigation: PTE Inversion; VMX: EPT disabled", ""),
        ("gather_data_sampling", "Mitigation: Microcode (locked)", "gds"),
        ("gather_data_sampling", "Mitigation: AVX disabled, no microcode", ""),
        ("srbds", "Mitigation: Microcode", "srbds"),
        ("vmscape", "Mitigation: IBPB before exit to userspace", "vmscape"),
        ("meltdown", "Unknown (XEN PV detected, hypervisor mitigation required)", ""),
    ],
)
def test_a_wording_turns_on_exactly_these(paste, file, text, running):
    for form in (as_grep, as_flat):
        status = paste(form(UNAFFECTED | {file: text}))
        assert active(status) == set(running.split())
        assert status["machine"]["unknown_wording"] == []


@pytest.mark.parametrize(
    ("file", "text", "key"),
    [
        ("meltdown", "Mitigation: Address space isolation", "pti"),
        ("meltdown", "Mitigation: PTI lite", "pti"),
        ("mds", "Mitigation: Something new; SMT vulnerable", "verw"),
        ("tsa", "Vulnerable: Partly cleared", "verw"),
        (V2, "Mitigation: IBRS mark 3; IBPB: conditional", V2),
        (V2, "Mitigation: Retpolines; IBPB: conditional; RSB stuffing", "rsb_fill"),
        (V2, EIBRS + "; BHI: long loop", "bhi"),
        ("spec_store_bypass", "Mitigation: Store Bypass disabled by firmware", "ssbd"),
        (SRSO, "Mitigation: Safer RET", "safe_ret"),
    ],
)
def test_unknown_wording_is_shown_verbatim_and_is_never_off(spectoll, paste, file, text, key):
    pasted = as_grep(UNAFFECTED | {file: text})
    machine = paste(pasted)["machine"]
    assert machine["mitigations"][key] is None
    assert machine["unknown_wording"] == [file]
    assert f"unknown wording: {text}\n" in spectoll("status", "--from", "-", input=pasted).stdout


def test_a_new_field_or_file_leaves_the_rest_readable(paste):
    files = SKYLAKE | {V2: SKYLAKE[V2] + "; NEW: on", "brand_new": "Mitigation: Magic"}
    machine = paste(as_flat(files))["machine"]
    assert machine["unknown_wording"] == [V2, "brand_new"]
    assert (machine["mitigations"][V2], machine["mitigations"]["ibpb"]) == ("ibrs", "conditional")


@pytest.mark.parametrize(("flags", "runs"), [("", None), ("fpu", False), ("hypervisor", True)])
def test_tsa_without_microcode_clears_only_in_a_guest(paste, flags, runs):
    status = paste(f"Flags: {flags}\n" + as_grep(ZEN3 | {"tsa": ATTEMPTED}))
    assert inventory(status)["verw"]["active"] is runs


def test_a_guest_cannot_know_its_microcode_mitigations(paste):
    status = paste(as_grep(SKYLAKE | {"srbds": "Unknown: Dependent on hypervisor status"}))
    assert inventory(status)["srbds"]["active"] is None


def test_a_part_of_a_listing_says_nothing_of_the_rest(paste):
    entries = inventory(paste(as_grep({"meltdown": "Mitigation: PTI"})))
    assert {entries[name]["state"] for name in ("verw", "retpoline", "safe_ret")} == {"unknown"}


ZEN2 = ZEN3 | {"retbleed": "Mitigation: untrained return thunk; SMT vulnerable"}


@pytest.mark.parametrize(
    ("files", "name", "options"),
    [
        (SKYLAKE, "verw", "mds=off mmio_stale_data=off"),
        (ZEN3, "verw", "tsa=off"),
        (CASCADE_LAKE, "verw", None),
        (CASCADE_LAKE, "verw_vm", "mmio_stale_data=off"),
        (SKYLAKE, "ibrs", "retbleed=off"),
        (SKYLAKE | {"retbleed": "Not affected"}, "ibrs", "spectre_v2=retpoline"),
        (ZEN3, "untrain_ret", "spec_rstack_overflow=off"),
        (ZEN2, "untrain_ret", "retbleed=off spec_rstack_overflow=off"),
        (ZEN2, "return_thunk", None),
        (CASCADE_LAKE, "return_thunk", "indirect_target_selection=off"),
        (ZEN3, "spectre_v1", None),
        ({"gather_data_sampling": "Mitigation: Microcode"}, "gds", "gather_data_sampling=off"),
        ({"gather_data_sampling": "Mitigation: Microcode (locked)"}, "gds", None),
    ],
)
def test_the_boot_option_names_every_bug_that_asks(paste, files, name, options):
    assert inventory(paste(as_grep(files)))[name]["boot_option_off"] == options


def test_every_mitigation_is_priced_by_real_benchmarks_or_says_why_not(spectoll, paste):
    ids = [entry["id"] for entry in spectoll.json("list")["benchmarks"]]
    for flags in ("pcid", "fpu"):
        for entry in paste(f"Flags: {flags}\n" + as_grep(SKYLAKE))["inventory"]:
            assert bool(entry["priced_by"]) != bool(entry["not_priced"]), entry["name"]
            for pattern in entry["priced_by"]:
                assert fnmatch.filter(ids, pattern), pattern


def test_the_text_gives_state_option_coupling_and_benchmark(spectoll):
    shown = " ".join(spectoll("status", "-v", "--from", "-", input=as_grep(SKYLAKE)).stdout.split())
    in_force = shown[shown.index("In force") : shown.index("Off until a task asks")]
    for words in ("CR3 write", "retbleed=off", "swap IBRS for retpolines", "kernel.spec_ctrl.ibrs"):
        assert words in in_force
    assert "safe_ret" not in in_force
    assert "Safe RET" in spectoll("status", "--all", "--from", "-", input=as_grep(SKYLAKE)).stdout


def test_every_id_that_the_table_spells_out_is_a_benchmark(spectoll):
    table = (ROOT / "user/mitigation/table.c").read_text()
    named = set(re.findall(r'"((?:kernel|seq)\.[a-z0-9_.]*[a-z0-9])"', table))
    assert "kernel.return.bare" in named
    assert named <= {entry["id"] for entry in spectoll.json("list")["benchmarks"]}
