"""status --from other programs' reports, folders and other architectures; and --against."""

import json
import os
import textwrap

import pytest
from machine_samples import (
    CASCADE_LAKE,
    EIBRS,
    MANGLINGS,
    SKYLAKE_LOG,
    UNAFFECTED,
    ZEN3,
    as_checker,
    as_flat,
    as_grep,
    as_inxi,
    as_log,
    as_phoronix,
)

from fakeroot import CPU, SKYLAKE, FakeRoot

OLD_WORDS = SKYLAKE | {"spectre_v2": SKYLAKE["spectre_v2"].replace(";", ",")}
BOTH = CASCADE_LAKE | {"spectre_v2": EIBRS + " + Retpolines, IBPB: always-on, RSB filling"}
FORMS = {
    "phoronix": as_phoronix,
    "phoronix_block": lambda files: as_phoronix(files, "\n      + "),
    "phoronix_mailed": lambda files: textwrap.fill(as_phoronix(files), 72) + "\n",
    "inxi": as_inxi,
    **{f"inxi_{width}": lambda files, w=width: as_inxi(files, w) for width in (31, 47, 80)},
    "checker": as_checker,
}


def states(status):
    return status["machine"]["mitigations"]


@pytest.mark.parametrize("form", FORMS)
def test_a_report_reads_as_the_files_that_it_quotes(paste, form):
    for files in (OLD_WORDS, ZEN3, BOTH):
        expected = paste(as_grep(files))
        status = paste(FORMS[form](files))
        assert status["machine"]["vulnerabilities"].keys() == files.keys()
        assert status["machine"]["unknown_wording"] == []
        assert not [warning for warning in status["warnings"] if "in part" in warning]
        for key, value in states(status).items():
            # The checker leaves files out, so it shows less to be off.
            assert value == states(expected)[key] or (form == "checker" and value is None), key
            assert value or not states(expected)[key], key
    for name, mangle in MANGLINGS.items():
        assert states(paste(mangle(FORMS[form](BOTH)))) == states(status), name


def test_the_corpus_of_other_forms_reads_as_labelled(paste, corpus):
    folders = sorted(path.parent for path in corpus.glob("pastes/*/expected.json"))
    assert folders
    for folder in folders:
        labels = json.loads((folder / "expected.json").read_text())
        text = (folder / "input.txt").read_text()
        for content in (text, MANGLINGS["utf16"](text), MANGLINGS["quoted"](text)):
            status = paste(content)
            for key in labels.keys() & states(status).keys():
                assert states(status)[key] == labels[key], (folder.name, key)
            assert status["machine"]["unknown_wording"] == [], folder.name


def test_a_checker_quote_without_its_heading_is_not_given_to_the_last(paste):
    text = as_checker({"meltdown": "Vulnerable", "mds": "Not affected"})
    status = paste("\n".join(line for line in text.splitlines() if "12126" not in line))
    assert status["machine"]["vulnerabilities"] == {"meltdown": "Vulnerable"}
    assert "Read only in part" in status["warnings"][0]


@pytest.mark.parametrize("form", [as_inxi, as_phoronix, as_checker])
def test_a_quote_that_is_no_state_is_named(paste, form):
    assert "Who knows" in paste(form(SKYLAKE | {"mds": "Who knows"}))["warnings"][0]


def test_a_paste_that_is_cut_short_says_so(paste):
    files = SKYLAKE | {"itlb_multihit": "Not affected"}
    assert paste(as_grep(files))["warnings"] == []
    del files["tsx_async_abort"]
    assert "no line for tsx_async_abort" in paste(as_grep(files))["warnings"][0]


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("cat", "\n".join(SKYLAKE.values()), "only such as 'Mitigation: PTE Inversion"),
        ("old_pts", "Security: KPTI + Full generic retpoline Protection", "output of lscpu"),
        ("sos.tar.xz", "", "unpack it"),
        ("boots", as_log(["MDS: Vulnerable"] * 1025), "limit of 1024"),
    ],
    ids=lambda value: value[:10],
)
def test_another_form_is_refused_with_the_way_out(spectoll, tmp_path, name, text, complaint):
    (tmp_path / name).write_text(text)
    assert complaint in spectoll.refuses("status", "--from", tmp_path / name)


def test_a_folder_reads_as_the_machine_did(spectoll, tmp_path):
    root = FakeRoot(tmp_path / "sosreport-box").cores([[0, 1]]).cpuinfo().kernel()
    root.vulnerabilities(SKYLAKE)
    live = states(spectoll.json("status", env=root.env)) | {"l1d_flush": None}
    for folder in (root.path, tmp_path):
        status = spectoll.json("status", "--from", folder)
        assert (states(status), status["warnings"]) == (live, [])
    alone = spectoll.json("status", "--from", root.path / CPU / "vulnerabilities")
    assert alone["machine"]["vulnerabilities"] == SKYLAKE


def test_a_folder_without_sysfs_may_hold_lscpu(spectoll, paste, tmp_path):
    FakeRoot(tmp_path / "sos").write("sos_commands/processor/lscpu", as_flat(ZEN3))
    assert states(spectoll.json("status", "--from", tmp_path / "sos")) == states(
        paste(as_flat(ZEN3))
    )


def test_a_link_out_of_the_folder_and_a_fifo_are_not_read(spectoll, tmp_path):
    folder = tmp_path / "copy"
    folder.mkdir()
    (folder / "mds").write_text("Vulnerable\n")
    (tmp_path / "copy-of-another").write_text("Mitigation: PTI\n")
    (folder / "meltdown").symlink_to(tmp_path / "copy-of-another")
    os.mkfifo(folder / "spectre_v2")
    files = spectoll.json("status", "--from", folder, timeout=20)["machine"]["vulnerabilities"]
    assert files == {"mds": "Vulnerable", "meltdown": None, "spectre_v2": None}


@pytest.mark.parametrize(
    "files",
    [
        {"meltdown": "Mitigation: PTI", "spectre_v2": "Mitigation: CSV2, BHB"},
        {"spectre_v2": "Mitigation: etokens"},
        {"spectre_v2": "Mitigation: execute trampolines"},
        {"meltdown": "Mitigation: RFI Flush, L1D private per thread", "spectre_v2": "Vulnerable"},
        {"spec_store_bypass": "Mitigation: Kernel entry/exit barrier (eieio)"},
        {"spectre_v1": "Mitigation: __user pointer sanitization"},
    ],
    ids=["arm64", "z14", "z13", "power9", "power_ssb", "in_order_arm"],
)
def test_another_architecture_gets_no_x86_advice(spectoll, paste, files):
    text = as_grep(UNAFFECTED | files)
    status = paste(text)
    assert (status["foreign"], status["inventory"]) == (True, [])
    assert status["machine"]["unknown_wording"] == []
    shown = spectoll("status", "--all", "--from", "-", input=text).stdout
    assert "not an x86" in shown
    assert not [word for word in ("CR3", "=off", "IBRS") if word in shown]


@pytest.mark.parametrize("clause", ["STIBP: always-on; ", "STIBP: forced; ", ""])
@pytest.mark.parametrize(
    "sign", ["Thread(s) per core: 1\n", "mds: Mitigation: Clear CPU buffers; SMT disabled\n"]
)
def test_stibp_is_off_without_smt(paste, clause, sign):
    text = as_grep(
        {"spectre_v2": f"Mitigation: Retpolines; IBPB: conditional; {clause}RSB filling"}
    )
    for status in (paste(sign + text), paste(json.dumps(paste(sign + text)))):
        [entry] = (entry for entry in status["inventory"] if entry["name"] == "stibp")
        assert (states(status)["stibp"], entry["state"]) == ("off", "off")
    assert states(paste("Thread(s) per core: 2\n" + text))["stibp"] == (
        "always" if clause else None
    )


@pytest.mark.parametrize("flag", ["srso", "srso_alias"])
def test_the_first_srso_kernels_untrain_without_unret(paste, flag):
    machine = {"vulnerabilities": ZEN3, "module": {"flags": {"unret": False, flag: True}}}
    assert states(paste(json.dumps({"machine": machine})))["untrain_ret"] is True


@pytest.fixture
def against(spectoll, tmp_path):
    def run(before, after, *more):
        (tmp_path / "before").write_text(before)
        (tmp_path / "after").write_text(after)
        files = "--from", tmp_path / "after", "--against", tmp_path / "before"
        return spectoll("status", *files, *more).stdout

    return run


def changes(printed):
    return {d["name"]: (d["before"], d["after"]) for d in json.loads(printed)["differences"]}


def test_against_names_what_changed(against):
    before, after = as_grep(SKYLAKE), as_flat(SKYLAKE | {"meltdown": "Vulnerable"})
    assert changes(against(before, after, "--json")) == {
        "mitigations.pti": (True, False),
        "vulnerabilities.meltdown": ("Mitigation: PTI", "Vulnerable"),
    }
    assert "pti" in against(before, after)


def test_the_form_is_no_change(against):
    part = {name: text for name, text in SKYLAKE.items() if name != "l1tf"}
    log = as_log(SKYLAKE_LOG[1:3] + SKYLAKE_LOG[4:9] + SKYLAKE_LOG[11:12])
    for other in (as_flat(SKYLAKE), as_inxi(SKYLAKE), as_grep(part), log):
        assert changes(against(as_grep(SKYLAKE), other, "--json")) == {}
    assert "nothing changed" in against(as_grep(SKYLAKE), log)


def test_against_alone_compares_this_machine(spectoll, tmp_path):
    spectoll("status", "-o", tmp_path / "saved")
    assert spectoll.json("status", "--against", tmp_path / "saved")["differences"] == []
    assert "only one" in spectoll.refuses("status", "--from", "-", "--against", "-")
