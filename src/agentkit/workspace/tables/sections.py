"""Rows that have only a label. Each is a section heading, or a data row with empty figures."""

from collections.abc import Sequence
from itertools import pairwise

from agentkit.workspace.tables.cells import count_nonempty_cells
from agentkit.workspace.tables.layout import Layout
from agentkit.workspace.tables.records import Record

MAX_SECTIONED_ROWS = 10_000
"""Number of rows that are buffered to prove that a table consists of sections."""


def get_heading_indexes(labels: Sequence[str], layout: Layout) -> tuple[int, ...]:
    """Return the columns that can hold a section heading. A single-column table has none."""
    column_count = max(count_nonempty_cells(labels), len({*layout.labels, *layout.numbers}))
    return layout.label_candidates if column_count > 1 else ()


def is_label_only(cells: list[str], heading_indexes: Sequence[int]) -> bool:
    return count_nonempty_cells(cells) == 1 and any(
        cells[index] for index in heading_indexes if index < len(cells)
    )


def find_heading_lines(
    records: Sequence[Record], total_lines: Sequence[int], heading_indexes: Sequence[int]
) -> list[int]:
    """Return the lines of the section headings, or [] unless the structure proves all of them.

    `records` must form at least two sections, each a label-only row, other rows and then a total.
    """
    kinds = dict.fromkeys(total_lines, "total") | {
        line: "heading" if is_label_only(cells, heading_indexes) else "data"
        for line, cells in records
    }
    lines = sorted(kinds)
    transitions = set(pairwise(["total", *(kinds[line] for line in lines), "heading"]))
    optional_transitions = {("data", "data"), ("total", "total")}
    required_transitions = {("total", "heading"), ("heading", "data"), ("data", "total")}
    heading_lines = [line for line in lines if kinds[line] == "heading"]
    is_proven = transitions - optional_transitions == required_transitions
    return heading_lines if is_proven and len(heading_lines) > 1 else []
