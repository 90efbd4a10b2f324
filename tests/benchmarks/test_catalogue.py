"""Every benchmark is measured in some test, has its control, and is in docs/benchmarks.md."""

import re

import pytest

import places
from harness import ROOT


@pytest.fixture(scope="module")
def listed(spectoll):
    return {entry["id"]: entry for entry in spectoll.json("list")["benchmarks"]}


def expand(text):
    """As a shell expands {a,b}."""
    found = re.search(r"\{([^{}]*)\}", text)
    if not found:
        return [text]
    head, tail = text[: found.start()], text[found.end() :]
    return [whole for part in found[1].split(",") for whole in expand(head + part + tail)]


def documented():
    """The ids in the first column of each table of benchmarks. N stands for a curve's size."""
    text = (ROOT / "docs/benchmarks.md").read_text()
    for table in re.findall(r"^\| Benchmark \|.*\n\|[-|]+\n((?:\|.*\n)+)", text, re.M):
        for line in table.splitlines():
            names, operation, limits = (cell.strip() for cell in line.strip("|").split("|"))
            assert operation
            assert limits
            for name in re.findall(r"`([^`]+)`", names):
                yield from expand(name)


def test_the_page_lists_exactly_the_benchmarks(listed):
    names = {f"{entry['curve']}.N" if "curve" in entry else id_ for id_, entry in listed.items()}
    assert sorted(documented()) == sorted(names)


def test_each_control_exists_and_runs_whenever_its_benchmark_does(listed):
    for entry in listed.values():
        if "control" in entry:
            assert listed[entry["control"]]["default"] >= entry["default"]


def test_each_benchmark_has_a_control_or_is_one(listed):
    controls = {entry.get("control") for entry in listed.values()}
    # These subtract an empty twin of their loop, which control.nothing shows to be sound.
    for name in (name for name in listed if not name.startswith(("seq.", "kernel.", "control."))):
        assert ("control" in listed[name]) != (name in controls), name


def test_each_that_needs_no_guest_gives_a_figure_here_under_the_sanitizers(spectoll_asan):
    options = "--rounds", 1, "--batches", 1
    places.check(None, spectoll_asan.json("run", *places.ids(None), *options, code=None))


def test_the_others_give_a_figure_or_a_reason_under_the_sanitizers(spectoll_asan, listed):
    names = [name for name in listed if places.place_of(name) not in (None, "much-memory")]
    result = spectoll_asan.json("run", *names, "--rounds", 1, "--batches", 1, code=None)
    assert [row["id"] for row in result["results"]] == names
    for row in result["results"]:
        assert "value" in row or (row["status"] == "skipped" and row["reason"]), row


def test_some_test_checks_each_place():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/*/test_*.py"))
    checked = set(re.findall(r'places\.check\(\s*"([\w-]+)"', tests))
    assert checked == set(places.PLACES) - {"nowhere"}
