"""Where the tests measure each benchmark that needs more than any x86-64 machine has.

Every other benchmark must give a figure on the machine that runs the tests, which
benchmarks/test_catalogue.py checks. The test that boots a place calls check() on its results.
"""

import functools
from fnmatch import fnmatch

from harness import BUILD, Spectoll

# A benchmark belongs to the first place that matches it.
PLACES = {
    "nowhere": ["kernel.sbpb"],  # No emulator has SBPB, the lighter IBPB of AMD's Zen 3 and later.
    # In the deep tier.
    "much-memory": ["*tlb*.64m", "*tlb*.256m"],
    "amd-module": ["kernel.*untrain_ret", "kernel.path.without_div0"],
    "entry-barriers": ["kernel.path.without_bhi", "kernel.path.without_entry_ibpb"],
    "task-controls": ["predictor.ibpb.*"],
    "eibrs": ["kernel.weakened.*.ibrs*"],
    "controls-forced-on": ["kernel.weakened.*", "kernel.call_indirect.ibrs_clear"],
    "held-sibling": ["sibling.ibrs_*"],
    # In `make test`.
    "run-guest": [
        *("kernel.spec_ctrl.*", "kernel.call_indirect.*", "kernel.path.without_ibrs"),
        *("kernel.*ibpb", "kernel.l1d_flush", "kernel.cr3.noflush", "kernel.invpcid"),
    ],
    "qemu-siblings": ["sibling.*", "pipe.*.sibling"],
    "qemu-amd": ["vm_exit.*", "irq.*", "pipe.*.other_core"],
    "qemu": ["kernel.*", "tlb.huge*", "insn.gather", "insn.rdrand", "syscall.int80"],
}


def place_of(name):
    """None for a benchmark that runs on any machine."""
    matches = (place for place, globs in PLACES.items() if any(fnmatch(name, g) for g in globs))
    return next(matches, None)


@functools.cache
def _every_id():
    return Spectoll(BUILD / "spectoll")("list", "--ids").stdout.split()


def ids(place):
    return [name for name in _every_id() if place_of(name) == place]


def step(place):
    """A guest's step that measures each of the place's benchmarks once."""
    return f"spectoll run --json --rounds 1 --batches 2 {' '.join(ids(place))}"


def check(place, *results):
    """Each of the place's benchmarks has a figure in one of the results."""
    rows = [row for result in results for row in result["results"]]
    measured = {row["id"] for row in rows if "value" in row}
    reasons = {row["id"]: row.get("reason") for row in rows}
    assert ids(place)
    missing = {name: reasons.get(name, "not run") for name in ids(place) if name not in measured}
    assert not missing, f"these need another place in tests/places.py: {missing}"
