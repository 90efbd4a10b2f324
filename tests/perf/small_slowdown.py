"""Whether `compare` catches a real slowdown of 0.5%, made with `spectoll try`."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from _common import CPU, SPECTOLL, target

TRIALS = 10
SIDE = 5
ADDS = {"before": 1000, "again": 1000, "after": 1005}
CHAIN = ".globl chain\n.p2align 6\nchain:\n.rept {}\nadd %rcx, %rax\n.endr\nret\n"


def trial(folder: Path) -> dict[str, dict[str, Any]]:
    for _ in range(SIDE):
        for side in ADDS:
            source = folder.parent / f"{side}.S"
            options = ["--cpu", str(CPU), "--budget", "2", "--runs", "1", "-o", str(folder / side)]
            subprocess.run([SPECTOLL, "try", source, *options], check=True, capture_output=True)
    found = {}
    for side in ("again", "after"):
        sides = [str(folder / "before"), str(folder / side)]
        command = [str(SPECTOLL), "compare", "--json", "--threshold", "0.25", *sides]
        text = subprocess.run(command, check=False, capture_output=True, text=True).stdout
        found[side] = json.loads(text)["comparisons"][0]
    return found


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        for side, adds in ADDS.items():
            (Path(name) / f"{side}.S").write_text(CHAIN.format(adds))
        trials = [trial(Path(tempfile.mkdtemp(dir=name))) for _ in range(TRIALS)]
    caught = sum(one["after"]["verdict"] == "slower" for one in trials)
    alarms = sum(one["again"]["verdict"] in ("slower", "faster") for one in trials)
    sizes = [one["after"]["change"] for one in trials if one["after"]["change"] is not None]
    size = statistics.median(sizes or [float("nan")])

    print(f"\n1,005 dependent adds against 1,000: {SIDE} runs a side, threshold 0.25%")
    target(f"caught ({size:+.2%})", f"{caught} of {TRIALS}", "9 in 10", caught >= 0.9 * TRIALS)
    target("false alarms on the same file", f"{alarms} of {TRIALS}", "1 at most", alarms <= 1)


if __name__ == "__main__":
    main()
