# SPDX-License-Identifier: GPL-2.0-only
"""Where a series seems to change its level. These are proposals: `compare` gives the verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import ruptures

SHORTEST_LEVEL = 2
# In standard deviations of the noise. A lone result this far from its neighbours is a bad night.
_ODD = 5.0
# Times the log of the length. Low, because a proposal that is only noise costs one `compare`.
_PENALTY = 4.0


@dataclass(frozen=True)
class Proposal:
    levels: list[list[int]]  # the indexes at each level, in order
    odd: list[int]  # lone results, which belong to no level


def _noise(values: Sequence[float]) -> float:
    """From one result to the next, so that a few steps do not count as noise."""
    moves = np.abs(np.diff(values))
    # The median alone scatters too much. Six times it is four standard deviations.
    usual = moves[moves <= 6 * np.median(moves)]
    return math.sqrt(np.mean(usual**2) / 2) or 1e-6 * float(moves.max())


def _is_odd(values: Sequence[float], index: int, margin: float) -> bool:
    """A result at either end has only the two next to it to go by."""
    first = min(max(index - 1, 0), len(values) - 3)
    others = [values[i] for i in range(first, first + 3) if i != index]
    return not min(others) - margin <= values[index] <= max(others) + margin


def propose(values: Sequence[float]) -> Proposal:
    indexes = list(range(len(values)))
    if len(values) < 2 * SHORTEST_LEVEL or not (noise := _noise(values)):
        return Proposal([indexes], [])
    odd = [index for index in indexes if _is_odd(values, index, _ODD * noise)]
    usual = [index for index in indexes if index not in odd]
    if len(usual) < 2 * SHORTEST_LEVEL:
        return Proposal([usual], odd)
    scaled = (np.array(values)[usual] - values[usual[0]]) / noise
    search = ruptures.KernelCPD(kernel="linear", min_size=SHORTEST_LEVEL).fit(scaled)
    ends = search.predict(pen=_PENALTY * math.log(len(usual)))
    return Proposal([usual[a:b] for a, b in zip([0, *ends], ends, strict=False)], odd)
