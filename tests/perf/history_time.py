"""How long `spectoll-lab history` takes over a year of nights from 10 machines."""

import json
import random
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

from _common import target

from harness import BUILD, ROOT

LIMIT_SECONDS = 60
HISTORY = [sys.executable, "-m", "spectoll_lab", "history", "--spectoll", str(BUILD / "spectoll")]
REAL = (ROOT / "tests/released/0.1.0/files/run.json").read_text()
FIGURES = ("value", "low", "high", "cycles", "cycles_low", "cycles_high")


def year(folder: Path, chance: random.Random) -> Path:
    """Copies of a real default run. Every 90 nights, five of its rows get 5% slower."""
    folder.mkdir()
    for night in range(365):
        result = json.loads(REAL)
        result["machine"]["boot_id"] = f"boot-{night}"
        result["run"]["started"] = (datetime(2026, 1, 1) + timedelta(night)).isoformat() + "Z"
        for index, row in enumerate(row for row in result["results"] if "value" in row):
            factor = chance.gauss(1, 0.005) * 1.05 ** (night // 90 * (index < 5))
            row.update({key: row[key] * factor for key in FIGURES if key in row})
        (folder / f"{night}.json").write_text(json.dumps(result, indent=1))
    return folder


def main() -> None:
    print("\nspectoll-lab history: 365 nights from each of 10 machines, page and JSON")
    with tempfile.TemporaryDirectory() as name:
        folders = [year(Path(name, str(index)), random.Random(index)) for index in range(10)]
        start = time.monotonic()
        command = [*HISTORY, *folders, "--json", "-o", f"{name}/out.html"]
        changes = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)["changes"]
        seconds = time.monotonic() - start
    found = f"{seconds:.1f} s, {len(changes)} changes"
    target("a year of nights", found, f"under {LIMIT_SECONDS} s", seconds < LIMIT_SECONDS)


if __name__ == "__main__":
    main()
