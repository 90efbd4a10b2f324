"""A default run's length and repeatability, in turns with release 0.1.0's.

The release is built from git, unless SPECTOLL_RELEASE names its binary.
"""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from _common import ROOT, Run, cv, run, target

RELEASE = "4ca4d41"
RUNS = int(os.environ.get("RUNS", "5"))
# Two CVs from so few runs differ by this much through chance alone, even in the median row.
CHANCE = 1.25


def release(folder: Path) -> Path:
    if given := os.environ.get("SPECTOLL_RELEASE"):
        return Path(given)
    tree = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=tree, check=True)
    command = ["make", "-j2", "BPF=0", "O=build", "build/spectoll"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder / "build/spectoll"


def spreads(runs: list[Run]) -> dict[str, float]:
    """Of each row that was ok in three runs or more, in the unit in which it is compared."""
    found = {}
    for name in runs[0].rows:
        rows = [r.rows[name] for r in runs if r.rows[name]["status"] == "ok"]
        in_cycles = all(row["clock"] == "core" and row.get("cycles") for row in rows)
        values = [row["cycles" if in_cycles else "value"] for row in rows]
        if len(values) >= 3 and sum(values):  # a control can be exactly 0
            found[name] = abs(cv(values))
    return found


def share_ok(runs: list[Run], names: set[str]) -> float:
    return statistics.fmean(r.rows[name]["status"] == "ok" for r in runs for name in names)


def intervals_that_hold(runs: list[Run]) -> list[bool]:
    held = []
    for name in runs[0].rows:
        rows = [r.rows[name] for r in runs if r.rows[name]["status"] == "ok"]
        in_cycles = all(row["clock"] == "core" and row.get("cycles") for row in rows)
        value, prefix = ("cycles", "cycles_") if in_cycles else ("value", "")
        for row in rows if len(rows) >= 3 else []:
            others = statistics.median(other[value] for other in rows if other is not row)
            held.append(row[f"{prefix}low"] <= others <= row[f"{prefix}high"])
    return held


def report(old: list[Run], new: list[Run]) -> None:
    seconds = [statistics.median(r.seconds for r in runs) for runs in (old, new)]
    theirs, ours = spreads(old), spreads(new)
    shared = theirs.keys() & ours.keys()

    print(f"\nDefault runs, {len(new)} in turns with {RELEASE}'s")
    ratio = seconds[1] / seconds[0]
    target(f"{seconds[1]:.1f} s, was {seconds[0]:.1f}", f"{ratio:.2f}", "0.5 or less", ratio <= 0.5)
    if not shared:
        print("  no row was ok three times in both; the machine is too busy")
        return
    was, now = (statistics.median(side[name] for name in shared) for side in (theirs, ours))
    goal = f"{was:.3%} x {CHANCE} or less"
    target(f"CV of the median row of {len(shared)}", f"{now:.3%}", goal, now <= CHANCE * was)
    measured = {name for name, row in old[0].rows.items() if "value" in row} & new[0].rows.keys()
    print(f"  rows that were ok: {share_ok(new, measured):.0%}, was {share_ok(old, measured):.0%}")
    held, before = (statistics.mean(intervals_that_hold(runs)) for runs in (new, old))
    goal = f"85% or more; was {before:.0%}"
    target("intervals that hold the others' median", f"{held:.0%}", goal, held >= 0.85)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = release(folder)
        old, new = [], []
        for _ in range(RUNS):
            old.append(run(folder / "run.json", program=program))
            new.append(run(folder / "run.json"))
    report(old, new)


if __name__ == "__main__":
    main()
