# SPDX-License-Identifier: GPL-2.0-only
"""The ``[[measure]]`` tables of a plan, each turned into one command's arguments."""

import shlex
from collections.abc import Mapping
from typing import Any

import msgspec

from spectoll_lab.plan.document import Table, shown
from spectoll_lab.plan.model import Measure
from spectoll_lab.plan.schema import AppKeys, MeasureKeys, PgbenchKeys, RunKeys

_SCHEMAS: dict[str, type[MeasureKeys]] = {"run": RunKeys, "app": AppKeys, "pgbench": PgbenchKeys}
KEYS = {tool: schema.__struct_fields__ for tool, schema in _SCHEMAS.items()}
# A large pgbench database takes hours to fill and to vacuum.
_DEFAULT_TIMEOUT_SECONDS = {"run": 3600, "app": 4 * 3600, "pgbench": 24 * 3600}


def _options(given: Mapping[str, Any]) -> list[str]:
    options = [
        f"--{key.replace('_', '-')}={str(given[key]).removesuffix('.0')}"
        for key in ("rounds", "batches", "budget", "cpu", "peer_cpu", "size")
        if given.get(key) is not None
    ]
    if given.get("metric") is not None:
        options.append(f"--metric={given['metric']}")
    # spectoll hands these two to a shell, so every word is quoted.
    options += [
        f"--{key}={shlex.join(given[key])}" for key in ("setup", "teardown") if given.get(key)
    ]
    options += [f"--arm={arm}" for arm in given.get("arms", ())]
    flags = ("all", "counters", "allow_system_changes")
    return options + [f"--{flag.replace('_', '-')}" for flag in flags if given.get(flag)]


def read(table: Table, name: str, tool: str) -> Measure:
    """One ``[[measure]]``."""
    given = msgspec.structs.asdict(table.typed(_SCHEMAS[tool]))
    operands = given.get("benchmarks") or given.get("command", ())
    if tool == "app" and not operands:
        raise table.error(None, 'an app needs a command, such as command = ["make", "-j8"]')
    arguments = (*_options(given), *given.get("arguments", ()), *(["--"] if operands else []))
    directory = given.get("directory")
    if directory is not None and (not directory.startswith("/") or "\n" in directory):
        raise table.error("directory", f"{shown(directory)} is not a full path on the target")
    timeout = _DEFAULT_TIMEOUT_SECONDS[tool] + int(given.get("budget") or 0)
    return Measure(
        name=name,
        tool=tool,
        arguments=(*arguments, *operands),
        benchmarks=given.get("benchmarks", ()),
        arms=given.get("arms", ()),
        metric=given.get("metric"),
        directory=directory,
        timeout_seconds=given["timeout"] or timeout,
    )
