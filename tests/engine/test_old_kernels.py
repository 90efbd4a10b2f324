"""The static harness with only the system calls that RHEL 7's kernel began with."""

import subprocess
from pathlib import Path

import pytest

from harness import BUILD, Spectoll, rows


@pytest.fixture(scope="module")
def on_linux_3_10(tmp_path_factory):
    wrapper = tmp_path_factory.mktemp("old") / "filtered"
    subprocess.run(["cc", "-o", wrapper, Path(__file__).with_name("filtered.c")], check=True)
    static = Spectoll(BUILD / "spectoll-static")
    return lambda *args, **more: static.json(*args, prefix=[wrapper, "linux-3.10"], **more)


def test_the_same_benchmarks_run(spectoll, on_linux_3_10):
    def measured(result):
        return {row["id"] for row in result["results"] if row["status"] != "skipped"}

    arguments = ("run", "--all", "--rounds", 1, "--batches", 1)
    old = on_linux_3_10(*arguments)
    assert old["machine"]["task"]["seccomp"] == "2"
    assert [row for row in old["results"] if row["status"] == "failed"] == []
    # Those that need membarrier() or bpf() are skipped, with the reason.
    later = {"irq.entry", "irq.none", "bpf.return", "bpf.none"}
    assert measured(spectoll.json(*arguments)) - measured(old) <= later
    assert {rows(old)[name]["status"] for name in later} == {"skipped"}


def test_app_measures_and_profile_falls_back(on_linux_3_10):
    assert rows(on_linux_3_10("app", "--rounds", 2, "--", "true", code=None))["app"]["value"] > 0
    events = on_linux_3_10("profile", "--", "true", code=None)["profile"]["events"]
    assert events["page_faults"] > 0
    assert events.get("syscalls") is None
