"""From counts to costs."""

import json

import pytest
from profiling import LOAD, prices

from harness import rows
from result_schema import schema_errors


def seconds(found):
    return {line["name"]: line["seconds"] for line in found["lines"]}


def test_each_mitigation_is_charged_at_its_own_events(profile):
    found = profile("--exact", LOAD, "pingpong", 2000, 1)
    events = found["events"]
    faults = events["page_faults"] - events["kernel_page_faults"]
    expected = {
        "verw": 200e-9 * (events["syscalls"] + faults + events["interrupts"]),
        "bhi": 50e-9 * events["syscalls"],
        "rsb_fill": 40e-9 * events["context_switches"],
        "ibpb": 3000e-9 * events["address_space_switches"],
        "safe_ret": 8e-9 * found["branches"]["returns"]["count"],
        "retpoline": 14e-9 * found["branches"]["indirect_branches"]["count"],
    }
    assert seconds(found) == pytest.approx(expected, rel=1e-4)
    total = sum(expected.values()) / found["cpu_seconds"]
    assert found["direct_cost"] == pytest.approx(total, rel=1e-4)
    assert found["direct_cost_low"] <= found["direct_cost"] <= found["direct_cost_high"]
    unpriced = {item["name"]: item["reason"] for item in found["unpriced"]}
    assert unpriced.keys() == {"pti"}
    assert unpriced["pti"] == "needs the module"


def test_a_census_gives_the_branches_of_getppid_and_of_a_switch(spectoll, costs, tmp_path):
    operations = [
        {"id": "syscall.getppid", "counts": {"function_returns": 500}},
        {"id": "switch.process", "counts": {"function_returns": 300}},
    ]
    operations[1]["schedule_counts"] = {"function_returns": 70}
    census = tmp_path / "census.json"
    census.write_text(
        json.dumps(
            {"kind": "census", "format": 1, "machine": {"kernel": "0"}, "operations": operations}
        )
    )
    result = spectoll.json(
        "profile", "--exact", "--costs", costs, "--counts", census, LOAD, "steady", 100_000
    )
    assert "another kernel" in result["warnings"][0]
    found = result["profile"]
    if found["branches"]["returns"]["basis"] == "pmu":
        assert found["branches"]["returns"]["count"] < 100 * 100_000
        return
    (line,) = [each for each in found["lines"] if each["name"] == "safe_ret"]
    returns = {k: v * found["cpu_seconds"] / 8e-9 for k, v in line["by_event"].items()}
    assert line["count_basis"] == "census"
    assert returns["syscalls"] == pytest.approx(500 * 100_000, rel=0.01)
    assert returns["context_switches"] == pytest.approx(70 * found["events"]["context_switches"])


def test_a_bad_census_is_refused_before_the_run(spectoll, costs, tmp_path):
    assert "not a census" in spectoll.refuses("profile", "--counts", costs, "touch", tmp_path / "a")
    assert not (tmp_path / "a").exists()


def test_transfers_are_told_apart_by_file(profile, tmp_path):
    script = "dd if=/dev/zero bs=1000 count=50 status=none | dd bs=1000 of=/dev/null status=none"
    found = profile("--exact", "sh", "-c", script)
    kinds = {each["name"]: each for each in found["syscalls"]["kinds"]}
    for name in ("read:null", "write:pipe", "read:pipe", "write:null"):
        assert (kinds[name]["count"], kinds[name]["bytes"]) == (50, 50_000)
    assert sum(each["count"] for each in kinds.values()) == found["events"]["syscalls"]


def test_classes_follow_the_documented_thresholds(spectoll, tmp_path):
    seen = set()
    for step in range(16):
        costs = prices(verw=0.1 * 1.8**step)
        for event in costs["breakdown"]:
            event["lines"] = [each for each in event["lines"] if each["mitigation"] == "verw"]
        path = tmp_path / "costs.json"
        path.write_text(json.dumps(costs))
        found = spectoll.json("profile", "--costs", path, LOAD, "steady", 10000)["profile"]
        share = found["direct_cost"]
        passed = sum(share >= threshold for threshold in (0.01, 0.02, 0.04))
        assert found["class"] == ["minimal", "small", "modest", "measurable"][passed]
        reaches = sum(found["direct_cost_high"] >= each for each in (0.01, 0.02, 0.04)) > passed
        assert any("range reaches" in each for each in found["caveats"]) == reaches
        seen.add(found["class"])
    assert {"minimal", "measurable"} < seen


def test_the_text_says_what_the_figure_is_and_show_repeats_it(spectoll_asan, costs, tmp_path):
    path = tmp_path / "profile.json"
    narrow = {"COLUMNS": ""}
    words = ["--costs", costs, "-o", path, LOAD, "steady", 1_000_000]
    text = spectoll_asan("profile", *words, env=narrow).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert text.index("Direct cost") < text.index("Impact class") < text.index("system calls")
    assert spectoll_asan("show", path, env=narrow).stdout == text
    text = spectoll_asan("show", path).stdout
    for words in ("predicted", "Stand-in", *json.loads(path.read_text())["profile"]["caveats"]):
        assert words in text
    assert text.count("user space; a lower bound; DISTURBED") == 1
    assert "getppid" not in text
    assert "getppid" in spectoll_asan("show", "--verbose", path).stdout


@pytest.mark.parametrize("junk", [None, 3, "x", [], [None, {}], {"name": 1}])
def test_show_survives_a_damaged_profile(spectoll_asan, profile, tmp_path, junk):
    path = tmp_path / "damaged.json"
    path.write_text(json.dumps(prices() | {"profile": dict.fromkeys(profile("true"), junk)}))
    assert spectoll_asan("show", path, code=None).returncode in (0, 2)


def test_without_a_file_the_costs_are_measured_and_can_be_used_again(spectoll, profile, tmp_path):
    path = tmp_path / "first.json"
    result = spectoll.json("profile", "--budget", 3, "-o", path, LOAD, "steady", 1000)
    assert "syscall.getppid" in rows(result)
    assert not any(name.startswith("pipe.") for name in rows(result))
    assert result["profile"]["direct_cost"] is not None
    again = profile("--costs", path, LOAD, "steady", 1000)
    assert seconds(again).keys() == seconds(result["profile"]).keys()


def test_refill_is_measured_where_a_task_can_ask_for_ibpb(spectoll_asan, costs):
    words = ["profile", "--costs", costs, "--refill", LOAD, "pingpong", 450_000]
    result = spectoll_asan.json(*words)
    assert schema_errors(result) == []
    found, refill = result["profile"], result["profile"]["refill"]
    if result["machine"]["mitigations"]["ibpb"] != "conditional":
        assert "spectre_v2_user=prctl" in refill["reason"]
        return
    assert {program["name"] for program in refill["programs"]} == {LOAD.name}
    assert 30 <= refill["flushes"] < found["events"]["address_space_entries"] / 10
    assert refill["low_ns"] < refill["high_ns"]
    per_ns = found["events"]["address_space_entries"] * 1e-9 / found["cpu_seconds"]
    assert found["predictions"][0]["high"] == pytest.approx(refill["high_ns"] * per_ns)


def test_refill_gives_no_figure_without_samples(profile):
    found = profile("--refill", LOAD, "spin", 1_000_000)
    assert found["refill"]["reason"]
    assert found["refill"]["low_ns"] is found["predictions"][0]["low"] is None


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (json.dumps(prices(emulated=True)), "emulator"),
        (json.dumps(prices() | {"breakdown": []}), "no breakdown"),
        ("{", "bad.json"),
    ],
    ids=["emulated", "no breakdown", "cut short"],
)
def test_unusable_costs_are_refused_before_the_run(spectoll_asan, tmp_path, content, words):
    (tmp_path / "bad.json").write_text(content)
    ran = tmp_path / "ran"
    assert words in spectoll_asan.refuses("profile", "--costs", tmp_path / "bad.json", "touch", ran)
    assert not ran.exists()
