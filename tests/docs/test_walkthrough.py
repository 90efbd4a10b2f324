"""The README's and the tutorial's commands, run as they are written."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from manual import blocks

from guestkit import from_source
from harness import BUILD, ROOT

pytestmark = [
    pytest.mark.deep,
    pytest.mark.timeout(2400),
    pytest.mark.xdist_group("census-patches"),
]

ENTRY = "arch/x86/entry/entry_64.S"
IMAGE = "arch/x86/boot/bzImage"
LONGER_LOOP = (r"(\(clear_bhb_loop\).*?)\$5, %ecx(.*?)\$5, %eax", r"\g<1>$12, %ecx\g<2>$7, %eax")
# tests/install and tests/guest run the first two; the last needs a machine to reboot.
ELSEWHERE = ("make run ", "make && sudo make install", 'spectoll-lab sweep "$@" -o')
# A verdict, or none on a busy machine. The README compares one run with one.
MAY_EXIT = {"spectoll compare": (0, 1, 4), "spectoll app": (0, 1, 4)}


@pytest.fixture
def home(tmp_path):
    """Its kernel tree has no compiler: `make` checks the edit, and takes a cached build of it."""
    before = from_source.small_kernel(ENTRY, "^", "")
    after = from_source.small_kernel(ENTRY, *LONGER_LOOP)
    source = from_source.small_source(ENTRY)
    tree = tmp_path / "linux"
    for name in (ENTRY, IMAGE):
        (tree / name).parent.mkdir(parents=True)
    (tree / ENTRY).write_text(source)
    (tree / "patched.S").write_text(re.sub(*LONGER_LOOP, source, count=1, flags=re.DOTALL))
    (tree / "Makefile").write_text(f"bzImage:\n\tcmp patched.S {ENTRY}\n\tcp {after} {IMAGE}\n")
    shutil.copy(before, tree / IMAGE)
    (tmp_path / "spectoll").symlink_to(ROOT)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/spectoll").symlink_to(BUILD / "spectoll")
    lab = tmp_path / "bin/spectoll-lab"
    lab.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m spectoll_lab "$@"\n')
    lab.chmod(0o755)
    return tmp_path


def follow(steps, home):
    """Runs the commands in one shell, and gives what each printed."""
    script = "".join(
        f"{{ {command}\n}} >.{i}; echo $? >>.codes\n" for i, (command, _) in enumerate(steps)
    )
    ours = {"HOME": home, "PATH": f"{home}/bin:/usr/bin", "PYTHONPATH": ROOT / "tools"}
    inherited = {
        key: value for key, value in os.environ.items() if key not in ("MAKEFLAGS", "SPECTOLL")
    }
    subprocess.run(["sh", "-c", script], cwd=home, env=inherited | ours, check=True)
    for (command, _), code in zip(steps, (home / ".codes").read_text().split(), strict=True):
        assert int(code) in MAY_EXIT.get(" ".join(command.split()[:2]), (0,)), command
    return [(home / f".{i}").read_text() for i in range(len(steps))]


def runnable(page):
    steps = []
    for block in blocks(page):
        # These would act on the machine that runs the tests. tests/lab runs them in a guest.
        if any(re.search("--reboot-this|sweep --stop", command) for command, _ in block):
            continue
        if not block[0][0].startswith(ELSEWHERE) and "sweep/box" not in block[0][0]:
            steps += block
    return steps


def outline(line):
    """Times and counts are this machine's and this kernel's."""
    return " ".join(re.sub(r"[-+]?\d[\d.,]*", "0", line).split())


def test_the_readme(home):
    steps = runnable(ROOT / "README.md")
    assert len(steps) > 10
    assert "spent on mitigations" in follow(steps, home)[0]


def test_the_tutorial(home):
    steps = runnable(ROOT / "docs/tutorial.md")
    printed = follow(steps, home)
    for (command, shown), text in zip(steps, printed, strict=True):
        if not command.startswith("spectoll try"):
            wanted = {outline(line) for line in shown.splitlines()} - {"...", ""}
            assert wanted <= {outline(line) for line in text.splitlines()}, text
    assert "+212 instructions (clear_bhb_loop)" in (home / "census.txt").read_text()
    assert re.search(r"try.long_loop +\+\d", (home / "try.txt").read_text())
