"""Roles of a table's columns, inferred from its leading rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from agentkit.workspace.tables.cells import (
    MEASURE_NAME_PATTERN,
    UncomputedCell,
    is_date,
    is_identifier_name,
    is_missing,
    is_number,
)

LAYOUT_SAMPLE_ROWS = 100


@dataclass(frozen=True)
class Layout:
    """Column indexes by role."""

    width: int
    main_width: int
    """Number of columns up to the last label or an empty column. The rest may hold notes."""
    numbers: tuple[int, ...]
    """Columns that hold mostly numbers."""
    dates: tuple[int, ...]
    figures: tuple[int, ...]
    """Columns that a total row can aggregate."""
    labels: tuple[int, ...]
    """Columns that identify a row: text, dates and identifiers."""
    required_labels: tuple[int, ...]
    """Columns in which an empty cell means that the row has no label."""
    varying_labels: tuple[int, ...]
    """Columns of `labels` that have more than one value."""
    label_candidates: tuple[int, ...]
    """Columns in which a total row can have its label."""
    categories: tuple[int, ...]
    """The two columns of `varying_labels` with the fewest values, such as a currency."""


def infer_layout(labels: Sequence[str], names: Sequence[str], rows: Sequence[list[str]]) -> Layout:
    """Infer the layout from the header `labels`, their snake_case `names` and leading `rows`."""
    width = len(names)
    columns = list(zip_longest(*rows, [""] * width, fillvalue=""))[:width]
    values = [[cell for cell in column if not is_missing(cell)] for column in columns]
    labelled_width = max((index + 1 for index in range(width) if labels[index]), default=0)
    gap_indexes = [index for index in range(2, width) if not labels[index] and not values[index]]
    main_width = min([labelled_width if labelled_width > 1 else width, *gap_indexes])
    numbers, dates = [], []
    figures: list[int] = []
    label_indexes: list[int] = []
    for index, cells in enumerate(values):
        number_count = sum(is_number(cell) or isinstance(cell, UncomputedCell) for cell in cells)
        if cells and number_count * 2 >= len(cells):
            numbers.append(index)
            is_row_number = index == 0 and names[0] == "column_1" and any(labels)
            is_label = is_row_number or is_identifier_name(names[index])
            (label_indexes if is_label else figures).append(index)
        elif not cells:
            figures.append(index)
        elif index < main_width:
            label_indexes.append(index)
            if sum(map(is_date, cells)) * 2 >= len(cells):
                dates.append(index)
    # Numbers may also be codes that label a row, unless they come last or are named as a measure.
    measure_indexes = {
        index
        for index in set(figures).intersection(numbers)
        if index and (index == numbers[-1] or re.search(MEASURE_NAME_PATTERN, names[index]))
    }
    code_indexes = set(numbers[:-1] if label_indexes else numbers[:-1][:1]) - measure_indexes
    required_labels = {
        index for index in {*label_indexes, *code_indexes} if len(values[index]) * 2 >= len(rows)
    }
    value_counts = {index: len(set(values[index])) for index in label_indexes}
    varying_labels = [index for index in label_indexes if value_counts[index] > 1]
    return Layout(
        width,
        main_width,
        tuple(numbers),
        tuple(dates),
        tuple(figures),
        tuple(label_indexes),
        tuple(sorted(required_labels)),
        tuple(varying_labels),
        tuple(index for index in range(main_width) if index not in measure_indexes),
        tuple(sorted(varying_labels, key=value_counts.__getitem__)[:2]),
    )
