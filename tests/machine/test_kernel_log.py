"""status --from a kernel log: all that it says is read, and nothing is made of its silence."""

import textwrap

import pytest
from machine_samples import EIBRS, MANGLINGS, SKYLAKE_LOG, ZEN2_LOG, as_grep, as_log

from fakeroot import SKYLAKE

V2 = "Spectre V2 : "


def known(status):
    return {k: v for k, v in status["machine"]["mitigations"].items() if v is not None}


def test_every_message_counts_towards_the_advice(paste):
    status = paste(as_log(SKYLAKE_LOG))
    options = {e["name"]: e["boot_option_off"] for e in status["inventory"] if e["active"]}
    assert options["verw"] == "mds=off tsx_async_abort=off mmio_stale_data=off"
    assert (options["ibrs"], options["gds"]) == ("retbleed=off", None)
    assert options.keys() >= {"pti", "bhi", "bhi_vm", "rsb_fill", "its_thunk", "swapgs", "srbds"}
    modes = [known(status)[key] for key in ("ibpb", "stibp", "ssbd")]
    assert modes == ["conditional", "conditional", "seccomp"]
    machine = status["machine"]
    assert (machine["kernel"], machine["cpu"][-7:]) == ("6.12.0", "3.40GHz")
    [warning] = status["warnings"]
    assert "does not name every mitigation" in warning


def test_remarks_are_passed_over(paste):
    status = paste(as_log(ZEN2_LOG))
    wanted = {"spectre_v2": "retpoline", "ibpb": "always", "stibp": "always", "safe_ret": True}
    assert known(status).items() >= wanted.items()
    assert (len(status["warnings"]), status["machine"]["unknown_wording"]) == (1, [])


@pytest.mark.parametrize("log", [SKYLAKE_LOG, ZEN2_LOG], ids=["skylake", "zen2"])
def test_a_log_reads_the_same_however_it_was_taken(paste, log):
    expected = known(paste(as_log(log)))
    prefixes = ["", "<6>[    0.1][    T0] ", "May 30 11:10:09 box kernel: ", "6,101,243178,-;"]
    texts = [as_log(log, prefix) for prefix in prefixes]
    texts += [mangle(as_log(log)) for mangle in MANGLINGS.values()]
    texts.append(as_log(message for message in log for _ in range(2)))
    for width in (50, 60, 72):
        lines = as_log(log).splitlines()
        texts.append("\n".join(textwrap.fill(x, width, break_on_hyphens=False) for x in lines))
    for text in texts:
        assert known(paste(text)) == expected, text


@pytest.mark.parametrize(
    ("messages", "key", "value"),
    [
        (["MDS: Vulnerable"], "verw", None),
        (ZEN2_LOG[4:5], "firmware", None),
        (ZEN2_LOG, "firmware", True),
        (["RETBleed: Mitigation: IBRS"], "return_thunk", None),
        ([V2 + "User space: Mitigation: STIBP via prctl"], "spectre_v2", None),
        ([V2 + "Mitigation: IBRS", V2 + "User space: Vulnerable"], "rsb_fill", None),
        ([V2 + "off selected on command line."], "spectre_v2", "none"),
        ([V2 + EIBRS, V2 + "User space: Vulnerable"], "spectre_v2", "eibrs"),
        (["Kernel/User page tables isolation: disabled on command line."], "pti", False),
        ([V2 + "Spectre BHI mitigation: SW BHB clearing on VM exit only"], "bhi", "none"),
        ([*ZEN2_LOG, V2 + "Update user space SMT mitigation: STIBP off"], "stibp", "off"),
        (["Speculative Return Stack Overflow: Mitigation: IBPB"], "safe_ret", False),
    ],
)
def test_only_a_message_settles_a_state(paste, messages, key, value):
    assert paste(as_log(messages))["machine"]["mitigations"][key] == value


@pytest.mark.parametrize(
    "line",
    [
        "Speculative Store Bypass: Mitigation: Speculative Store Bypass disabled>",
        V2 + "Enabling a barrier that is new",
        "New Bug: Mitigation: Something",
    ],
    ids=["cut_by_a_pager", "new_message", "new_bug"],
)
def test_a_line_that_cannot_be_used_is_named(spectoll, paste, line):
    text = as_log(["MDS: Vulnerable", line])
    assert known(paste(text)).keys() == known(paste(as_log(["MDS: Vulnerable"]))).keys()
    shown = spectoll("status", "--from", "-", input=text).stdout
    assert "Read only in part" in shown
    assert line in shown


def test_two_boots_that_differ_are_not_blended(spectoll):
    without_bhi = [message for message in SKYLAKE_LOG if "BHI" not in message]
    for log in (SKYLAKE_LOG + without_bhi, SKYLAKE_LOG[1:] + without_bhi[1:]):
        line = spectoll.refuses("status", "--from", "-", input=as_log(log))
        assert "two states for spectre_v2" in line


def test_sysfs_outranks_the_log_beside_it(paste):
    status = paste(as_log(SKYLAKE_LOG[2:10]) + as_grep(SKYLAKE))
    assert status["machine"]["vulnerabilities"] == SKYLAKE
    assert status["machine"]["paste_form"] == "sysfs"
