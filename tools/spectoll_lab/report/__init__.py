# SPDX-License-Identifier: GPL-2.0-only
"""``spectoll-lab report``: any results as one offline page, and as plain text."""

import argparse
import dataclasses
import gc
import json
import sys
from pathlib import Path

from spectoll_lab import atomic, binary
from spectoll_lab.cli import Subparsers
from spectoll_lab.errors import EXIT_OK
from spectoll_lab.report import sections
from spectoll_lab.report.load import load
from spectoll_lab.report.study import Study


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "report",
        help="make a page and a plain-text summary from results",
        description="Print a summary of 72 columns, and with -o also write one offline page.",
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="results, or folders")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.html", help="write the page")
    parser.add_argument(
        "--baseline",
        metavar="NAME",
        help="the configuration to compare with (default: the plan's, else the first)",
    )
    parser.add_argument("--title", help="the heading (default: the plan's name)")
    parser.add_argument("--json", action="store_true", help="print the report's tables as JSON")
    binary.add_option(parser)
    parser.set_defaults(run=run)


def _study(args: argparse.Namespace, spectoll: binary.Spectoll) -> Study:
    """Results are millions of objects that live to the end; the collector need not walk them."""
    gc.disable()
    try:
        return Study.of(load(args.paths, spectoll), args.baseline, spectoll)
    finally:
        gc.freeze()
        gc.enable()


def run(args: argparse.Namespace) -> int:
    # These bring in matplotlib, jinja2 and rich, which --help should not wait for.
    from spectoll_lab.report import page, text

    if args.output:
        page.check_destination(args.output)
    spectoll = binary.Spectoll.find(args.spectoll)
    report = sections.write(_study(args, spectoll), args.title)
    if args.output:
        atomic.write_text(args.output, page.render(report))
    if args.json:
        print(json.dumps(dataclasses.asdict(report), indent=1))
    else:
        sys.stdout.buffer.write(text.render(report).encode())
    return EXIT_OK
