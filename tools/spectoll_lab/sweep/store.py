# SPDX-License-Identifier: GPL-2.0-only
"""A sweep's folder: results, logs, and the manifest that lets the same command resume."""

import fcntl
import json
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spectoll_lab import atomic, jsonfile
from spectoll_lab.errors import LabError
from spectoll_lab.plan.model import Measure
from spectoll_lab.sweep.schedule import Boot, Cell, Names

FORMAT = 1
MANIFEST = "sweep.json"
_ELSEWHERE = "give another folder with -o"

Failure = dict[str, Any]


def _names(record: Mapping[str, Any]) -> Names:
    return Names(record["target"], record["kernel"], record["configuration"])


class Store:
    """One folder. Whether a boot is done is read from its result files, and from nothing else."""

    def __init__(self, folder: Path, plan_name: str) -> None:
        self.folder = folder
        self.plan_name = plan_name
        self._lock = threading.Lock()
        self._cells: dict[str, dict[str, Any]] = {}
        self._failures: dict[tuple[Names, int], Failure] = {}
        self._read()

    def _read(self) -> None:
        path = self.folder / MANIFEST
        if not path.exists():
            if self.folder.exists() and any(p.name[0] != "." for p in self.folder.iterdir()):
                raise LabError(f"{self.folder} holds files that are no sweep's; {_ELSEWHERE}")
            return
        try:
            manifest = jsonfile.load(path)
            if manifest["format"] != FORMAT:
                raise LabError(
                    f"{path} has format {manifest['format']!r} and this spectoll-lab knows "
                    f"{FORMAT}; use the version that wrote it, or {_ELSEWHERE}"
                )
            self._cells = dict(manifest["cells"])
            for record in self._cells.values():
                _names(record)
                record["made_with"] = dict(record["made_with"])
            self._failures = {(_names(f), f["boot"]): f for f in manifest["failures"]}
        except (ValueError, LookupError, TypeError):
            raise LabError(f"{path} is damaged; put it back, or {_ELSEWHERE}") from None

    def _write(self) -> None:
        manifest = {
            "kind": "sweep",
            "format": FORMAT,
            "plan": self.plan_name,
            "cells": self._cells,
            "failures": list(self._failures.values()),
        }
        atomic.write_text(self.folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Create the folder and keep other sweeps out. The kernel unlocks it after a kill."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / ".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise LabError(f"a sweep is running in {self.folder}; {_ELSEWHERE}") from None
            self._read()
            yield

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Inside the sweep's folder, so that resuming clears away what a kill left."""
        folder = self.folder.absolute() / ".scratch"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _has_results(self, folder: str) -> bool:
        return any((self.folder / folder).glob("*.json"))

    def adopt(self, recipes: Mapping[Cell, Mapping[str, str]]) -> None:
        """Record how each cell's results are made. Results made otherwise must not be joined."""
        folders = {_names(record): folder for folder, record in self._cells.items()}
        changed = set()
        for cell, recipe in recipes.items():
            before = folders.get(cell.names, cell.folder)
            record = self._cells.pop(before, None) or self._cells.get(cell.folder)
            old = record["made_with"] if record else {}
            differing = [key for key in recipe if old.get(key, recipe[key]) != recipe[key]]
            if record and (before != cell.folder or _names(record) != cell.names):
                differing.insert(0, "set of targets and kernels")
            if record and (self._has_results(before) or self._has_results(cell.folder)):
                if differing:
                    raise LabError(
                        f"the results in {self.folder / before} were made with another "
                        f"{differing[0]}; remove them, or {_ELSEWHERE}"
                    )
            else:
                old = {}
            if differing:
                changed.add(cell.names)
            self._cells[cell.folder] = cell.names._asdict() | {"made_with": {**old, **recipe}}
        # A plan that has been mended deserves another try.
        self._failures = {k: f for k, f in self._failures.items() if k[0] not in changed}
        self._write()

    def pin(self, cell: Cell, key: str, value: str) -> str:
        """What the cell's first good boot had for `key`, which is `value` if this is that boot."""
        with self._lock:
            made_with = self._cells[cell.folder]["made_with"]
            if key not in made_with:
                made_with[key] = value
                self._write()
            return str(made_with[key])

    def result_path(self, boot: Boot, measure: Measure) -> Path:
        """Where the result of `measure` goes."""
        return self.folder / boot.cell.folder / f"{measure.name}-{boot.number:03}.json"

    def log_folder(self, boot: Boot) -> Path:
        """Where the boot's console and other logs go."""
        return self.folder / "logs" / boot.cell.folder / f"boot-{boot.number:03}"

    def missing(self, boot: Boot) -> list[Measure]:
        """The measures that have no result yet."""
        return [m for m in boot.cell.measures if not self.result_path(boot, m).exists()]

    def save(self, boot: Boot, measure: Measure, result: Mapping[str, Any]) -> None:
        """Keep one result."""
        path = self.result_path(boot, measure)
        path.parent.mkdir(parents=True, exist_ok=True)
        atomic.write_text(path, json.dumps(result, indent=1) + "\n")

    def failure(self, boot: Boot) -> Failure | None:
        """The record of a boot that failed."""
        return self._failures.get((boot.cell.names, boot.number))

    def fail(self, boot: Boot, reason: str) -> None:
        """Record that the boot failed."""
        log = str(self.log_folder(boot).relative_to(self.folder))
        record = boot.cell.names._asdict() | {"boot": boot.number, "reason": reason, "log": log}
        with self._lock:
            self._failures[boot.cell.names, boot.number] = record
            self._write()

    def forget_failures(self) -> None:
        """Make failed boots pending again."""
        self._failures.clear()

    def state(self, boot: Boot) -> str:
        """One of done, failed and pending."""
        if not self.missing(boot):
            return "done"
        return "failed" if self.failure(boot) else "pending"

    def needs(self, boot: Boot) -> bool:
        """Whether the boot, or one of its guests, is still to do."""
        return any(self.state(each) == "pending" for each in (boot, *boot.guests))
