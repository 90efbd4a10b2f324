"""Whether `spectoll compare` lets unchanged default runs pass, quiet and beside busy loops."""

import json
import os
import random
import statistics
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

from _common import SPECTOLL, run, target

QUIET_RUNS = 14
BUSY_RUNS = 10
NOISE_RUNS = 5


@dataclass
class Outcome:
    code: int
    share_same: float
    slower: list[str]


@contextmanager
def busy_loops() -> Iterator[None]:
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def compare(before: list[Path], after: list[Path], noise: list[Path]) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, name) for name in ("before", "after", "noise")]
        for folder, paths in zip(folders, (before, after, noise), strict=True):
            folder.mkdir()
            for path in paths:
                (folder / path.name).symlink_to(path)
        command = [SPECTOLL, "compare", "--json", *folders[:2]]
        command += ["--noise", folders[2]] if noise else []
        done = subprocess.run(command, check=False, stdout=subprocess.PIPE)
    rows = json.loads(done.stdout)["comparisons"]
    same = sum(row["verdict"] == "same" for row in rows)
    slower = [row["id"] for row in rows if row["verdict"] == "slower"]
    return Outcome(done.returncode, same / len(rows), slower)


def pairs(pool: list[Path], noise: list[Path]) -> list[Outcome]:
    """Every ordered pair of the pool. They share runs, so they are not independent trials."""
    chance = random.Random(1)
    outcomes = []
    for before, after in permutations(pool, 2):
        others = [path for path in noise if path not in (before, after)]
        outcomes.append(compare([before], [after], others and chance.sample(others, NOISE_RUNS)))
    return outcomes


def report_alarms(what: str, outcomes: list[Outcome]) -> None:
    alarms = sum(outcome.code == 1 for outcome in outcomes)
    met = alarms <= len(outcomes) / 20
    target(f"exit 1, {what}", f"{alarms} of {len(outcomes)}", "1 in 20 or fewer", met)
    for name, count in Counter(name for o in outcomes for name in o.slower).most_common(3):
        print(f"    {count} through {name}")


def report_passes(what: str, outcomes: list[Outcome], promised: bool = False) -> None:
    passes = sum(outcome.code == 0 for outcome in outcomes)
    same = statistics.median(outcome.share_same for outcome in outcomes)
    met = (passes >= 0.9 * len(outcomes), same >= 0.5) if promised else (None, None)
    target(f"exit 0, {what}", f"{passes} of {len(outcomes)}", "9 in 10" * promised, met[0])
    target("  rows that are same, in the median", f"{same:.0%}", "half" * promised, met[1])


def report(quiet: list[Path], busy: list[Path]) -> None:
    print(f"\nspectoll compare on {len(quiet)} quiet unchanged runs, one a side")
    with_noise, without = pairs(quiet, quiet), pairs(quiet, [])
    report_passes("--noise from five others", with_noise, promised=True)
    report_passes("without --noise", without)
    report_alarms("--noise from five others", with_noise)
    report_alarms("without --noise", without)
    chance = random.Random(2)
    sixes = [chance.sample(quiet, 6) for _ in range(100)]
    threes = [compare(six[:3], six[3:], []) for six in sixes]
    report_passes("three runs a side", threes)
    report_alarms("three runs a side", threes)
    print(f"The same on {len(busy)} runs beside a busy loop for each CPU")
    report_alarms("--noise from five others", pairs(busy, busy))
    report_alarms("--noise from five quiet runs", pairs(busy, quiet))
    report_alarms("without --noise", pairs(busy, []))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        quiet = [run(Path(name, f"quiet-{i}.json")).path for i in range(QUIET_RUNS)]
        with busy_loops():
            busy = [run(Path(name, f"busy-{i}.json")).path for i in range(BUSY_RUNS)]
        report(quiet, busy)


if __name__ == "__main__":
    main()
