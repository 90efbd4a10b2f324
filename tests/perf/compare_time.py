"""How long `spectoll compare` takes on 1,000 files a side, in turns with version 0.1.0."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from _common import ROOT, SPECTOLL, target
from run_time import release

FILES = 1000
TURNS = 3


def seconds(program: Path, sides: list[Path]) -> float:
    start = time.monotonic()
    done = subprocess.run([program, "compare", *sides], check=False, stdout=subprocess.DEVNULL)
    assert done.returncode in (0, 4)
    return time.monotonic() - start


def main() -> None:
    result = json.loads((ROOT / "tests/released/0.1.0/files/run.json").read_text())
    with tempfile.TemporaryDirectory() as name:
        programs = release(Path(name)), SPECTOLL
        sides = [Path(name, side) for side in ("before", "after")]
        for side in sides:
            side.mkdir()
            for number in range(FILES):
                result["machine"]["boot_id"] = f"{side.name}{number}"
                (side / f"{number}.json").write_text(json.dumps(result))
        turns = [[seconds(program, sides) for program in programs] for _ in range(TURNS)]
    old, new = map(min, zip(*turns, strict=True))
    print(f"\nspectoll compare on {FILES:,} files a side")
    target(f"time against 0.1.0's {old:.1f} s", f"{new / old:.2f}x", "no slower", new <= old)


if __name__ == "__main__":
    main()
