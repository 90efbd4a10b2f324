# SPDX-License-Identifier: GPL-2.0-only
"""Crossing a plan's targets, kernels and configurations into boots, in their order."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from spectoll_lab.errors import LabError
from spectoll_lab.plan import cmdline
from spectoll_lab.plan.model import (
    MAX_BOOTS,
    Configuration,
    HostsTarget,
    Kernel,
    Measure,
    Plan,
    Target,
    VmTarget,
)


class Names(NamedTuple):
    """What a cell is called in results."""

    target: str
    kernel: str
    configuration: str


@dataclass(frozen=True, eq=False)
class Cell:
    """One target, kernel and configuration. Its boots share a folder."""

    names: Names
    folder: str
    target: Target
    kernel: Kernel
    configuration: Configuration
    measures: tuple[Measure, ...]
    kernel_order: int
    configuration_order: int
    baseline: bool
    boots: int  # for a guest: in each boot of its host
    guests: tuple["Cell", ...] = ()

    @property
    def marker(self) -> str:
        """The option that tells our boot from a fall back to the default entry.

        It holds no serial number, or `spectoll compare` would see every boot as different.
        """
        return f"spectoll_lab.kernel={self.kernel.name}"


@dataclass(frozen=True, eq=False)
class Boot:
    """One boot of a cell, and the guests that it runs."""

    cell: Cell
    number: int
    guests: tuple["Boot", ...] = ()

    def __str__(self) -> str:
        return f"{self.cell.folder} boot {self.number}"


@dataclass(frozen=True)
class Lane:
    """Boots that follow each other on one machine. `host` is None for this machine's guests."""

    host: str | None
    boots: tuple[Boot, ...]

    def all_boots(self) -> Iterator[Boot]:
        """Guests of a host included."""
        for boot in self.boots:
            yield boot
            yield from boot.guests


def _folder(names: Names, with_target: bool, with_kernel: bool) -> str:
    # An inventory may call a host anything.
    target = re.sub(r"[^\w.+@-]|^[.-]|^(?=logs$|sweep\.json$)", "_", names.target)
    levels = [target] * with_target + [names.kernel] * with_kernel + [names.configuration]
    return "/".join(levels)


def _guest_configurations(guests: Plan, host: Configuration) -> list[Configuration]:
    if guests.configurations:
        return [c for c in guests.configurations if c.host in (None, host.name)]
    return [Configuration(host.name, cmdline.merge(guests.options, host.options))]


def _guest_cells(plan: Plan, guests: Plan, host: Names, k: int, c: int) -> Iterator[Cell]:
    configurations = _guest_configurations(guests, plan.configurations[c])
    for target, (gk, kernel), (gc, configuration) in product(
        guests.targets, enumerate(guests.kernels), enumerate(configurations)
    ):
        assert isinstance(target, VmTarget)
        paired = configuration.host is not None or not guests.configurations
        names = Names(
            f"{host.target}+{target.name}",
            f"{host.kernel}+{kernel.name}" if len(plan.kernels) > 1 else kernel.name,
            configuration.name if paired else f"{host.configuration}+{configuration.name}",
        )
        is_first = configuration.name == guests.baseline or (paired and gc == 0)
        yield Cell(
            names=names,
            folder=_folder(names, True, len(plan.kernels) * len(guests.kernels) > 1),
            target=target,
            kernel=kernel,
            configuration=configuration,
            measures=guests.measures,
            kernel_order=k * len(guests.kernels) + gk,
            configuration_order=c * max(len(guests.configurations), 1) + gc,
            baseline=host.configuration == plan.baseline and is_first,
            boots=guests.boots,
        )


def _cells(plan: Plan, target: Target, name: str) -> Iterator[Cell]:
    guests = target.guests if isinstance(target, HostsTarget) else None
    with_target = isinstance(target, HostsTarget) or len(plan.targets) > 1
    for (k, kernel), (c, configuration) in product(
        enumerate(plan.kernels), enumerate(plan.configurations)
    ):
        names = Names(name, kernel.name, configuration.name)
        yield Cell(
            names=names,
            folder=_folder(names, with_target, len(plan.kernels) > 1),
            target=target,
            kernel=kernel,
            configuration=configuration,
            measures=plan.measures,
            kernel_order=k,
            configuration_order=c,
            baseline=configuration.name == plan.baseline,
            boots=plan.boots,
            guests=tuple(_guest_cells(plan, guests, names, k, c)) if guests else (),
        )


def _take_turns(cells: Sequence[Cell], numbers: range, seed: str) -> Iterator[Boot]:
    """Every cell boots once, in a fresh order, before any boots again."""
    for number in numbers:
        turn = list(cells)
        random.Random(f"{seed}/{number}").shuffle(turn)
        for cell in turn:
            each = cell.guests[0].boots if cell.guests else 0
            guest_numbers = range((number - 1) * each + 1, number * each + 1)
            guests = _take_turns(cell.guests, guest_numbers, f"{seed}/{cell.folder}")
            yield Boot(cell, number, tuple(guests))


def _check_size(plan: Plan, machines: Sequence[tuple[Target, str]]) -> None:
    """By arithmetic, so that a huge plan is refused before it is laid out."""
    total = 0
    for target, _ in machines:
        boots = len(plan.configurations)
        if isinstance(target, HostsTarget) and (guests := target.guests):
            under = sum(1 if c.host else boots for c in guests.configurations) or boots
            boots += under * len(guests.targets) * len(guests.kernels) * guests.boots
        total += boots * len(plan.kernels) * plan.boots
    if total > MAX_BOOTS:
        raise LabError(
            f"{plan.file}: that makes {total:,} boots and a plan may have at most {MAX_BOOTS:,}; "
            "ask for fewer, or split it"
        )


def lanes(plan: Plan, machines: Sequence[tuple[Target, str]]) -> list[Lane]:
    """A lane for each named host, then one for all of this machine's guests."""
    _check_size(plan, machines)
    by_host: dict[str | None, list[Cell]] = {}
    owners: dict[str, str] = {}
    for target, name in machines:
        cells = list(_cells(plan, target, name))
        for cell in (c for host_cell in cells for c in (host_cell, *host_cell.guests)):
            if cell.folder in owners:
                raise LabError(
                    f"{plan.file}: {owners[cell.folder]} and {cell.names.target} would both fill "
                    f"{cell.folder}; name each machine once"
                )
            owners[cell.folder] = cell.names.target
        by_host.setdefault(None if isinstance(target, VmTarget) else name, []).extend(cells)
    numbers = range(1, plan.boots + 1)
    found = [
        Lane(host, tuple(_take_turns(cells, numbers, f"{plan.seed}/{host}")))
        for host, cells in by_host.items()
    ]
    return sorted(found, key=lambda lane: lane.host is None)
