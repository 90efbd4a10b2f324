# SPDX-License-Identifier: GPL-2.0-only
"""Count what a kernel executes, in QEMU, and show what a patch changed."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spectoll_lab.cli import Subparsers


def add_parser(subparsers: "Subparsers") -> argparse.ArgumentParser:
    """Add ``spectoll-lab census``."""
    # Late, so that reading a census file needs neither capstone nor virtme-ng.
    from spectoll_lab.census import command

    return command.add_parser(subparsers)
