"""How long `spectoll-lab report` takes over 1,000 results."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from _common import target

from harness import BUILD
from report.made_results import lab

LIMIT_SECONDS = 30
REPORT = [sys.executable, "-m", "spectoll_lab", "report", "--spectoll", str(BUILD / "spectoll")]


def main() -> None:
    print("\nspectoll-lab report: 1,000 results, page and text")
    for machines, totals in (5, True), (250, True), (5, False):
        with tempfile.TemporaryDirectory() as name:
            folder = lab(Path(name), machines, totals)
            start = os.times()
            subprocess.run(
                [*REPORT, folder, "-o", folder / "out.html"], check=True, stdout=subprocess.DEVNULL
            )
            end = os.times()
        wall, cpu = end.elapsed - start.elapsed, sum(end[2:4]) - sum(start[2:4])
        found = f"{wall:.1f} s ({cpu:.1f} s of CPU)"
        what = f"from {machines} machines" + ", each to be rebuilt" * (not totals)
        target(what, found, f"under {LIMIT_SECONDS} s", wall < LIMIT_SECONDS)


if __name__ == "__main__":
    main()
