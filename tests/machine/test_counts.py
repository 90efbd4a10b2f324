"""A per-branch line's total: its count, from the best source, times its price."""

import json
import re
import statistics

import pytest
from machine_samples import CASCADE_LAKE, ZEN3
from made_up import AMD, RING3, TOTALS, census, document, row, trees

from harness import ROOT
from result_schema import schema_errors

ZEN = AMD | {"family": 0x19}
PRICES = (
    RING3
    | {"seq.verw": 20, "seq.untrain_ret_alias": 18}
    | trees("safe_ret", 8, 6, 9)
    | trees("retpoline", 7, 6, 8)
    | trees("retpoline_safe_ret", 10, 11, 9)
)
SAFE_RET = {"safe_ret": True, "untrain_ret": True, "spectre_v2": "retpoline"}
# Each holds an untraining for each entry, and a RET for each retpoline.
COUNTED = {
    "syscall": {"returns": 13, "indirect_branches": 1},
    "switch": {"returns": 189, "indirect_branches": 7},
    "fault": {"returns": 48, "indirect_branches": 0},
}
EVENTS = ("syscall", "process_switch", "page_fault")


def counts(built, name):
    return [built.lines(event)[name]["count"] for event in EVENTS]


def reference(operation):
    table = (ROOT / "user/model/reference_counts.inc").read_text()
    return [float(n) for n in re.findall(rf"\.{operation} = \{{ ([\d.]+),", table)]


def test_without_a_count_the_range_is_that_of_the_reference_kernels(model):
    built = model(ZEN3, PRICES, **ZEN)
    line, known = built.lines("page_fault")["safe_ret"], reference("fault")
    assert line["count_basis"] == "reference"
    expected = [min(known), statistics.median(known), max(known)]
    assert [line["count_low"], line["count"], line["count_high"]] == pytest.approx(expected)
    assert [line["low"], line["value"], line["high"]] == pytest.approx(
        [6 * expected[0], 8 * expected[1], 9 * expected[2]]
    )
    assert "lower_bound" not in line
    assert "Safe RET (SRSO) *" in built.text
    whole = built.parts("process_switch")["safe_ret"]
    assert whole == pytest.approx(8 * statistics.median(reference("handover")))


def test_each_return_of_a_census_is_charged_once(model):
    built = model(ZEN3, PRICES, counts=census(mitigations=SAFE_RET, **COUNTED), **ZEN)
    assert counts(built, "safe_ret") == [11, 180 - 2 * 11, 47]
    assert counts(built, "retpoline") == [1, 7 - 2, 0]
    assert built.lines()["safe_ret"]["count_basis"] == "census"
    assert built.parts() == {"verw": 20, "untrain_ret": 18, "retpoline": 10, "safe_ret": 88}
    assert "warnings" not in built.result
    assert "An estimate" not in built.text
    assert schema_errors(built.result) == []


def test_a_hand_over_takes_the_mitigations_within_its_system_calls(model):
    built = model(ZEN3, PRICES, counts=census(mitigations=SAFE_RET, **COUNTED), **ZEN)
    parts = {"verw": 40, "untrain_ret": 36, "rsb_fill": 30, "retpoline": 70, "safe_ret": 1440}
    assert built.parts("process_switch") == parts
    entry = built.entry("process_switch")
    assert entry["cost"] == sum(parts.values())
    assert entry["rest"] == 5000 - 2000 - 30 - 5 * 10 - 158 * 8
    assert entry["cost_low"] == pytest.approx(38 + 34 + 29 + 7 * 10 / 1.2 + 180 * 6)


def test_the_history_loops_returns_are_no_functions(model):
    counted = census(mitigations={"bhi": "sw_loop"}, syscall={"returns": 18}, fault={"returns": 47})
    built = model(ZEN3, PRICES, counts=counted, **ZEN)
    assert counts(built, "safe_ret")[::2] == [11, 47]
    assert built.lines("process_switch")["safe_ret"]["count_basis"] == "reference"


def test_the_cpus_counters_outrank_a_census(model):
    counted = [row("syscall.getppid", 1000, kernel_returns=22, kernel_indirect_branches=0)]
    lines = model(ZEN3, PRICES, counted, counts=census(**COUNTED), **ZEN).lines()
    assert (lines["safe_ret"]["count"], lines["safe_ret"]["count_basis"]) == (20, "pmu")
    # No counter sees a retpoline as an indirect branch.
    assert (lines["retpoline"]["count"], lines["retpoline"]["count_basis"]) == (1, "census")


def test_its_thunks_only_the_lower_half_of_each_cache_line(model):
    prices = trees("its_return", 2, 2, 2) | trees("return_thunk", 50, 50, 50)
    fault = {"returns": 40, "thunked_returns": 28, "indirect_branches": 0}
    line = model(CASCADE_LAKE, prices, counts=census(fault=fault)).lines("page_fault")
    assert [line["return_thunk"][key] for key in ("count_low", "count", "each")] == [14, 20, 2]
    counted = census(mitigations={"return_thunk": True}, fault=fault)
    assert model(CASCADE_LAKE, prices, counts=counted).parts("page_fault")["return_thunk"] == 56


@pytest.mark.parametrize(
    ("prices", "ends"),
    [
        ((12, 12, 12), (10, 14.4)),
        ((12, 13, 15.84), (11, 15.84)),
        ((12, 9, 12), (9, 12.96)),
        ((12, 6, 20), (6, 20)),
    ],
)
def test_trees_that_agree_still_give_the_range_of_real_programs(model, prices, ends):
    exact = [row(name, ns, spread=0) for name, ns in trees("safe_ret", *prices).items()]
    line = model(ZEN3, exact, **ZEN).lines()["safe_ret"]
    assert (line["each"], line["each_least"], line["each_most"]) == pytest.approx((12, *ends))


def test_the_trees_set_the_price_with_the_module_too_and_hot_loops_only_bound_it(model):
    patched = {"kernel.return.patched": 22, "kernel.return.bare": 2}
    assert model(ZEN3, PRICES, patched, **ZEN).lines()["safe_ret"]["each"] == 8
    for rows, each in ((patched, 20), ({}, 7)):
        built = model(ZEN3, RING3, rows, **ZEN)
        line = built.lines()["safe_ret"]
        assert (line["each"], line["lower_bound"]) == (each, True)
        assert line["value"] == pytest.approx(each * line["count"])
    assert "add thunk.safe_ret" in model(ZEN3, **ZEN).lines()["safe_ret"]["reason"]


def test_a_released_result_gets_totals_as_lower_bounds(spectoll):
    result = spectoll.json("rebuild", ROOT / "tests/released/0.1.0/files/run.json")
    for entry in result["breakdown"]:
        [line] = [line for line in entry["lines"] if line["mitigation"] == "safe_ret"]
        assert line["lower_bound"] is entry["lower_bound"] is True
        assert 0.1 * entry["total"] < line["value"] < entry["cost"] < entry["total"]
    assert schema_errors(result) == []


def test_a_census_of_something_else_is_used_with_a_warning(model):
    counted = census("6.1", SAFE_RET | {"pti": True}, **COUNTED)
    built = model(ZEN3, PRICES, counts=counted, **ZEN)
    kernel, mitigations = built.result["warnings"]
    assert "another kernel: 6.1, not 6.12" in kernel
    assert "other mitigations (pti)" in mitigations
    assert built.lines()["safe_ret"]["count"] == 11


def test_a_result_keeps_its_counts_for_the_next_rebuild(spectoll, model, tmp_path):
    built = model(ZEN3, PRICES, counts=census(mitigations=SAFE_RET, **COUNTED), **ZEN)
    (tmp_path / "again.json").write_text(json.dumps(built.result))
    assert spectoll.json("rebuild", tmp_path / "again.json") == built.result


GOOD = census(**COUNTED)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty; make a census"),
        ("Linux 6.12: booting", "not JSON; make a census"),
        (json.dumps(GOOD)[:-30], "census.json"),
        ("[" * 100 + "]" * 100, "64"),
        (document(ZEN3), "not a census"),
        ([], "census"),
        (GOOD | {"format": 2}, "newer"),
        (GOOD | {"operations": 3}, "must hold a list"),
        (GOOD | {"operations": []}, "none of syscall.getppid"),
        (GOOD | {"machine": None}, 'no "machine"'),
        (census(syscall={"returns": "11"}), "must hold a number"),
        (census(syscall={"returns": -11}), "negative"),
        (census(syscall={"returns": 1e300}), "limit"),
        (census(mitigations=SAFE_RET, syscall={"returns": 0}), "fewer returns"),
    ],
)
def test_a_bad_census_is_refused_before_anything_is_measured(
    spectoll_asan, tmp_path, content, words
):
    path, saved = tmp_path / "census.json", tmp_path / "result.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    assert words in spectoll_asan.refuses("cost", "--counts", path, "-o", saved)
    assert not saved.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_census_that_another_program_saved_reads_the_same(spectoll, tmp_path, encoding):
    path = tmp_path / "census.json"
    path.write_text(json.dumps(GOOD, indent=1), encoding=encoding, newline="\r\n")
    result = spectoll.json("run", *TOTALS, "--rounds", 1, "--batches", 1, "--counts", path)
    assert result["counts"]["operations"]["fault.minor"]["function_returns"] == 48
