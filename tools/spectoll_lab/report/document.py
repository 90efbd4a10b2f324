# SPDX-License-Identifier: GPL-2.0-only
"""What a report says, apart from how it is drawn. Every string in it is plain text."""

import unicodedata
from dataclasses import dataclass, field
from typing import Literal

EMULATED = "emulated"
DISTURBED = "disturbed"


@dataclass(frozen=True)
class Figure:
    value: float
    low: float | None = None
    high: float | None = None
    marks: tuple[str, ...] = ()


@dataclass
class Table:
    caption: str
    columns: list[str]
    rows: list[list[str]]
    folded: bool = False  # shown on request in the page, and left out of the plain text


@dataclass
class Chart:
    kind: Literal["stacked", "grouped", "lines"]
    caption: str
    unit: str
    categories: list[str]
    series: dict[str, list[Figure | None]]  # a figure for each category


@dataclass
class Picture:
    """A drawing of any other kind, for the page alone."""

    caption: str
    svg: str


@dataclass
class Section:
    title: str
    paragraphs: list[str] = field(default_factory=list)
    points: list[str] = field(default_factory=list)
    parts: list[Table | Chart | Picture] = field(default_factory=list)


@dataclass
class Report:
    title: str
    warnings: list[str]
    sections: list[Section]


def plain(value: object) -> str:
    """Text from a file, on one line and with nothing that steers a terminal or a reader."""
    text = "unknown" if value is None else str(value)
    if text.isprintable():
        return text
    return "".join(" " if unicodedata.category(c)[0] in "CZ" else c for c in text)


def number(value: float, sign: str = "") -> str:
    size = abs(value)
    return f"{value:{sign}.{(size < 99.95) + (size < 9.995)}f}"


def marked(text: str, marks: tuple[str, ...]) -> str:
    return f"{text} ({', '.join(marks)})" if marks else text


def with_interval(figure: Figure | None, sign: str = "", unit: str = "") -> str:
    if figure is None:
        return "-"
    text = number(figure.value, sign) + unit
    if figure.low is not None and figure.high is not None:
        text += f" [{number(figure.low, sign)}, {number(figure.high, sign)}]"
    return marked(text, figure.marks)


def percent(change: Figure | None) -> str:
    if change is None:
        return "-"
    low, high = (None if end is None else 100 * end for end in (change.low, change.high))
    return with_interval(Figure(100 * change.value, low, high, change.marks), "+", "%")


def times(change: float) -> str:
    return f"{number(1 + change)}x"
