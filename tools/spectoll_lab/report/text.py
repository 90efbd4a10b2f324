# SPDX-License-Identifier: GPL-2.0-only
"""The report for a mailing list or a commit message.

rich wraps and measures the text. Its tables break an id in two where another column could wrap,
and take milliseconds each, which adds up over a lab's thousands; so the columns are set here.
"""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from spectoll_lab.report.document import Report, Section, Table

COLUMNS = 72
MOST_COLUMNS = 5
# A column that would have to wrap in less than this is not worth reading.
NARROWEST = 12
# One is left for the prompt.
SCREEN_LINES = 23
# Not "---" at the start of a line, where `git am` would end the commit message.
INDENT = "  "
GAP = "  "  # between columns
CONSOLE = Console(color_system=None, force_jupyter=False)


def _wrap(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    return [line.plain for line in Text(text).wrap(CONSOLE, width, overflow="fold")]


def _widths(columns: list[list[str]], room: int) -> list[int] | None:
    """Narrow the widest column that can still wrap. None if a word or a column would suffer."""
    widths = [max(1, *map(cell_len, cells)) for cells in columns]
    least = [max([NARROWEST, *map(cell_len, " ".join(cells).split())]) for cells in columns]
    while sum(widths) > room - len(GAP) * (len(columns) - 1):
        wide = [i for i, width in enumerate(widths) if width > least[i]]
        if not wide:
            return None
        widths[max(wide, key=lambda i: widths[i])] -= 1
    return widths


def _row(cells: Iterable[str], widths: list[int], heading: bool = False) -> list[str]:
    """Cells of unequal height line up at the top; headings, at the rule below them."""
    order = -1 if heading else 1
    wrapped = (_wrap(cell, width)[::order] for cell, width in zip(cells, widths, strict=True))
    lines = zip_longest(*wrapped, fillvalue="")
    return [GAP.join(map(set_cell_size, line, widths)) for line in lines][::order]


def _hanging(text: str, width: int, first: str) -> list[str]:
    lines = _wrap(text, width - len(first))
    return [(" " * len(first) if i else first) + line for i, line in enumerate(lines)]


def _grid(columns: list[list[str]], room: int) -> Iterator[str]:
    headings, *rows = zip(*columns, strict=True)
    if widths := _widths(columns, room):
        yield from _row(headings, widths, heading=True)
        yield "- ".join("-" * width for width in widths)
        for row in rows:
            yield from _row(row, widths)
        return
    for name, *cells in rows:
        yield from _wrap(name, room)
        for heading, cell in zip(headings[1:], cells, strict=True):
            yield from _hanging(f"{heading}: {cell}", room, INDENT)


def _table(table: Table, room: int) -> Iterator[str]:
    first, *others = map(list, zip(table.columns, *table.rows, strict=True))
    # A wide table comes in parts, each with the first column again.
    whole = len(others) < MOST_COLUMNS or _widths([first, *others], room)
    step = len(others) if whole else MOST_COLUMNS - 2
    for start in range(0, len(others), step):
        yield ""
        yield from _wrap(table.caption, room)
        yield from _grid([first, *others[start : start + step]], room)
    for note in table.notes:
        yield from _wrap(note, room)


def _lines(item: str | Table, first: str = INDENT) -> list[str]:
    """Everything under a heading is indented, so that no label can begin a patch or a comment."""
    if isinstance(item, Table):
        return [(INDENT + line).rstrip() for line in _table(item, COLUMNS - len(INDENT))]
    return [line.rstrip() for line in _hanging(item, COLUMNS, first)]


def _tables(section: Section) -> list[Table]:
    return [part for part in section.parts if isinstance(part, Table) and not part.folded]


def _head(report: Report) -> list[str]:
    warnings = [line for warning in report.warnings for line in _lines(warning, "  ! ")]
    return _lines(report.title, "") + warnings


def render(report: Report) -> str:
    """All of it."""
    lines = _head(report)
    for section in report.sections:
        tables = _tables(section)
        if section.parts and not tables:
            continue
        lines += ["", *_lines(section.title, ""), *_lines("=" * len(section.title), "")]
        lines += [line for paragraph in section.paragraphs for line in _lines(paragraph)]
        lines += [line for point in section.points for line in _lines(point, "  * ")]
        lines += [line for table in tables for line in _lines(table)]
        lines += [""] * bool(section.verbatim)
        lines += [line for text in section.verbatim for line in _lines(text)]
    return "\n".join(lines) + "\n"


def _blocks(section: Section, is_first: bool) -> Iterator[tuple[int, list[str]]]:
    """What is shown whole or not at all, each with its rank."""
    for index, paragraph in enumerate(section.paragraphs):
        yield 5 if index else 0, ["", *_lines(paragraph)]
    for index, point in enumerate(section.points[:SCREEN_LINES]):
        yield 3 if index else 1, [""] * (not index) + _lines(point, "  * ")
    for index, table in enumerate(_tables(section)):
        is_the_answer = is_first and not section.points and table is section.parts[0]
        yield -1 if is_the_answer else 4 if index else 2, _lines(table)


def one_screen(report: Report) -> str:
    """The warnings and the first answer, and as much else of the leading sections as fits."""
    leading = [section for section in report.sections if section.leading]
    blocks = [block for i, section in enumerate(leading) for block in _blocks(section, not i)]
    lines = _head(report)
    room = SCREEN_LINES - len(lines) - 2
    shown: set[int] = set()
    full: set[int] = set()  # the ranks at which something was left out; a later one is smaller
    for index in sorted(range(len(blocks)), key=lambda index: blocks[index][0]):
        rank, block = blocks[index]
        if not shown or (len(block) <= room and rank not in full):
            shown.add(index)
            room -= len(block)
        else:
            full |= {rank, 3} if rank == 1 else {rank}
    lines += [line for index in sorted(shown) for line in blocks[index][1]]
    more = "findings and tables" if full & {1, 3} else "tables"
    lines += ["", f"{INDENT}For more {more}, add --verbose; for charts, -o FILE.html."]
    return "\n".join(lines) + "\n"
