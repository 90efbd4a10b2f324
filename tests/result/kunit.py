"""The kernel's own reader of KTAP, from Debian's source package."""

import json
import subprocess
import sys

from guestkit.from_source import source_folder

COUNT = """
import json, sys, kunit_parser
counts = kunit_parser.parse_run_tests(sys.stdin.read().splitlines()).counts
print(json.dumps({key: count for key, count in vars(counts).items() if count}), file=sys.stderr)
"""


def kunit_parse(text):
    """How many tests had each outcome. What the parser could not follow counts as `errors`."""
    folder = source_folder("tools/testing/kunit")
    command = [sys.executable, "-B", "-c", COUNT]
    done = subprocess.run(command, cwd=folder, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stderr)
