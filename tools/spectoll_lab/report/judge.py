# SPDX-License-Identifier: GPL-2.0-only
"""Asking `spectoll compare` about any two sets of results."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from spectoll_lab.binary import Spectoll
from spectoll_lab.report.load import Json, Result


def compare(
    before: Sequence[Result], after: Sequence[Result], spectoll: Spectoll, *options: str
) -> Json:
    """Each side's runs keep their order in the answer."""
    with tempfile.TemporaryDirectory(prefix="spectoll-compare-") as scratch:
        folders = Path(scratch, "before"), Path(scratch, "after")
        for folder, results in zip(folders, (before, after), strict=True):
            folder.mkdir()
            for i, result in enumerate(results):
                (folder / f"{i}.json").symlink_to(result.path)
        return spectoll.json("compare", *options, *folders)
