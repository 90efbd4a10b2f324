# SPDX-License-Identifier: GPL-2.0-only
"""A machine's rows over time, as one picture with a small chart for each."""

import statistics
from collections.abc import Sequence
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from spectoll_lab.history.changes import Trend
from spectoll_lab.history.machines import Machine, started
from spectoll_lab.report import charts

ACROSS = 3
# In inches. A layout engine would take longer than all the rest of a history.
WIDTH, ROW_HEIGHT, ABOVE, BELOW = 9, 1.6, 0.3, 0.3
STEP_STYLES = {"slower": ("#D55E00", "-"), "faster": ("#009E73", "--")}


def _draw_row(axes: Axes, machine: Machine, trend: Trend) -> None:
    series = trend.series
    points = dict(zip(series.positions, series.values, strict=True))
    usual = {at: value for at, value in points.items() if at not in trend.odd}
    axes.plot(list(usual), list(usual.values()), color="#0072B2", linewidth=0.8)
    axes.plot(trend.odd, [points[at] for at in trend.odd], "x", color="#555555")
    edges = [0, *(change.first for change in trend.changes), len(machine.results)]
    for start, end in pairwise(edges):
        if level := [value for at, value in usual.items() if start <= at < end]:
            axes.plot([start, end - 1], [statistics.median(level)] * 2, "k", linewidth=0.5)
    for change in trend.changes:
        colour, style = STEP_STYLES[change.judged["verdict"]]
        axes.axvline(change.first - 0.5, color=colour, linestyle=style, linewidth=1.2)
    times = {at: started(machine.results[at]) for at in (0, len(machine.results) - 1)}
    axes.set_xticks(list(times), [f"{t:%Y-%m-%d}" if t else str(at + 1) for at, t in times.items()])
    axes.yaxis.set_major_locator(MaxNLocator(3))
    axes.ticklabel_format(axis="y", useOffset=False, style="plain")
    axes.tick_params(labelsize=7)
    weight = "bold" if trend.changes else "normal"
    title = f"{series.name[:36]}, {series.unit[:12]}"
    axes.set_title(title, loc="left", y=1, fontsize=8, fontweight=weight)


def draw(machine: Machine, trends: Sequence[Trend]) -> str:
    """SVG, with the rows that changed first."""
    rows = -(-len(trends) // ACROSS)
    height = rows * ROW_HEIGHT
    margins = {"left": 0.07, "right": 0.96, "top": 1 - ABOVE / height, "bottom": BELOW / height}

    def paint(canvas: Canvas) -> None:
        grid = canvas.add_gridspec(rows, ACROSS, hspace=0.6, wspace=0.35, **margins)
        for index, trend in enumerate(sorted(trends, key=lambda trend: not trend.changes)):
            _draw_row(canvas.add_subplot(grid[index]), machine, trend)

    return charts.svg(paint, figsize=(WIDTH, height))
