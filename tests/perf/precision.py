"""How well spectoll repeats itself, beside `perf bench`, and whether its intervals are honest."""

import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from _common import CPU, Run, cv, run, target

RUNS = 20
BUSY_RUNS = 4
RUN_SECONDS = 2  # what spectoll gives one benchmark
PILOT_LOOPS = 100_000


@dataclass
class Case:
    id: str
    perf: list[str]
    max_cv: float
    min_ratio: float


CASES = [
    Case("syscall.getppid", ["syscall", "basic"], 0.01, 8),
    Case("pipe.alternate.same_cpu", ["sched", "pipe"], 0.015, 5),
]


def run_perf(case: Case, loops: int) -> tuple[float, float]:
    start = time.monotonic()
    command = ["taskset", "-c", str(CPU), "perf", "bench", *case.perf, "--loop", str(loops)]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return float(re.findall(r"([\d.]+) usecs/op", text)[0]), time.monotonic() - start


def unit_of(rows: list[dict[str, Any]]) -> tuple[str, str, str]:
    if all(row.get("cycles") is not None for row in rows):
        return "cycles", "cycles_low", "cycles_high"
    return "value", "low", "high"


def report(case: Case, runs: list[Run], perf: list[tuple[float, float]]) -> list[dict[str, Any]]:
    rows = [r.rows[case.id] for r in runs if r.rows[case.id]["status"] == "ok"]
    value, low, high = unit_of(rows)
    values = [row[value] for row in rows]
    ours, ours_in_ns = cv(values), cv([row["value"] for row in rows])
    theirs = cv([figure for figure, _ in perf])
    seconds = statistics.median(r.seconds for r in runs)
    disturbed = len(runs) - len(rows)
    held = sum(
        row[low] <= statistics.median(values[:i] + values[i + 1 :]) <= row[high]
        for i, row in enumerate(rows)
        if len(rows) > 1
    )

    print(f"\n{case.id}, {len(runs)} runs in turns with perf bench {' '.join(case.perf)}")
    print(f"  perf: CV {theirs:.2%} in ns, {statistics.median(s for _, s in perf):.1f} s a run")
    print(f"  spectoll: CV {ours_in_ns:.2%} in ns")
    unit = "cycles" if value == "cycles" else "ns"
    target(f"CV in {unit}", f"{ours:.2%}", f"{case.max_cv:.1%} or less", ours <= case.max_cv)
    target(
        "times better than perf",
        f"{theirs / ours_in_ns:.1f}",
        f"{case.min_ratio} if perf's is over 5%",
        theirs / ours_in_ns >= case.min_ratio if theirs > 0.05 else None,
    )
    target("median time of a run", f"{seconds:.1f} s", "3 s or less", seconds <= 3)
    target("disturbed runs", f"{disturbed} of {len(runs)}", "1 in 5", 5 * disturbed <= len(runs))
    target(
        "intervals that hold the others' median",
        f"{held} of {len(rows)}",
        "about 95%",
        held >= 0.85 * len(rows) > 0,
    )
    return rows


def beside_a_busy_loop(folder: Path, quiet: dict[str, list[dict[str, Any]]]) -> None:
    print("\nWith a busy loop on the same CPU")
    with subprocess.Popen(["taskset", "-c", str(CPU), "sh", "-c", "while :; do :; done"]) as loop:
        try:
            runs = [run(folder / "busy.json", "--budget", "5", *quiet) for _ in range(BUSY_RUNS)]
        finally:
            loop.kill()
    for name, quiet_rows in quiet.items():
        rows = [r.rows[name] for r in runs if r.rows[name]["status"] == "ok"]
        if not rows or not quiet_rows:
            target(
                name, f"{len(rows)} of {len(runs)} ok", "no wrong figure is ok", not rows or None
            )
            continue
        value = unit_of(rows + quiet_rows)[0]
        usual = statistics.median(row[value] for row in quiet_rows)
        worst = max((row[value] / usual - 1 for row in rows), key=abs)
        target(f"{name}, worst of {len(rows)} ok", f"{worst:+.2%}", "within 3%", abs(worst) <= 0.03)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours: dict[str, list[Run]] = {case.id: [] for case in CASES}
        theirs: dict[str, list[tuple[float, float]]] = {case.id: [] for case in CASES}
        loops = {case.id: int(RUN_SECONDS * 1e6 / run_perf(case, PILOT_LOOPS)[0]) for case in CASES}
        for _ in range(RUNS):
            for case in CASES:
                ours[case.id].append(run(folder / "run.json", case.id))
                theirs[case.id].append(run_perf(case, loops[case.id]))
        quiet = {case.id: report(case, ours[case.id], theirs[case.id]) for case in CASES}
        beside_a_busy_loop(folder, quiet)


if __name__ == "__main__":
    main()
