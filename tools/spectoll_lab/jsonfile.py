# SPDX-License-Identifier: GPL-2.0-only
"""Reading a JSON file within the limits that the binary has for a result."""

import json
import re
from itertools import accumulate
from pathlib import Path
from typing import Any

from spectoll_lab.errors import LabError

MAX_BYTES = 64 << 20
MAX_DEPTH = 64
MAX_VALUES = 4_000_000

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_BRACKET = re.compile(r"[][{}]")


def read_text(path: Path) -> str:
    """The file's text, once it is known to be safe to parse. Past a limit it is a LabError."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise LabError(f"{path} is larger than {MAX_BYTES >> 20} MiB, the limit")
    text = data.decode(json.detect_encoding(data))
    bare = _STRING.sub("", text)
    if sum(map(bare.count, ",[{")) > MAX_VALUES:
        raise LabError(f"{path} has more than {MAX_VALUES // 10**6} million values, the limit")
    steps = (1 if bracket[0] in "[{" else -1 for bracket in _BRACKET.finditer(bare))
    if any(depth > MAX_DEPTH for depth in accumulate(steps)):
        raise LabError(f"{path} is nested more than {MAX_DEPTH} levels deep, the limit")
    return text


def load(path: Path) -> Any:
    """What the file holds. Bad JSON is a ValueError."""
    return json.loads(read_text(path))
