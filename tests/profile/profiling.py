"""Made-up prices, and workloads with known counts."""

import contextlib
import os
import subprocess
from pathlib import Path

from harness import BUILD, HEED_SIGNALS

LOAD = BUILD / "profile-load"
# Root still, so that the build tree stays readable, but with nothing that BPF accepts.
UNPRIVILEGED = ["setpriv", "--bounding-set", "-bpf,-perfmon,-sys_admin", "--inh-caps", "-all"]


def line(name, value, count=1, **more):
    more = {"active": True, "basis": None if value is None else "ring3"} | more
    return {"mitigation": name, "count": count, "value": value} | more


SAFE_RET = line("safe_ret", 88.0, 11, each=8.0, each_least=6.0, each_most=9.0)


def prices(verw=200.0, **machine):
    lines = {
        "syscall": [
            line("verw", verw),
            line("bhi", verw / 4, lower_bound=True, disturbed=True),
            line("pti", None, 2, reason="needs the module"),
            line("retpoline", None, None, each=14.0),
            line("ibrs", 9000.0, 2, active=False),
            SAFE_RET,
        ],
        "process_switch": [
            line("syscalls", 9000.0),
            line("rsb_fill", 40.0),
            line("ibpb", 3000.0),
            SAFE_RET,
        ],
        "page_fault": [line("verw", verw), SAFE_RET],
    }
    return {
        "format": 1,
        "label": "made up",
        "machine": {"kernel": "0.0", "cpu": "Stand-in", "emulated": False} | machine,
        "results": [],
        "breakdown": [
            {"event": event, "arm": "default", "total": 1e5, "rest": 1e4, "lines": its_lines}
            for event, its_lines in lines.items()
        ],
    }


def top(found):
    return {call["name"]: call["count"] for call in found["syscalls"]["top"]}


@contextlib.contextmanager
def running(*words, **kwargs):
    with subprocess.Popen([*HEED_SIGNALS, *map(str, words)], text=True, **kwargs) as process:
        try:
            yield process
        finally:
            process.kill()


def bpf_programs(pid):
    """The ids of the BPF programs that a process has attached."""
    ids = set()
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            fields = dict(row.split(":", 1) for row in path.read_text().splitlines())
            if "link_type" in fields:
                ids.add(int(fields["prog_id"]))
    return ids


def children(pid):
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{name}/stat").read_text().rsplit(")", 1)[1].split()[1] == str(pid):
                found.append(int(name))
    return found
