"""Print user/model/reference_counts.inc: a census of each of Debian's kernels."""

import json
import re
import subprocess
import sys

from guestkit import kernels

# A release's cloud and generic flavours have the same counts.
KERNELS = kernels.SUPPORTED
# Each member of a row, with its operation and its counts.
MEMBERS = {
    "syscall": ("syscall.getppid", "mean_counts"),
    "handover": ("switch.process", "mean_counts"),
    "schedule": ("switch.process", "schedule_counts"),
    "fault": ("fault.minor", "mean_counts"),
}
HEAD = """\
/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Written by `make census-reference`; do not edit. Each pair is the mean number of function
 * returns and of indirect branches in one operation, on the census's zen3 CPU. A hand-over
 * includes its system calls, and what runs under schedule().
 */
"""


def count(name):
    """The kernel's release, and its row."""
    ids = sorted({operation for operation, _ in MEMBERS.values()})
    command = [sys.executable, "-m", "spectoll_lab", "census", "--json", "--cpu=zen3", *ids]
    text = subprocess.check_output([*command, "--kernel", kernels.stock(name).image])
    census = json.loads(text)
    operations = {each["id"]: each for each in census["operations"]}
    row = {
        member: [operations[name][key][c] for c in ("function_returns", "indirect_branches")]
        for member, (name, key) in MEMBERS.items()
    }
    return census["machine"]["kernel"], row


def parse(text):
    """The rows of the file, by release."""
    return {
        release: {
            member: [float(first), float(second)]
            for member, first, second in re.findall(r"\.(\w+) = \{ (\S+), (\S+) \}", row)
        }
        for release, row in re.findall(r'^KERNEL\("(.*)", (.*)\)$', text, re.MULTILINE)
    }


if __name__ == "__main__":
    print(HEAD, end="")
    for release, row in map(count, KERNELS):
        pairs = (
            f".{name} = {{ {round(a, 1):g}, {round(b, 1):g} }}" for name, (a, b) in row.items()
        )
        print(f'KERNEL("{release}", {", ".join(pairs)})')
