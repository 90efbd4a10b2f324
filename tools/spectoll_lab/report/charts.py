# SPDX-License-Identifier: GPL-2.0-only
"""Charts as SVG. Colour never works alone: each series also has its own hatching or marker."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from spectoll_lab.report.document import EMULATED, REST, Chart, Figure, marked, number

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#56B4E9", "#E69F00", "#009E73", "#F0E442", "#CC79A7", "#D55E00", "#0072B2")
HATCHES = ("", "///", "\\\\\\", "xx", "||", "--", "++", "/")
# Those are for mitigations alone. Kernels, benchmarks and configurations get these.
_BAR_COLOURS = ("#C5CBD6", "#6E7B94", "#EDE6DA", "#A39480")
_LINE_COLOURS = ("#222222", "#332288", "#882255", "#777777", "#666633")
MARKERS = "osD^vP*X"
MOST_SERIES = 14
MOST_BARS = 60
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "spectoll",
    "text.parse_math": False,
    "font.size": 9,
    "hatch.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#dddddd",
}


def _marks(figures: Iterable[Figure | None]) -> tuple[str, ...]:
    return tuple(sorted({mark for figure in figures if figure for mark in figure.marks}))


def _label(text: str, marks: tuple[str, ...] = ()) -> str:
    short = text if len(text) <= 70 else text[:34] + "…" + text[-34:]
    # The space keeps matplotlib from hiding a label that starts with an underscore.
    return " " + textwrap.fill(marked(short, marks), 38)


def _errors(figures: list[Figure]) -> list[list[float]]:
    return [
        [0 if f.low is None else max(f.value - f.low, 0) for f in figures],
        [0 if f.high is None else max(f.high - f.value, 0) for f in figures],
    ]


def _fill(index: int | None, colours: tuple[str, ...] = COLOURS) -> dict[str, Any]:
    edge = {"edgecolor": "#333333", "linewidth": 0.6}
    if index is None:
        return {"color": "#f4f4f4", **edge}
    return {"color": colours[index % len(colours)], "hatch": HATCHES[index % len(HATCHES)], **edge}


def palette(charts: Iterable[Chart]) -> dict[str, int]:
    """A place among the colours and hatches for each mitigation in these charts."""
    names = (name for chart in charts if chart.kind == "stacked" for name in chart.series)
    return {name: i for i, name in enumerate(dict.fromkeys(n for n in names if n != REST))}


def _annotate(axes: Axes, text: str, x: float, y: float) -> None:
    axes.annotate(text, (x, y), (5, 0), textcoords="offset points", va="center", fontsize=8)


def _name_rows(axes: Axes, chart: Chart, with_marks: bool) -> None:
    labels = [
        _label(name, _marks(figures[i] for figures in chart.series.values()) * with_marks)
        for i, name in enumerate(chart.categories)
    ]
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(axis="x")


def _stacked(axes: Axes, chart: Chart, places: Mapping[str, int]) -> list[Any]:
    count = len(chart.categories)
    # Nothing is clamped: a negative part grows leftwards from zero.
    right, left, handles = [0.0] * count, [0.0] * count, []
    for name, figures in chart.series.items():
        values = [figure.value if figure else 0 for figure in figures]
        starts = [right[i] if value >= 0 else left[i] for i, value in enumerate(values)]
        handles.append(axes.barh(range(count), values, 0.7, left=starts, **_fill(places.get(name))))
        for i, value in enumerate(values):
            (right if value >= 0 else left)[i] += value
    is_share = chart.unit.startswith("%")
    for i in range(0 if is_share else count):
        _annotate(axes, number(right[i] + left[i]), right[i], i)
    axes.set_xlim(1.05 * min(left), (1 if is_share else 1.12) * max(right) or 1)
    _name_rows(axes, chart, with_marks=True)
    return handles


def _grouped(axes: Axes, chart: Chart) -> list[Any]:
    height, handles = 0.8 / len(chart.series), []
    for index, figures in enumerate(chart.series.values()):
        places = [i - 0.4 + (index + 0.5) * height for i in range(len(figures))]
        drawn = {place: figure for place, figure in zip(places, figures, strict=True) if figure}
        values = [figure.value if figure else 0 for figure in figures]
        handles.append(axes.barh(places, values, height, **_fill(index, _BAR_COLOURS)))
        errors = _errors(list(drawn.values()))
        if drawn:
            axes.errorbar(
                [f.value for f in drawn.values()],
                list(drawn),
                xerr=errors,
                fmt="none",
                ecolor="black",
                capsize=2,
            )
        for place, figure in zip(places, figures, strict=True):
            text = marked(number(figure.value), figure.marks) if figure else "not measured"
            end = max(figure.value, figure.high or 0, 0) if figure else 0
            _annotate(axes, text, end, place)
    if chart.unit == "ratio":
        axes.axvline(1, color="black", linewidth=0.8, linestyle="--")
    axes.margins(x=0.25)
    axes.set_xlim(left=1.1 * min(axes.dataLim.x0, 0))
    _name_rows(axes, chart, with_marks=False)
    return handles


def _lines(axes: Axes, chart: Chart) -> list[Any]:
    handles = []
    for index, figures in enumerate(chart.series.values()):
        drawn = {i: figure for i, figure in enumerate(figures) if figure}
        handles.append(
            axes.errorbar(
                list(drawn),
                [figure.value for figure in drawn.values()],
                yerr=_errors(list(drawn.values())),
                color=_LINE_COLOURS[index % len(_LINE_COLOURS)],
                marker=MARKERS[index % len(MARKERS)],
                markeredgecolor="#333333",
                linestyle=("-", "--", ":")[index % 3],
                capsize=2,
            )
        )
    axes.set_xticks(range(len(chart.categories)), chart.categories)
    axes.axhline(0, color="black", linewidth=0.6)
    axes.grid(axis="y")
    return handles


def _trimmed(chart: Chart) -> Chart:
    """As much as a reader can take in. The tables hold the rest."""
    names = list(chart.series)[: None if chart.kind == "stacked" else MOST_SERIES]
    count = MOST_BARS // len(names) if chart.kind == "grouped" else MOST_BARS
    if len(names) == len(chart.series) and count >= len(chart.categories):
        return chart
    series = {name: chart.series[name][:count] for name in names}
    caption = f"{chart.caption} (in part; the tables have all)"
    return replace(chart, caption=caption, categories=chart.categories[:count], series=series)


def svg(paint: Callable[[Canvas], None], **options: Any) -> str:
    """What `paint` draws on a canvas with these options, as an element for a page."""
    out = io.StringIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # The browser sets the text, so a glyph that matplotlib's font lacks does no harm.
        warnings.simplefilter("ignore", UserWarning)
        canvas = Canvas(**options)
        paint(canvas)
        canvas.savefig(
            out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    text = out.getvalue()
    return text[text.index("<svg") :]


def draw(chart: Chart, places: Mapping[str, int] | None = None) -> str:
    """`places` is the `palette` of all the charts that it is shown with."""
    chart = _trimmed(chart)
    everything = [figure for figures in chart.series.values() for figure in figures]
    rows = len(chart.categories) * (
        0.2 * len(chart.series) + 0.2 if chart.kind == "grouped" else 0.42
    )
    height = max(3 if chart.kind == "lines" else rows + 1, 0.8 + 0.24 * len(chart.series))

    def paint(canvas: Canvas) -> None:
        axes = canvas.subplots()
        if chart.kind == "stacked":
            handles = _stacked(axes, chart, places or palette([chart]))
        else:
            handles = (_grouped if chart.kind == "grouped" else _lines)(axes, chart)
        unit = chart.unit + (" (emulated figures are not costs)" * (EMULATED in _marks(everything)))
        (axes.set_ylabel if chart.kind == "lines" else axes.set_xlabel)(unit)
        axes.set_title(_label(chart.caption).replace("\n", " "), loc="left", fontweight="bold")
        labels = [
            _label(chart.labels.get(name, name), _marks(figures) * (chart.kind == "lines"))
            for name, figures in chart.series.items()
        ]
        axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

    return svg(paint, figsize=(9, height), layout="constrained")
