"""Builds result files that hold the fixed keys, and whatever else a test adds."""

import json
from pathlib import Path

FIXTURE = Path(__file__).parent.parent / "released/0.1.0/files/run.json"
MITIGATIONS = {"pti": True, "spectre_v2": "ibrs", "ibpb": "conditional", "verw": True}


def row(value=1000.0, id="syscall.getppid", ghz=2.5, error=0.002, **more):
    """A measured row, whose interval reaches `error` times its value to either side."""
    half = abs(value) * error
    made = {"id": id, "arm": "default", "status": "ok", "per": "call", "unit": "ns"}
    made |= {"better": "lower", "value": value, "low": value - half, "high": value + half}
    made["rounds"] = [value - half / 4, value, value + half / 4] * 2
    if ghz:
        made |= {"cycles": value * ghz, "rounds_cycles": [ns * ghz for ns in made["rounds"]]}
    return made | more


def unmeasured(id, status="skipped", reason="the module is not loaded"):
    return {"id": id, "arm": "default", "status": status, "reason": reason}


def result(*rows, boot="one", machine=None, **more):
    record = {"kernel": "6.12.0", "boot_id": boot, "emulated": False, "mitigations": MITIGATIONS}
    record["vulnerabilities"] = {"meltdown": "Mitigation: PTI"}
    made = {"format": 1, "label": "test", "machine": record | (machine or {})}
    return made | {"results": list(rows) or [row()], "breakdown": []} | more


def save(path, content):
    """Writes a result as a file, or a list of them as a folder."""
    if isinstance(content, list):
        path.mkdir()
        for number, each in enumerate(content):
            save(path / f"{number}.json", each)
    else:
        path.write_text(json.dumps(content))
    return path


def runs(*values, boots=None, **more):
    """A run for each value: in one boot, or each in its own if `boots` gives them a prefix."""
    return [
        result(row(value), boot=f"{boots}{number}" if boots else "one", **more)
        for number, value in enumerate(values)
    ]


class Comparer:
    """Saves two sides under fresh names, and compares them."""

    def __init__(self, spectoll, folder):
        self.spectoll, self.folder, self.count = spectoll, folder, 0

    def text(self, before, after, *options, code=None):
        self.count += 1
        paths = [
            save(self.folder / f"{name}{self.count}", side)
            for name, side in (("before", before), ("after", after))
        ]
        return self.spectoll("compare", *paths, *options, code=code).stdout

    def __call__(self, before, after, *options, code=None):
        return json.loads(self.text(before, after, "--json", *options, code=code))

    def row(self, before, after, *options, code=None):
        (only,) = self(before, after, *options, code=code)["comparisons"]
        return only
