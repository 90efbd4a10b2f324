"""Which runs a report pools, and which it compares."""

import json
import random

import pytest
from made_results import CONFIGURATIONS, GARLOFF, RELEASED, event, garloff, nights, row, save
from reporting import report, sections, tables


def warnings(*paths):
    return " ".join(json.loads(report("--json", *paths).stdout)["warnings"])


def test_a_figure_its_ratio_and_its_verdict_come_from_the_same_runs(tmp_path):
    for name, values in ("a", (400, 400.2, 399.8, 400, 1200)), ("b", (441, 441.2, 440.8, 441)):
        for i, value in enumerate(values):
            wide = {"low": 400, "high": 2000} if value > 1000 else {}
            rows, lines = [row("syscall.getppid", value, **wide)], [event("syscall", value, pti=90)]
            save(tmp_path / f"{name}/{i}.json", rows, {"boot_id": "one"}, breakdown=lines)
    found = sections(tmp_path / "a", tmp_path / "b")
    assert tables(found["Configuration by kernel"])["syscall.getppid, ns"] == [
        ["a", "400 [400, 400]"],
        ["b", "441 [441, 441] 1.10x"],
    ]
    assert [r[1] for r in tables(found["The breakdown"])["A system call, ns"]] == ["400", "441"]
    assert tables(found["Each machine against its own baseline"])["b against a"][0][3] == "slower"


def test_results_that_share_no_row_are_not_compared():
    found = sections(*(RELEASED / f"{name}.json" for name in ("app", "run", "pgbench", "profile")))
    assert " against " not in json.dumps(found["Findings"])
    assert "Each machine against its own baseline" not in found
    charts = [part for section in found.values() for part in section["parts"] if "series" in part]
    assert [chart["kind"] for chart in charts] == ["stacked"] * 4


def test_a_result_is_compared_with_the_first_that_shares_a_row():
    found = sections(*(RELEASED / f"{name}.json" for name in ("profile", "run", "arms")))
    assert "arms against run" in tables(found["Each machine against its own baseline"])


def test_two_kernels_are_compared_under_each_configuration(tmp_path):
    found = tables(sections(garloff(tmp_path))["Kernel against kernel"])
    old, new = (workloads["syscall.getppid"] for workloads in GARLOFF.values())
    for name, before, after in zip(CONFIGURATIONS, old, new, strict=True):
        _, _, change, verdict = found[f"4.14.19 / {name} against RHEL 7 / {name}"][0]
        assert float(change.split("%")[0]) == pytest.approx(100 * (after / before - 1), abs=0.1)
        assert verdict == "faster"


def test_pooled_nights_with_a_step_are_called_unlike(tmp_path):
    nights(tmp_path / "step", random.Random(1), level=lambda night, _: 1.08 if night >= 18 else 1)
    said = warnings(tmp_path / "step")
    assert "not alike: syscall.getppid is slower" in said
    assert "from night-18.json on" in said
    assert "spectoll-lab history" in said
    assert warnings(nights(tmp_path / "flat", random.Random(1))) == ""


def test_nights_whose_machine_changed_point_to_history(tmp_path):
    for key, wanted in ("microcode", "differ in microcode"), ("kernel", "a series over time"):
        folder = nights(tmp_path / key, random.Random(1), 8, machine=lambda n, k=key: {k: str(n)})
        assert wanted in warnings(folder)


def test_a_made_up_machine_is_marked_and_gives_no_finding(tmp_path):
    for value, machine in (100, {}), (200, {"stand_in": "/tmp/fake"}):
        save(tmp_path / f"{value}/run.json", [row("syscall.getppid", value)], machine)
    found = sections(tmp_path)
    assert "SPECTOLL_ROOT" in warnings(tmp_path)
    assert found["Findings"]["points"] == []
    assert tables(found["Configuration by kernel"])["syscall.getppid, ns"][1][1].endswith(
        "(stand-in)"
    )
