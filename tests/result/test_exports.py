"""CSV, KTAP, benchstat, LAVA and KCIDB, and how a result is handed over."""

import csv
import io
import json
import os
import re
import subprocess

import kcidb_io
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from kunit import kunit_parse
from result_files import FIXTURE, result, row, save, unmeasured

MIXED = result(
    row(995.25),
    row(1200, arm="ib"),
    row(2e-5, "seq.lfence", status="disturbed", reason="no plateau"),
    unmeasured("kernel.ibpb"),
    unmeasured("pipe.stream.sibling", "failed", "the peer died"),
    row(123456789012, "app", None, unit="read IOPS", better="higher"),
)


@pytest.fixture(scope="module")
def export(spectoll):
    def run(name, content=MIXED):
        return spectoll("show", "-", "--format", name, input=json.dumps(content)).stdout

    return run


def uncommented(text):
    return [line for line in text.splitlines() if not line.startswith("# ")]


def test_csv(export):
    rows = list(csv.DictReader(io.StringIO(export("csv")), strict=True))
    assert [(each["status"], each["value"], each["unit"]) for each in rows] == [
        ("ok", "995.25", "ns"),
        ("ok", "1200", "ns"),
        ("disturbed", "0.00002", "ns"),
        ("skipped", "", ""),
        ("failed", "", ""),
        ("ok", "123456789012", "read IOPS"),
    ]
    assert (rows[1]["arm"], rows[1]["cycles"], rows[1]["low"]) == ("ib", "3000", "1197.6")
    assert (rows[4]["reason"], rows[4]["label"]) == ("the peer died", "test")


def test_a_negative_figure_stays_a_number_in_csv(export):
    assert ",ok,-0.5," in export("csv", result(row(-0.5)))


def test_ktap(export):
    assert uncommented(export("ktap")) == [
        "KTAP version 1",
        "1..6",
        "ok 1 syscall.getppid",
        "ok 2 syscall.getppid-ib",
        "ok 3 seq.lfence # SKIP disturbed: no plateau",
        "ok 4 kernel.ibpb # SKIP the module is not loaded",
        "not ok 5 pipe.stream.sibling # ERROR the peer died",
        "ok 6 app",
    ]
    assert "# syscall.getppid-ib: 1200 ns [1197.6, 1202.4], 3000 cycles\nok 2" in export("ktap")


def test_benchstat_gets_one_line_a_run_and_no_key_that_splits_tables(export):
    assert uncommented(export("benchstat")) == [
        "times: real",
        "Unit cycles/op better=lower",
        "BenchmarkSyscall.getppid/arm=default 1 995.25 ns/op 2488.125 cycles/op",
        "BenchmarkSyscall.getppid/arm=ib 1 1200 ns/op 3000 cycles/op",
        "Unit read_IOPS better=higher",
        "BenchmarkApp/arm=default 1 123456789012 read_IOPS",
    ]


def test_lava(export):
    assert export("lava").splitlines() == [
        "syscall.getppid pass 995.25 ns",
        "syscall.getppid-ib pass 1200 ns",
        "seq.lfence skip",
        "kernel.ibpb skip",
        "pipe.stream.sibling fail",
        "app pass 123456789012 read_IOPS",
    ]


def kcidb(text):
    submission = json.loads(text)
    kcidb_io.schema.V5_3.validate_exactly(submission)
    return submission


def test_kcidb_gives_seconds_and_no_doubtful_figure(export):
    submission = kcidb(export("kcidb"))
    tests = {test["path"]: test for test in submission["tests"]}
    assert {path: (test["status"], "number" in test) for path, test in tests.items()} == {
        "spectoll.syscall.getppid": ("DONE", True),
        "spectoll.syscall.getppid-ib": ("DONE", True),
        "spectoll.seq.lfence": ("SKIP", False),
        "spectoll.kernel.ibpb": ("SKIP", False),
        "spectoll.pipe.stream.sibling": ("ERROR", False),
        "spectoll.app": ("DONE", True),
    }
    seconds = {"value": pytest.approx(9.9525e-7), "unit": "s", "prefix": "metric"}
    assert tests["spectoll.syscall.getppid"]["number"] == seconds
    assert tests["spectoll.app"]["number"] == {"value": 123456789012, "unit": "read IOPS"}
    ((checkout,), (build,)) = submission["checkouts"], submission["builds"]
    assert build["checkout_id"] == checkout["id"]
    assert {test["build_id"] for test in tests.values()} == {build["id"]}
    assert "number" not in export("kcidb", result(machine={"emulated": True}))


def test_kcidb_takes_the_labs_own_build(spectoll):
    show = "show", FIXTURE, "--format", "kcidb", "--build-id"
    submission = kcidb(spectoll(*show, "mylab:17").stdout)
    assert "builds" not in submission
    assert {(t["origin"], t["build_id"]) for t in submission["tests"]} == {("mylab", "mylab:17")}
    assert "ORIGIN:ID" in spectoll.refuses(*show, "MyLab:17")


@pytest.fixture
def nights(tmp_path):
    first = MIXED | {"run": {"started": "2026-01-01T02:00:00Z"}}
    return save(tmp_path / "nights", [first, result(run={"started": "2026-01-02T02:00:00Z"})])


def test_several_results_make_one_export(spectoll, nights):
    def show(name):
        text = spectoll("show", nights / "0.json", nights / "1.json", "--format", name).stdout
        assert spectoll("show", nights, "--format", name).stdout == text
        return text

    heading, *lines = csv.reader(io.StringIO(show("csv")), strict=True)
    assert heading[-2:] == ["note", "started"]
    assert [line[-1][:10] for line in lines] == ["2026-01-01"] * 6 + ["2026-01-02"]
    assert [len(each["results"]) for each in json.loads(show("json"))] == [6, 1]
    submission = kcidb(show("kcidb"))
    assert (len(submission["builds"]), len({test["id"] for test in submission["tests"]})) == (1, 7)
    assert show("benchstat").count("BenchmarkSyscall.getppid/arm=default") == 2
    assert len(show("lava").splitlines()) == 7
    assert re.findall(r"^==> .*/(\w+).json <==$", show("text"), re.M) == ["0", "1"]


def test_the_kernels_parser_reads_ktap_of_one_result_and_of_several(spectoll, nights):
    one = kunit_parse(spectoll("show", nights / "0.json", "--format", "ktap").stdout)
    assert one == {"passed": 3, "skipped": 2, "failed": 1}
    both = kunit_parse(spectoll("show", nights, "--format", "ktap").stdout)
    assert both == {"passed": 4, "skipped": 2, "failed": 1}


def test_one_bad_file_among_several_prints_nothing(spectoll, nights, tmp_path):
    assert "absent" in spectoll.refuses("show", nights, "absent", "--format", "csv")
    assert "one result" in spectoll.refuses("show", nights, "-o", tmp_path / "all.json")


def test_a_failed_self_test_fails_in_ktap_and_lava(export):
    checks = [
        {"name": f"probe {outcome}", "outcome": outcome, "detail": "why"}
        for outcome in ("ok", "skipped", "failed")
    ]
    assert uncommented(export("ktap", result(selftest=checks)))[1:] == [
        "1..4",
        "ok 1 syscall.getppid",
        "ok 2 selftest.probe_ok",
        "ok 3 selftest.probe_skipped # SKIP why",
        "not ok 4 selftest.probe_failed # ERROR why",
    ]
    assert export("lava", result(selftest=checks)).endswith("selftest.probe_failed fail\n")


@pytest.mark.parametrize("name", ["csv", "ktap", "benchstat", "lava", "kcidb"])
def test_every_export_says_that_emulated_times_mean_nothing(export, name):
    assert re.search("times.mean.nothing", export(name, result(machine={"emulated": True})))
    assert "emulated" not in export(name)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(codec="utf-8"), min_size=1, max_size=20))
@example("x\nnot ok 9 forged\r\nBenchmarkForged 1 1 ns/op")
@example("=cmd|' /C calc'!A0")
@example(" \t@SUM(1)")
@example('a",=1+1;-2')
@example("x # SKIP \u2028ok 3\x85ok 4")
@example("<LAVA_SIGNAL_TESTCASE TEST_CASE_ID=x RESULT=pass>")
def test_text_stays_text(export, text):
    rows = row(id=text, arm=text, unit=text, per=text), unmeasured("b", "failed", text)
    content = result(*rows, label=text, machine={"kernel": text})
    line_counts = {"csv": 3, "ktap": 8, "benchstat": 8, "lava": 2}
    outputs = {name: export(name, content) for name in line_counts}
    for name, output in outputs.items():
        assert len(output.splitlines()) == line_counts[name]
        assert "<LAVA_" not in output
    kcidb(export("kcidb", content | {"run": {"started": text}}))
    table = list(csv.reader(io.StringIO(outputs["csv"]), strict=True))
    assert {len(line) for line in table} == {len(table[0])}
    assert not any(cell.strip().startswith(tuple("=+-@")) for line in table for cell in line)
    assert [line.count("#") for line in uncommented(outputs["ktap"])] == [0, 0, 0, 1]
    assert [len(line.split()) for line in uncommented(outputs["benchstat"])] == [2, 3, 3, 6]
    assert [len(line.split()) for line in outputs["lava"].splitlines()] == [4, 2]


def test_a_long_label_is_exported_whole(export):
    assert "é" * 3000 in export("csv", result(label="é" * 3000))


def test_options_are_checked_before_anything_else(spectoll, tmp_path):
    assert "csv" in spectoll.refuses("show", "absent", "--format", "xml")
    assert "--json" in spectoll.refuses("show", "absent", "--format", "csv", "--json")
    assert "cannot write" in spectoll.refuses("show", "absent", "-o", tmp_path / "no" / "a.json")


def test_a_closed_pipe_does_not_lose_the_file(spectoll, tmp_path):
    source, saved = save(tmp_path / "a.json", MIXED), tmp_path / "b.json"
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run([spectoll.path, "show", source, "--json", "-o", saved], stdout=writer)
    os.close(writer)
    assert len(json.loads(saved.read_text())["results"]) == 6


def test_a_failed_save_does_not_lose_the_printed_result(spectoll, tmp_path):
    done = spectoll("show", save(tmp_path / "a.json", MIXED), "--json", "-o", "/dev/full", code=2)
    assert len(json.loads(done.stdout)["results"]) == 6
    assert "No space left" in done.stderr
