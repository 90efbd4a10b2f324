"""The one mitigation table, against the module, the benchmarks and the manual."""

import fnmatch
import json
import re

import pytest
from machine_samples import as_grep

from fakeroot import SKYLAKE
from harness import ROOT


@pytest.fixture
def table(spectoll):
    return spectoll.json("mitigations")


def exported_flags():
    source = (ROOT / "kmod/platform.c").read_text()
    found = re.findall(r"\b(FEATURE|CPU_BUG)\(([A-Z0-9_]+)\)", source)
    return {("bug_" if kind == "CPU_BUG" else "") + name.lower() for kind, name in found}


def test_the_table_and_the_module_name_the_same_flags(table):
    read, unread = set(table["module_flags"]), set(table["unread_module_flags"])
    assert {"pti", "clear_bhb_loop_on_vmexit", "bug_div0"} <= read
    assert read | unread == exported_flags()
    assert not read & unread


def test_every_flag_that_code_reads_by_name_is_in_a_row(table):
    sources = "".join(path.read_text() for path in ROOT.glob("user/**/*.c"))
    named = set(re.findall(r'facts_module_flag\([^,()]+,\s+"(\w+)"', sources))
    assert "sbpb" in named
    assert named <= set(table["module_flags"])


def test_each_flag_of_a_boolean_row_turns_it_on_and_off(table, paste):
    rows = [row for row in table["mitigations"] if row["on"] is None and row["module_flags"]]
    rows = [row for row in rows if table["states"][row["key"]] == [True, False]]
    assert len(rows) > 15
    for row in rows:
        for flag in row["module_flags"]:
            for value in (True, False):
                machine = {"vulnerabilities": {}, "module": {"flags": {flag: value}}}
                status = paste(json.dumps({"machine": machine}))
                assert status["machine"]["mitigations"][row["key"]] is value, flag


def test_the_keys_and_modes_are_those_of_a_machine(table, paste):
    found = paste(as_grep(SKYLAKE))["machine"]["mitigations"]
    assert found.keys() == table["states"].keys()
    assert all(value is None or value in table["states"][key] for key, value in found.items())
    for row in table["mitigations"]:
        assert {*(row["on"] or ()), *row["opt_in"]} <= set(table["states"][row["key"]])


def test_the_steps_of_pti(table):
    (pti,) = (row for row in table["mitigations"] if row["name"] == "pti")
    assert pti["counts"] == {"syscall": 2, "process_switch": 0, "page_fault": 2}
    assert (pti["kind"], pti["step"]) == ("crossing", "cr3_write")


def test_every_row_is_in_the_manual_and_has_a_benchmark_or_a_reason(spectoll, paste):
    page = (ROOT / "docs/mitigations.md").read_text()
    ids = [bench["id"] for bench in spectoll.json("list")["benchmarks"]]
    for entry in paste(as_grep(SKYLAKE))["inventory"]:
        assert re.search(rf"^\|[^|]*`{entry['name']}`", page, re.MULTILINE), entry["name"]
        assert entry["priced_by"] or entry["not_priced"], entry["name"]
        for pattern in entry["priced_by"]:
            assert fnmatch.filter(ids, pattern), pattern
