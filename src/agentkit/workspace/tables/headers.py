"""Header row detection among title, export metadata and unit rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from agentkit.workspace.tables.cells import (
    MISSING_VALUE_MARKERS,
    count_nonempty_cells,
    is_date,
    is_number_or_date,
)
from agentkit.workspace.tables.records import Record

__all__ = [
    "MISSING_VALUE_MARKERS",
    "Header",
    "find_header",
    "normalize_column_name",
    "normalize_column_names",
]

_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass(frozen=True)
class Header:
    labels: list[str]
    """Header cells as they appear in the file, with "" for an unlabelled column."""
    data_start_index: int
    """Index of the first data record."""
    notes: list[str]


def normalize_column_name(label: str) -> str:
    """Convert `label` to snake_case: "Order ID " and "ORDER-ID" both become order_id."""
    label = unicodedata.normalize("NFKC", label).casefold().replace("%", " percent ")
    # Keep combining marks, which encode vowels in Hindi and Thai.
    characters = (
        character if unicodedata.category(character)[0] in "LMN" else " " for character in label
    )
    return "_".join("".join(characters).split())


def normalize_column_names(labels: Sequence[str]) -> list[str]:
    """Return a unique snake_case name for each of `labels`, numbering blanks and duplicates."""
    names: dict[str, None] = {}
    duplicate_counts: Counter[str] = Counter()
    for column_number, label in enumerate(labels, 1):
        name = stem = normalize_column_name(label) or f"column_{column_number}"
        while name in names:
            duplicate_counts[stem] += 1
            name = f"{stem}_{duplicate_counts[stem] + 1}"
        names[name] = None
    return list(names)


def find_header(leading_records: Sequence[Record]) -> Header:
    """Detect the header in `leading_records`, which must contain no blank record."""
    header_index = _verify_header_index(leading_records, _find_header_index(leading_records))
    labels, next_records = (
        leading_records[header_index].cells,
        leading_records[header_index + 1 : header_index + 3],
    )
    notes = []
    if header_index:
        first_line, last_line = leading_records[0].line, leading_records[header_index - 1].line
        location = f"lines {first_line} to {last_line}" if header_index > 1 else f"line {last_line}"
        title = " ".join(leading_records[0].cells).strip()[:60]
        notes.append(f"Skipped what is above the table: “{title}” ({location}).")
    if (
        next_records
        and not _is_header_like(labels)
        and _classify_cells(labels) == _classify_cells(next_records[0].cells)
    ):
        notes.append("The table has no header, so its columns are numbered.")
        return Header(
            [""] * max(len(record.cells) for record in leading_records[header_index:]),
            header_index,
            notes,
        )
    if (
        header_index
        and _is_adjacent_to_previous(leading_records, header_index)
        and count_nonempty_cells(previous_cells := leading_records[header_index - 1].cells) > 1
    ):
        # In a two-row header, a vertically merged cell has its label in the upper row.
        labels = [
            label or "".join(previous_cells[index : index + 1])
            for index, label in enumerate(labels)
        ]
    if len(next_records) == 2 and _is_units_row(next_records[0].cells, next_records[1].cells):
        notes.append(f"Left out the row of units on line {next_records[0].line}.")
        return Header(labels, header_index + 2, notes)
    return Header(labels, header_index + 1, notes)


def _verify_header_index(leading_records: Sequence[Record], index: int) -> int:
    """Correct the candidate `index`, which is based on row widths, using the cell types."""
    rows = [record.cells for record in leading_records]

    def is_above_figures(row_index: int) -> bool:
        return _is_header_like(rows[row_index]) and any(
            label and (is_number_or_date(cell) or is_date(cell)) and not _YEAR.fullmatch(label)
            for row in rows[row_index + 1 : row_index + 3]
            for label, cell in zip(rows[row_index], row, strict=False)
        )

    def is_table_row(row_index: int) -> bool:
        return count_nonempty_cells(rows[row_index]) > 1 and not rows[row_index][0].endswith(
            (":", "：")
        )

    # A title that contains the delimiter is as wide as a header. A gap sets it apart.
    for next_index in range(index + 1, min(len(rows) - 1, index + 10)):
        if not _is_header_like(rows[next_index]):
            break
        if (
            not _is_adjacent_to_previous(leading_records, next_index)
            and _is_adjacent_to_previous(leading_records, next_index + 1)
            and count_nonempty_cells(rows[next_index]) >= count_nonempty_cells(rows[next_index + 1])
            and not _is_header_like(rows[next_index + 1])
            and is_above_figures(next_index)
            and not _is_units_row(rows[next_index], rows[next_index + 1])
        ):
            return next_index
    if is_above_figures(index) or (
        any(map(_YEAR.fullmatch, rows[index][1:])) and _is_header_like(rows[index])
    ):
        return index
    # Without that evidence, adjacent narrower rows belong to the table and must not be dropped.
    top_index = index
    while (
        top_index
        and is_table_row(top_index - 1)
        and (
            not _is_header_like(rows[top_index])
            or _is_adjacent_to_previous(leading_records, top_index)
        )
    ):
        top_index -= 1
    if _is_header_like(rows[index]) and index - top_index < 2:
        return index
    return top_index


def _find_header_index(leading_records: Sequence[Record]) -> int:
    rows = [record.cells for record in leading_records]
    width_counts = Counter(width for width in map(count_nonempty_cells, rows) if width > 1)
    if not width_counts:
        # With one column, only the numeric cells below distinguish a header from a title.
        data_index = next(
            (index for index, row in enumerate(rows[:4]) if any(map(is_number_or_date, row))), 0
        )
        if data_index and all(any(map(is_number_or_date, row)) for row in rows[data_index:]):
            return data_index - 1 if _is_header_like(rows[data_index - 1]) else 0
        return 1 if len(rows) > 1 and rows[0][0].startswith("```") else 0
    # The table starts near the first row with the modal number of non-empty cells.
    modal_width = max(width_counts, key=lambda width: (width_counts[width], width))
    start_index = next(
        index for index, row in enumerate(rows) if count_nonempty_cells(row) >= modal_width
    )
    first_row = rows[start_index]
    if start_index and _is_header_like(previous_row := rows[start_index - 1]):
        # A header is narrower than its data when a column, such as an index, has no name.
        lacks_index = (
            not previous_row[0]
            and all(previous_row[1:modal_width])
            and count_nonempty_cells(previous_row) >= modal_width - 1
        )
        if lacks_index or (
            not _is_header_like(first_row)
            and (count_nonempty_cells(previous_row) > 1 or len(rows[0]) == 1 == start_index)
        ):
            return start_index - 1
    for candidate_index in range(start_index + 1, min(len(rows) - 1, start_index + 30)):
        row, next_row = rows[candidate_index], rows[candidate_index + 1]
        follows_gap = not _is_adjacent_to_previous(leading_records, candidate_index)
        if _is_header_like(row) and (modal_width == 2 or follows_gap):
            # The preceding rows are export metadata, such as "Exported:, 2027-03-01".
            if count_nonempty_cells(row) > count_nonempty_cells(rows[candidate_index - 1]) and min(
                count_nonempty_cells(row), count_nonempty_cells(next_row)
            ) > max(modal_width, count_nonempty_cells(first_row)):
                return candidate_index
            is_metadata = first_row[0].endswith((":", "：")) or not _is_header_like(first_row)
            if (
                follows_gap
                and is_metadata
                and count_nonempty_cells(row) == modal_width == 2
                and not _is_header_like(next_row)
            ):
                return candidate_index
        if count_nonempty_cells(row) > 2:
            break
    if len(rows) > start_index + 2 and _is_group_header(
        first_row, rows[start_index + 1], rows[start_index + 2]
    ):
        return start_index + 1
    return start_index


def _is_adjacent_to_previous(leading_records: Sequence[Record], index: int) -> bool:
    return leading_records[index].line == leading_records[index - 1].line + 1


def _is_header_like(cells: Sequence[str]) -> bool:
    """Return whether every non-empty cell is text or a year, and not a missing-value marker."""
    return not any(
        cell.casefold() in MISSING_VALUE_MARKERS
        or (is_number_or_date(cell) and not _YEAR.fullmatch(cell))
        for cell in cells
        if cell
    )


def _classify_cells(cells: Sequence[str]) -> list[tuple[bool, bool]]:
    return [(is_number_or_date(cell), bool(re.search(r"\d[-/]\d", cell))) for cell in cells]


def _is_group_header(
    upper_row: Sequence[str], lower_row: Sequence[str], data_row: Sequence[str]
) -> bool:
    """Return whether `upper_row` labels column groups and `lower_row` labels the columns."""
    group_names = [cell for cell in upper_row if cell]
    has_groups = len(set(group_names)) < len(group_names) or len(
        group_names
    ) < count_nonempty_cells(lower_row)
    return (
        has_groups
        and _is_header_like(lower_row)
        and not _is_header_like(data_row)
        and not _is_units_row(lower_row, data_row)
    )


def _is_units_row(cells: Sequence[str], data_row: Sequence[str]) -> bool:
    """Return whether `cells` are units, such as "kg" or "(EUR)", for the numbers in `data_row`."""
    cell_pairs = [
        (cell, data_cell)
        for cell, data_cell in zip(cells, data_row, strict=False)
        if cell.strip("-–")
    ]
    return (
        len(cells) > 1
        and _is_header_like([cell for cell, _ in cell_pairs])
        and any(is_number_or_date(data_cell) for _, data_cell in cell_pairs)
        and not any(is_number_or_date(cell) for cell in cells)
        and all(
            re.fullmatch(r"[(\[].*[)\]]", cell)
            or (is_number_or_date(data_cell) and len(cell) <= 10)
            for cell, data_cell in cell_pairs
        )
    )
